"""Profiles, linear light, HDR and CMYK. LittleCMS, through Pillow, judges how a file looks."""

import io
import struct

import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

from cpadnet.photo import SaveOptions, encode_photo, icc, read_photo, to_display
from cpadnet.photo.tone import to_light

LINEAR = icc.build("Linear", icc.SRGB, icc.gamma_curve(1))


def look(data):
    image = Image.open(io.BytesIO(data))
    if profile := image.info.get("icc_profile"):
        image = ImageCms.profileToProfile(
            image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
        )
    return np.array(image.convert("RGB")).astype(int)


def png_with(files, kind, body, pixels=None):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(kind, body)
    return files.pillow("PNG", pixels, pnginfo=chunks)


def test_our_srgb_profile_is_srgb(files):
    data = files.pillow("PNG", icc_profile=icc.build("sRGB", icc.SRGB, icc.SRGB_CURVE))
    assert np.abs(look(data) - files.scene()).max() <= 1


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_linear_light_reaches_the_network_gamma_encoded_and_comes_back_exactly(files, dtype):
    light = to_light(files.scene() / 255)
    samples = (np.rint(light * 65535) if dtype == "uint16" else light).astype(dtype)
    data = files.tiff(samples, iccprofile=LINEAR)
    photo = read_photo(data)
    assert np.abs(photo.pixels / 257 - files.scene()).max() < 0.5
    assert not photo.pixels.flags.writeable
    assert np.array_equal(files.tiff_samples(files.again(data).data), samples)
    assert np.abs(to_display(photo, photo.pixels).astype(int) - files.scene()).max() <= 1
    assert np.abs(look(files.again(data, format="png", bit_depth=8).data) - files.scene()).max() <= 1


def test_a_png_may_declare_linear_light_by_its_gamma(files):
    data = png_with(files, b"gAMA", struct.pack(">I", 100_000), np.full((4, 4, 3), 55, np.uint8))
    assert Image.open(io.BytesIO(files.again(data).data)).info["gamma"] == 1
    assert abs(look(files.again(data, format="jpeg").data).mean() - 128) < 2


def test_light_above_white_and_below_black_is_denoised_and_survives(files):
    clean = np.repeat(np.float32([0.0, 0.2, 6.0, 6.0]), 16)[None, :, None] * np.ones((64, 1, 3), np.float32)
    noisy = clean + np.random.default_rng(0).normal(0, 0.002 + 0.02 * clean).astype(np.float32)
    noisy[0, -3:, 0] = 5000, np.inf, np.nan
    data = files.tiff(noisy, iccprofile=LINEAR)
    assert np.array_equal(files.tiff_samples(files.again(data).data), noisy, equal_nan=True)
    photo = read_photo(data)
    flat = np.broadcast_to(np.median(photo.pixels, axis=0), photo.pixels.shape).astype(np.uint16)
    result = files.tiff_samples(encode_photo(photo, flat, SaveOptions()).data)
    assert result[0, -3, 0] > 4990
    for part in (np.s_[1:, :16], np.s_[1:, 16:32], np.s_[1:, 32:]):
        assert (result - clean)[part].std() < 0.3 * (noisy - clean)[part].std()
    assert files.again(data, format="png").lost == ("values above white",)


def test_floats_with_no_profile_are_linear_only_if_they_look_it(files):
    encoded = files.scene().astype(np.float32) / 255
    assert np.abs(read_photo(files.tiff(encoded)).pixels / 257 - files.scene()).max() < 0.01
    assert read_photo(files.tiff(encoded * 0.04)).pixels.mean() > 0.1 * 65535


@pytest.mark.parametrize("options", [{"format": "png"}, {"format": "webp"}, {"strip_metadata": True}])
def test_adobe_rgb_signalled_by_exif_alone_gains_a_profile(files, options):
    green = np.full((16, 16, 3), (144, 255, 60), np.uint8)  # sRGB's pure green, in Adobe RGB
    data = files.pillow("JPEG", green, exif_tags={0xA001: 0xFFFF, 0xA005: {1: "R03"}}, quality=100)
    red, green, blue = look(files.again(data, **options).data).mean(axis=(0, 1))
    assert max(red, blue) < 30 and green > 250


@pytest.mark.parametrize("transfer", [16, 18])
@pytest.mark.parametrize("kind", ["png", "tiff", "heic", "avif"])
def test_pq_and_hlg_stay_declared_and_unclipped(files, kind, transfer):
    data = png_with(files, b"cICP", bytes((9, transfer, 0, 1)))
    converted = files.again(files.again(data, format=kind, quality=100).data).data
    result = read_photo(files.again(converted, format="png").data)
    assert result.frame.cicp == (9, transfer)
    assert np.array_equal(result.pixels, files.scene())


def test_pq_reference_white_shows_nearly_white(files):
    photo = read_photo(png_with(files, b"cICP", bytes((9, 16, 0, 1)), np.full((2, 2, 3), 148, np.uint8)))
    assert 220 < to_display(photo, photo.pixels).mean() < 245


def test_cmyk_comes_back_exactly_and_takes_a_change(files):
    inks = np.random.default_rng(0).integers(0, 160, (20, 30, 4)).astype(np.uint8)
    inks[:10, :, 3] = 0
    data = files.tiff(inks, photometric="separated")
    assert np.array_equal(files.tiff_samples(files.again(data).data), inks)
    photo = read_photo(data)
    result = encode_photo(photo, photo.pixels - 6, SaveOptions()).data
    assert np.abs(read_photo(result).pixels.astype(int) - photo.pixels + 6).max() <= 2
    assert not files.tiff_samples(result)[:10, :, 3].any()


def test_cmyk_is_not_inverted_by_jpeg_or_rgb(files):
    cyan = np.full((16, 16, 4), (255, 0, 0, 0), np.uint8)
    jpeg = files.again(files.again(files.tiff(cyan, photometric="separated"), format="jpeg").data).data
    assert np.array_equal(np.array(Image.open(io.BytesIO(jpeg))), cyan)
    png = files.again(jpeg, format="png")
    red, _, blue = look(png.data)[0, 0]
    assert red < 50 and blue > 200
    assert png.lost == ("CMYK inks",)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_raw_file_is_developed_upright_white_balanced_and_unbrightened(files, orientation):
    expected = read_photo(files.pillow("PNG", tags={274: orientation}, pixels=files.scene(64, 96))).pixels
    data = files.dng(orientation)
    photo = read_photo(data)
    assert (photo.info.format, photo.pixels.dtype, photo.info.camera.processed) == ("raw", np.uint16, False)
    result = read_photo(files.again(data).data)
    assert (result.info.format, result.info.bit_depth, result.info.camera.iso) == ("tiff", 16, 6400)
    assert np.array_equal(result.pixels, photo.pixels)
    shown = look(files.again(data, format="png", bit_depth=8).data)
    assert np.abs(shown - expected).mean() < 4


def test_a_ycbcr_tiff_is_read_as_rgb(files):
    file = io.BytesIO()
    Image.fromarray(files.scene()).convert("YCbCr").save(file, "TIFF")
    assert np.abs(read_photo(file.getvalue()).pixels.astype(int) - files.scene()).max() <= 3
