"""A bad file gets one line that names it, and no library says anything of its own."""

import re
import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cpadnet import PhotoError
from cpadnet.photo import FORMATS, read_photo

KINDS = [*FORMATS, "raw"]


@pytest.fixture(scope="module")
def samples(files):
    noise = np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8)
    source = files.pillow("PNG", noise, tags={272: "Acme One"})
    return {kind: files.again(source, {"a": 1}, format=kind).data for kind in FORMATS} | {"raw": files.dng()}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("part", [0, 0.001, 0.05, 0.5, 0.9])
def test_a_truncated_file_is_refused_in_one_line(samples, kind, part, tmp_path, capfd):
    path = tmp_path / "cut [1].jpg"
    path.write_bytes(samples[kind][: int(len(samples[kind]) * part)])
    with pytest.raises(PhotoError, match=rf"\A{re.escape(str(path))}: [^\n]+\Z"):
        read_photo(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("ending", [b"\xff\xd9", bytes(20000)])
@pytest.mark.parametrize("quirk", [b"", b"\0\0"])
def test_a_cut_jpeg_is_refused_however_it_was_patched_up(samples, ending, quirk):
    data = samples["jpeg"].replace(b"\xff\xda", quirk + b"\xff\xda", 1)
    assert np.array_equal(read_photo(data).pixels, read_photo(samples["jpeg"]).pixels)
    with pytest.raises(PhotoError, match="truncated"):
        read_photo(data[: len(data) // 2] + ending)


@settings(max_examples=150)
@given(st.sampled_from(KINDS), st.integers(0, 900), st.binary(min_size=1, max_size=4))
def test_a_damaged_header_is_read_or_refused(files, samples, kind, place, junk):
    data = samples[kind]
    with suppress(PhotoError):
        assert files.again(data[:place] + junk + data[place + len(junk) :], {"a": 2}).data


def test_content_outranks_the_name(samples, tmp_path):
    for kind, name in (
        ("png", "a.jpg"),
        ("heic", "b.jpg"),
        ("jpeg", "c.nef"),
        ("raw", "d.tif"),
        ("tiff", "e.dng"),
    ):
        (tmp_path / name).write_bytes(samples[kind])
        assert read_photo(tmp_path / name).info.format == kind


def test_what_is_no_photo_is_named(tmp_path):
    for name in ("text.jpg", "text.nef"):
        (tmp_path / name).write_text("Not a picture at all.")
    for name, cause in (
        ("text.jpg", "not a photo"),
        ("text.nef", "not a RAW"),
        ("gone.jpg", "No such"),
        ("", "folder"),
    ):
        with pytest.raises(PhotoError, match=cause):
            read_photo(tmp_path / name)


def test_a_header_past_the_limit_is_refused_before_decoding(samples):
    header = b"IHDR" + struct.pack(">II", 60000, 60000) + samples["png"][24:29]
    png = samples["png"][:12] + header + struct.pack(">I", zlib.crc32(header)) + samples["png"][33:]
    jpeg = samples["jpeg"].replace(struct.pack(">BHH", 8, 96, 128), struct.pack(">BHH", 8, 60000, 60000), 1)
    for data in (png, jpeg):
        with pytest.raises(PhotoError, match="60000 x 60000 is past the limit of 400,000,000 pixels"):
            read_photo(data)
    for data in samples.values():
        with pytest.raises(PhotoError, match="past the limit of 1,000 pixels"):
            read_photo(data, max_pixels=1000)


@pytest.mark.parametrize("layout", [{"rowsperstrip": 16}, {"tile": (16, 16)}])
def test_a_tiff_with_missing_pixels_is_refused_but_not_one_with_a_bad_tag(files, layout):
    data = files.tiff(files.scene(), compression="zlib", **layout)
    half = data[: len(data) // 2]
    for cut in (half, half.ljust(len(data), b"\0")):
        with pytest.raises(PhotoError, match="truncated"):
            read_photo(cut)
    odd = files.tiff(files.scene(), compression="zlib", extratags=[(274, "H", 1, 0)], **layout)
    assert np.array_equal(read_photo(odd).pixels, files.scene())
