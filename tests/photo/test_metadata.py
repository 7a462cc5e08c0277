"""What is kept, dropped and recorded, with ExifTool as the independent reader."""

import io
import struct

import numpy as np
import pytest
import pyvips
import tifffile
from PIL import Image

from cpadnet import Camera
from cpadnet.photo import FORMATS, read_info, read_record, segments

RECORD = {"source": {"name": "private/é <&>.jpg", "size": 5}, "model": "fast", "controls": {"strength": 0.5}}
TAGS = {
    "IFD0:Model": "Acme One",
    "IFD0:Artist": "A. Photographer",
    "ExifIFD:ISO": 3200,
    "ExifIFD:LensModel": "50mm F1.8",
    "ExifIFD:SerialNumber": "SN-0042",
    "GPS:GPSLatitude": 48.5,
    "XMP-dc:Title": "Café <night>",
    "XMP-xmp:Rating": 4,
}


@pytest.fixture
def tagged(files, exiftool):
    assignments = [f"-{name}={value}" for name, value in TAGS.items()]
    return exiftool.write(files.pillow("JPEG"), *assignments, "-IPTC:City=Lyon", "-Comment=A note")


def test_metadata_is_kept_into_and_out_of_every_format(files, exiftool, tagged):
    converted = [files.again(tagged, RECORD, format=kind).data for kind in FORMATS]
    same = [files.again(data, RECORD).data for data in converted]
    back = [files.again(data, RECORD, format="jpeg").data for data in converted]
    for found in exiftool(*converted, *same, *back):
        assert {name: found.get(name) for name in TAGS} == TAGS
        assert found.get("IPTC:City", found.get("XMP-photoshop:City")) == "Lyon"
        assert "ExifTool:Warning" not in found
    assert exiftool(same[0])[0]["File:Comment"] == "A note"


@pytest.mark.parametrize("kind", FORMATS)
def test_stripping_leaves_nothing_private_but_the_result_is_still_known(files, tagged, kind):
    data = files.again(files.again(tagged, format=kind).data, RECORD, strip_metadata=True).data
    for private in (b"Acme", b"Photographer", b"SN-0042", b"Lyon", b"A note", b"Caf", b".jpg"):
        assert private not in data
    assert read_record(data) == RECORD | {"source": {"size": 5}}


@pytest.mark.parametrize("kind", FORMATS)
def test_the_record_names_no_folder_and_replaces_an_earlier_one(files, kind):
    data = files.again(files.again(files.pillow("PNG"), {"model": "old"}, format=kind).data, RECORD).data
    assert (
        read_record(data) == read_info(data).record == RECORD | {"source": {"name": "é <&>.jpg", "size": 5}}
    )
    assert b"private" not in data


def test_a_version_1_record_is_read(files, tmp_path):
    stored = files.xmp(
        'xmlns:cpadnet="urn:cpadnet:xmp:1/"><cpadnet:Version>1</cpadnet:Version>'
        '<cpadnet:Record>{"model":"fast"}</cpadnet:Record>'
    )
    assert read_record(files.pillow("JPEG", xmp=stored)) == {"model": "fast"}
    assert (
        read_record(files.pillow("JPEG"))
        is read_record(b"junk")
        is read_record(tmp_path / "absent.jpg")
        is None
    )


def test_thumbnails_are_gone(files, exiftool, tagged, tmp_path):
    small = files.pillow("JPEG", files.scene(8, 8))
    (tmp_path / "small.jpg").write_bytes(small)
    data = exiftool.write(
        tagged, *(f"-{tag}<={tmp_path}/small.jpg" for tag in ("ThumbnailImage", "PhotoshopThumbnail"))
    )
    assert data.count(small) == 2
    results = [files.again(data, format=kind).data for kind in FORMATS]
    for result, found in zip(results, exiftool(*results), strict=True):
        assert small[-20:] not in result
        assert not [name for name in found if "Thumbnail" in name]


def test_xmp_too_long_for_a_jpeg_segment_is_extended(files, exiftool):
    long = "word " * 30000 + "end"
    xmp = files.xmp(f'xmp:Rating="3" xmp:Label="{long}">')
    jpeg = files.again(
        files.tiff(files.scene(), extratags=[(700, "B", len(xmp), xmp)]), RECORD, format="jpeg"
    ).data
    assert read_record(jpeg)
    for found in exiftool(jpeg, files.again(jpeg).data, files.again(jpeg, format="webp").data):
        assert (found["XMP-xmp:Label"], found["XMP-xmp:Rating"]) == (long, 3)


def test_a_raw_files_develop_settings_and_structure_are_left_behind(files, exiftool):
    raw = files.dng(6, files.xmp('xmp:Rating="5" crs:Exposure2012="+1.50">'))
    for found in exiftool(files.again(raw).data, files.again(raw, format="jpeg").data):
        assert (found["IFD0:Model"], found["IFD0:Orientation"], found["XMP-xmp:Rating"]) == ("Acme One", 1, 5)
        assert found["File:FileType"] in ("TIFF", "JPEG")
        assert not [name for name in found if "crs" in name or "DNG" in name or "CFA" in name]


def test_edits_still_to_be_applied_to_a_jpeg_are_kept(files):
    assert b"+1.50" in files.again(files.pillow("JPEG", xmp=files.xmp('crs:Exposure2012="+1.50">'))).data


