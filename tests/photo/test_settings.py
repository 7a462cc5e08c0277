import json
import subprocess
import sys
from pathlib import Path

import pytest
from PIL.TiffImagePlugin import IFDRational as Fraction

from cpadnet import Camera, SettingError
from cpadnet.photo import SaveOptions, is_photo, output_suffix, read_info

ISO, SHUTTER, F_NUMBER, APEX_SHUTTER, APEX_APERTURE, EXPOSURE_INDEX = (
    0x8827,
    0x829A,
    0x829D,
    0x9201,
    0x9202,
    0x8832,
)


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({ISO: 3200, SHUTTER: Fraction(1, 250), F_NUMBER: Fraction(28, 10)}, Camera(3200, 0.004, 2.8)),
        ({ISO: 0, SHUTTER: Fraction(0), F_NUMBER: Fraction(0), APEX_APERTURE: Fraction(0)}, Camera()),
        ({ISO: (0, 200)}, Camera(iso=200)),
        ({ISO: 65535}, Camera()),
        ({ISO: 65535, EXPOSURE_INDEX: 204800}, Camera(iso=204800)),
        (
            {SHUTTER: Fraction(0), APEX_SHUTTER: Fraction(6), APEX_APERTURE: Fraction(4)},
            Camera(None, 1 / 64, 4),
        ),
        ({APEX_SHUTTER: Fraction(-1), APEX_APERTURE: Fraction(2**31 - 1)}, Camera(exposure_s=2)),
    ],
)
def test_settings_from_exif(files, tags, expected):
    assert read_info(files.pillow("JPEG", exif_tags=tags)).camera == expected


def test_settings_from_xmp(files):
    iso = "<exif:ISOSpeedRatings><rdf:Seq><rdf:li>800</rdf:li></rdf:Seq></exif:ISOSpeedRatings>"
    data = files.pillow("WEBP", xmp=files.xmp(f'exif:ExposureTime="1/50" exif:FNumber="40/10">{iso}'))
    assert read_info(data).camera == Camera(800, 0.02, 4)


@pytest.mark.parametrize(
    ("kind", "tags", "expected"),
    [
        ("JPEG", {272: "Acme One", 305: "Firmware 1.0"}, True),
        ("JPEG", {272: "Acme One", 305: "darktable 5.0"}, None),
        ("JPEG", None, None),
        ("PNG", {272: "Acme One"}, None),
    ],
)
def test_only_a_cameras_own_jpeg_counts_as_processed(files, kind, tags, expected):
    assert read_info(files.pillow(kind, tags=tags)).camera.processed is expected


def test_names_and_options():
    assert [is_photo(Path(name)) for name in ("a.JPG", "a.cr3", "a.xmp", "._a.jpg")] == [
        True,
        True,
        False,
        False,
    ]
    assert output_suffix(Path("a.JPEG"), SaveOptions(format="jpg")) == ".JPEG"
    assert output_suffix(Path("a.NEF"), SaveOptions()) == ".tif"
    assert output_suffix(Path("a.png"), SaveOptions(format=".HIF")) == ".heic"
    for wrong in ({"format": "gif"}, {"quality": 0}, {"bit_depth": 9}, {"format": "jpeg", "bit_depth": 16}):
        with pytest.raises(SettingError):
            SaveOptions(**wrong)


def test_info_goes_on_past_a_bad_file_and_loads_no_numpy(files, tmp_path):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "a [1].jpg").write_bytes(files.pillow("JPEG", tags={274: 6}, exif_tags={ISO: 400}))
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "cpadnet",
        "info",
        "empty.jpg",
        "a [1].jpg",
        "--json",
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1
    assert "cpadnet: empty.jpg: the file is empty\n" in result.stderr
    assert "numpy" not in result.stderr
    assert json.loads(result.stdout) == {
        "file": "a [1].jpg",
        "iso": 400,
        "exposure_s": None,
        "f_number": None,
        "camera": None,
        "width": 48,
        "height": 64,
        "bit_depth": 8,
    }
