"""Real files from cameras and editors, against ExifTool's reading of them."""

import csv
import re

import numpy as np
import pytest

from cpadnet import PhotoError
from cpadnet.photo import read_info, read_photo

DESCRIPTIVE = re.compile(r"(ExifIFD|GPS|IPTC|XMP-\w+|ICC_Profile|Apple|Canon\w*|Kodak|Nikon|Olympus|Sony):")
CHANGING = re.compile(
    r"Preview|Thumbnail|XMPToolkit|ExifImage|Orientation|^CanonRaw|^Canon:(Sensor|BlackMask)"
)


@pytest.fixture(scope="module")
def truth(shared_data):
    with (shared_data / "camera" / "truth.csv").open() as file:
        return {shared_data / "camera" / row["file"]: row for row in csv.DictReader(file)}


def test_settings_match(truth):
    for path, row in truth.items():
        camera = read_info(path).camera
        assert camera.name == (row["camera"] or None), path
        for name in ("iso", "exposure_s", "f_number"):
            assert getattr(camera, name) == (
                pytest.approx(float(row[name]), rel=0.01) if row[name] else None
            ), path


def test_files_without_pixels_are_refused_by_name(truth, capfd):
    for path in truth:
        if path.stem == "header_only":
            with pytest.raises(PhotoError, match=rf"{path.name}: .*truncated"):
                read_photo(path)
    assert capfd.readouterr().err == ""


def test_every_other_file_comes_back_with_its_tags(truth, files, exiftool):
    paths = [path for path in truth if path.stem != "header_only"]
    results = [files.again(path) for path in paths]
    tags_before, tags_after = exiftool(*(p.read_bytes() for p in paths)), exiftool(*(r.data for r in results))
    for path, result, old_tags, new_tags in zip(paths, results, tags_before, tags_after, strict=True):
        before, after = read_photo(path), read_photo(result.data)
        assert result.lost == (), path
        assert (after.info.bit_depth, after.frame.icc) == (before.info.bit_depth, before.frame.icc), path
        assert after.pixels.shape == before.pixels.shape == (read_info(path).height, read_info(path).width, 3)
        error = np.abs(after.pixels[::5, ::5].astype(int) - before.pixels[::5, ::5]).mean()
        assert error <= (
            0 if after.info.format in ("png", "tiff") else np.iinfo(after.pixels.dtype).max / 255
        ), path
        kept = {
            name: tag
            for name, tag in old_tags.items()
            if DESCRIPTIVE.match(name) and not CHANGING.search(name)
        }
        assert {name: new_tags.get(name) for name in kept} == kept, path
        assert not {"IFD1:ThumbnailImage", "MPImage2:PreviewImage"} & new_tags.keys(), path