@pytest.mark.parametrize("order", "<>")
def test_a_big_tiff_keeps_its_tags(files, order):
    tags = [(272, "s", 0, "Acme One"), (34855, "H", 1, 800), (33434, "2I", 1, (1, 50))]
    data = files.tiff(files.scene(), bigtiff=True, byteorder=order, extratags=tags)
    assert (
        read_info(data).camera
        == read_info(files.again(data).data).camera
        == Camera(800, 0.02, name="Acme One")
    )


def test_a_big_tiff_keeps_its_exif_directory(files):
    stand_in, pointer = struct.pack("<HH", 65000, 16), struct.pack("<HH", 0x8769, 16)
    size = len(files.tiff(files.scene(), bigtiff=True, extratags=[(65000, "Q", 1, 0)]))
    data = files.tiff(files.scene(), bigtiff=True, extratags=[(65000, "Q", 1, size)]).replace(
        stand_in, pointer
    )
    data += struct.pack("<QHHQQQ", 1, 0x8827, 3, 1, 800, 0)
    assert read_info(files.again(data).data).camera.iso == 800


def test_print_resolution_is_kept(files):
    for kind in ("jpeg", "png", "tiff"):
        data = files.again(files.pillow("JPEG", dpi=(300, 300)), format=kind).data
        assert np.allclose(np.float32(Image.open(io.BytesIO(data)).info["dpi"]), 300, atol=0.01)


@pytest.fixture(scope="module")
def ultra_hdr():
    light = pyvips.Image.new_from_array(np.linspace(0, 4, 64 * 64 * 3, dtype=np.float32).reshape(64, 64, 3))
    return light.copy(interpretation="scrgb").uhdrsave_buffer()


@pytest.mark.parametrize("strip", [False, True])
def test_a_gain_map_is_carried_from_jpeg_to_jpeg(files, ultra_hdr, strip):
    result = files.again(ultra_hdr, RECORD, strip_metadata=strip)
    before, after = (pyvips.Image.uhdrload_buffer(data) for data in (ultra_hdr, result.data))
    assert np.array_equal(*(Image.open(io.BytesIO(each.get("gainmap-data"))) for each in (before, after)))
    assert after.get("gainmap-max-content-boost") == before.get("gainmap-max-content-boost")
    assert result.lost == ()
    assert files.again(result.data).lost == ()
    assert files.again(ultra_hdr, format="png").lost == ("gain map",)


def test_a_motion_clip_is_named_and_no_longer_announced(files):
    items = "".join(
        f'<rdf:li rdf:parseType="Resource"><Container:Item Item:Semantic="{name}"/></rdf:li>'
        for name in ("Primary", "GainMap", "MotionPhoto")
    )
    xmp = files.xmp(
        f'GCamera:MotionPhoto="1"><Container:Directory><rdf:Seq>{items}</rdf:Seq></Container:Directory>'
    )
    gain_map = files.pillow("JPEG", xmp=files.xmp('hdrgm:Version="1.0">'))
    body = files.pillow("JPEG", xmp=xmp)[2:]
    index = bytes(segments.for_pictures(2, len(body), [len(gain_map)]))
    result = files.again(b"\xff\xd8" + index + body + gain_map + struct.pack(">I", 16) + b"ftypmp42\0\0\0\0")
    assert result.lost == ("motion clip",)
    assert b"MotionPhoto" not in result.data and b'"GainMap"' in result.data
    assert result.data.endswith(gain_map)


@pytest.mark.parametrize(
    ("trailer", "names"),
    [
        (bytes(99), ()),
        (b"AXS!" + bytes(20) + b"AXS!" + bytes(8), ("AFCP metadata",)),
        (bytes(20) + b"\xa1\xb2\xc3\xd4", ("FotoStation metadata",)),
        (bytes(20) + b"cbipcbbl", ("Photo Mechanic metadata",)),
        (b"CANON OPTIONAL DATA\0" + bytes(44), ("Canon's editing recipe",)),
    ],
)
def test_an_editors_trailer_is_named(files, trailer, names):
    assert files.again(files.pillow("JPEG") + trailer).lost == names


def test_a_voice_memo_is_named(files):
    memo = segments.Segment(0xE2, b"FPXR\0" + bytes(8) + b"RIFF\0\0\0\0WAVEfmt ")
    assert files.again(b"\xff\xd8" + bytes(memo) + files.pillow("JPEG")[2:]).lost == ("sound clip",)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("MPO", "further pictures"),
        ("TIFF", "further pages"),
        ("PNG", "further frames"),
        ("WEBP", "further frames"),
    ],
)
def test_further_pictures_are_named(files, kind, name):
    data = files.pillow(kind, save_all=True, append_images=[Image.new("RGB", (64, 48))])
    assert files.again(data).lost == (name,)


def test_a_tiffs_reduced_copy_is_no_further_page(files):
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(files.scene())
        writer.write(files.scene(6, 8), subfiletype=1)
    assert files.again(file.getvalue()).lost == ()


def test_unreadable_metadata_is_named_and_the_picture_goes_on(files):
    assert files.again(files.pillow("JPEG", xmp=b"<x:xmpmeta><broken>")).lost == ("unreadable metadata",)
    assert files.again(files.pillow("JPEG", exif=b"Exif\0\0II*\0\xff\xff\0\0")).data
