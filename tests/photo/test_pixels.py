"""What comes back for each size, depth and kind of sample."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import pyvips
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps, JpegImagePlugin

from cpadnet import OutputError, SettingError
from cpadnet.photo import FORMATS, SaveOptions, encode_photo, read_mask, read_photo, thumbnail, to_display

sides = st.integers(1, 40)
bands = st.integers(1, 4)


def noise(shape, dtype):
    values = np.random.default_rng(0).random(shape)
    return (values * 4 - 0.5 if dtype == "float32" else values * (np.iinfo(dtype).max + 1)).astype(dtype)


def error(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(float) - b).mean()


@settings(max_examples=60)
@given(
    sides,
    sides,
    bands,
    st.sampled_from(["uint8", "uint16", "float32"]),
    st.sampled_from([None, "zlib"]),
    st.sampled_from("<>"),
)
def test_a_tiff_comes_back_exactly(files, height, width, bands, dtype, compression, order):
    samples = noise((height, width, bands), dtype)
    data = files.tiff(samples, compression=compression, byteorder=order)
    assert read_photo(data).pixels.shape == (height, width, 3)
    result = files.tiff_samples(files.again(data).data)
    assert result.dtype == dtype
    assert np.array_equal(result, samples)


@given(sides, sides, bands, st.sampled_from(["uint8", "uint16"]))
def test_a_png_comes_back_exactly(files, height, width, bands, dtype):
    samples = noise((height, width, bands), dtype)
    png = files.again(files.tiff(samples), format="png").data
    result = pyvips.Image.new_from_buffer(files.again(png).data, "").numpy()
    assert np.array_equal(result.reshape(samples.shape), samples)


@given(sides, sides, st.sampled_from([3, 4]))
def test_a_lossless_webp_stays_lossless(files, height, width, bands):
    samples = noise((height, width, bands), "uint8")
    data = files.again(files.pillow("WEBP", samples, lossless=True, exact=True)).data
    assert np.array_equal(np.array(Image.open(io.BytesIO(data))), samples)


@settings(max_examples=60)
@given(sides, sides, bands, st.sampled_from(["uint8", "uint16"]), st.sampled_from(list(FORMATS)))
def test_every_format_takes_every_size_depth_and_band_count(files, height, width, bands, dtype, kind):
    colour = np.array([200, 90, 40][: 1 if bands < 3 else 3] + [255] * (1 - bands % 2))
    samples = np.full((height, width, bands), colour * (np.iinfo(dtype).max // 255), dtype)
    source = read_photo(files.tiff(samples))
    result = read_photo(files.again(files.again(files.tiff(samples), format=kind).data).data)
    assert result.info.format == kind
    assert error(to_display(result, result.pixels), to_display(source, source.pixels)) < 3


@given(bands, st.sampled_from(["uint8", "uint16", "float32"]))
def test_a_change_reaches_the_colours_and_not_alpha(files, bands, dtype):
    samples = noise((9, 7, bands), dtype)
    photo = read_photo(files.tiff(samples))
    changed = np.full_like(photo.pixels, np.iinfo(photo.pixels.dtype).max // 2)
    result = files.tiff_samples(encode_photo(photo, changed, SaveOptions()).data)
    colours = 1 if bands < 3 else 3
    assert np.array_equal(result[..., colours:], samples[..., colours:])
    assert result[..., :colours].std() < 0.2 * samples[..., :colours].std()


@pytest.mark.parametrize("kind", ["png", "webp", "avif", "heic"])
def test_alpha_is_untouched_in_any_format(files, kind):
    samples = np.dstack([files.scene(), noise((48, 64), "uint8")])
    converted = files.again(files.tiff(samples), format=kind).data
    assert np.array_equal(read_photo(files.again(converted).data).frame.samples[..., 3], samples[..., 3])


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_premultiplied_alpha_stays_so(files, dtype):
    samples = noise((60, 60, 4), dtype)
    samples[0, :, 3] = np.iinfo(dtype).max
    samples[..., :3] = np.minimum(samples[..., :3], samples[..., 3:])
    result = files.again(files.tiff(samples, extrasamples=["assocalpha"])).data
    moved = np.abs(files.tiff_samples(result).astype(int) - samples)
    assert moved.max() <= (dtype == "uint16")
    assert not moved[0].any()


def test_transparency_goes_over_white_in_a_jpeg(files):
    result = files.again(files.tiff(np.zeros((8, 8, 4), np.uint8)), format="jpeg")
    assert result.lost == ("transparency",)
    assert read_photo(result.data).pixels.min() == 255


@pytest.mark.parametrize("kind", ["heic", "avif"])
@pytest.mark.parametrize("depth", [8, 10, 12])
def test_quality_100_is_lossless_at_each_depth(files, kind, depth):
    first = files.again(
        files.tiff(noise((20, 30, 3), "uint16")), format=kind, bit_depth=depth, quality=100
    ).data
    photo, second = read_photo(first), read_photo(files.again(first).data)
    assert photo.info.bit_depth == second.info.bit_depth == depth
    assert np.array_equal(photo.pixels, second.pixels)
    scale = 1 if depth > 8 else 257
    assert (
        np.abs(photo.pixels.astype(int) * scale - noise((20, 30, 3), "uint16")).max() <= 2 ** (15 - depth) + 2
    )


@pytest.mark.parametrize("subsampling", [0, 1, 2])
@pytest.mark.parametrize("quality", [30, 92, 100])
def test_a_jpeg_is_no_coarser_than_it_was(files, subsampling, quality):
    data = files.pillow(
        "JPEG", files.scene(300, 77), quality=quality, subsampling=subsampling, progressive=True
    )
    before, after = Image.open(io.BytesIO(data)), Image.open(io.BytesIO(files.again(data).data))
    assert JpegImagePlugin.get_sampling(after) == subsampling
    for index, table in before.quantization.items():
        assert (np.array(after.quantization[index]) <= table).all()
        assert quality < 90 or after.quantization[index] == table
    assert error(np.array(after), np.array(before)) < 1.5


@given(st.integers(1, 400), sides)
def test_a_jpeg_coded_in_strips_equals_one_coded_whole(files, height, width):
    samples = noise((height, width, 3), "uint8")
    ours = files.again(files.tiff(samples), format="jpeg", quality=80).data
    whole = files.pillow("JPEG", samples, quality=80, subsampling=0)
    assert np.array_equal(np.array(Image.open(io.BytesIO(ours))), np.array(Image.open(io.BytesIO(whole))))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_the_way_up_is_kept_across_formats(files, kind, orientation):
    data = files.pillow(kind, tags={274: orientation})
    stored = Image.fromarray(files.scene())
    stored.getexif()[274] = orientation
    expected = np.array(ImageOps.exif_transpose(stored))
    assert error(read_photo(data).pixels, expected) < 3
    assert error(thumbnail(data, 64), expected) < 3
    for options in ({}, {"strip_metadata": True}, {"format": "jpeg"}, {"format": "png"}, {"format": "avif"}):
        shown = ImageOps.exif_transpose(Image.open(io.BytesIO(files.again(data, **options).data)))
        assert error(np.array(shown), expected) < 3


@pytest.mark.parametrize("orientation", [1, 3, 5, 6])
@pytest.mark.parametrize("kind", ["AVIF", "HEIF"])
def test_a_turn_in_the_container_is_applied_once(files, kind, orientation):
    pytest.importorskip("pillow_heif").register_heif_opener()
    stored = Image.fromarray(files.scene())
    stored.getexif()[274] = orientation
    data = files.pillow(kind, exif=stored.getexif().tobytes(), quality=90)
    expected = np.array(ImageOps.exif_transpose(stored))
    for kind in (None, "jpeg"):
        shown = ImageOps.exif_transpose(Image.open(io.BytesIO(files.again(data, format=kind).data)))
        assert error(np.array(shown), expected) < 3


def test_a_mask_keeps_its_depth_and_counts_transparency_as_black(files):
    ramp = noise((5, 6, 1), "uint16")
    assert np.array_equal(read_mask(files.tiff(ramp)), ramp[..., 0])
    brush = np.full((5, 6, 4), 255, np.uint8)
    brush[..., 3] = np.arange(6) * 50
    assert np.array_equal(read_mask(files.pillow("PNG", brush)), brush[..., 3])


def test_a_thumbnail_fits_its_size(files):
    assert thumbnail(files.pillow("JPEG", files.scene(600, 900)), 90).shape == (60, 90, 3)
    assert thumbnail(files.pillow("PNG", files.scene(1, 900)), 90).shape == (1, 90, 3)


def test_what_a_format_cannot_hold_is_refused(files):
    with pytest.raises(SettingError, match="jpeg holds 8 bits"):
        files.again(files.pillow("JPEG"), bit_depth=16)
    with pytest.raises(OutputError, match="16383 pixels a side"):
        files.again(files.pillow("PNG", files.scene(1, 20000)), format="webp")


def test_threads_get_the_serial_results(files):
    xmp = files.xmp('xmp:Rating="4">')
    sources = [files.pillow(kind, tags={272: kind}, xmp=xmp) for kind in ("JPEG", "PNG", "TIFF", "WEBP")]
    sources = [*sources, files.dng()] * 10
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(files.again, sources)) == list(map(files.again, sources))
