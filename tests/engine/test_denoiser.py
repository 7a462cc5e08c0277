import io
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from cpadnet import Camera, Denoiser, ModelError, OutputError, PhotoError, SettingError
from cpadnet.photo import SaveOptions, read_info

DTYPES = [np.uint8, np.uint16, np.float16, np.float32, np.float64]


@pytest.fixture
def photo(picture, tmp_path):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.ISOSpeedRatings] = 3200
    Image.fromarray(picture()).save(tmp_path / "night.png", exif=exif.tobytes())
    return tmp_path / "night.png"


@given(st.integers(1, 200), st.integers(1, 40), st.sampled_from(DTYPES))
def test_any_size_and_type_comes_back_and_the_input_is_untouched(denoiser, picture, height, width, dtype):
    pixels = picture(height, width, dtype)
    pixels.flags.writeable = False
    result = denoiser(pixels)
    assert (result.shape, result.dtype) == (pixels.shape, pixels.dtype)
    white = np.iinfo(dtype).max if pixels.dtype.kind == "u" else 1
    expected = denoiser((pixels / white).astype(np.float32))
    assert np.abs(result / white - expected).max() < 0.6 / 255


def test_a_view_gives_what_its_copy_gives(denoiser, picture):
    for view in (
        np.rot90(picture()),
        picture()[::2, ::-1, ::-1],
        np.broadcast_to(picture()[..., :1], (48, 64, 3)),
    ):
        result = denoiser(view)
        assert np.array_equal(result, denoiser(view.copy()))
        assert result.flags.c_contiguous


def test_floats_beyond_black_and_white_survive(denoiser, picture):
    pixels = picture(dtype=np.float32)
    pixels[:8], pixels[-8:] = 40, -3
    result = denoiser(pixels)
    assert np.allclose(result[:8], 40, atol=0.1)
    assert np.allclose(result[-8:], -3, atol=0.1)
    assert np.allclose(result[8:-8], denoiser(pixels.clip(0, 1))[8:-8], atol=1e-6)


@pytest.mark.parametrize("strength", [1, 0.5])
def test_values_that_are_not_finite_do_not_spread(denoiser, picture, strength):
    pixels = picture(dtype=np.float32)
    spoilt = pixels.copy()
    spoilt[10, 20], spoilt[30, 9, 0], spoilt[40, 50, 2] = np.nan, np.inf, -np.inf
    change = denoiser(spoilt, strength=strength) - denoiser(pixels, strength=strength)
    assert np.isfinite(change).all()
    assert np.abs(change[np.isfinite(spoilt)]).max() < 0.02
    assert np.isfinite(denoiser(np.full_like(pixels, np.nan))).all()


def test_sixteen_bits_do_not_band():
    ramp = np.linspace(50000, 54000, 512).astype(np.uint16)[None, :, None] * np.ones((64, 1, 3), np.uint16)
    quick, exact = (Denoiser("fast", "cpu", p)(ramp, Camera(iso=800)).astype(float) for p in ("auto", "fp32"))
    assert len(np.unique(quick[32, :, 1])) > 300
    assert np.std(quick - exact) < 257 / 6  # Rounding to 8 bits would give 257 / 3.5.


def test_threads_with_different_settings_get_the_serial_results(denoiser, picture):
    def run(index):
        pixels = picture(100 + 30 * index, 200)
        return denoiser(pixels, Camera(iso=100 * 2**index), strength=0.5 + index / 5)

    serial = [run(index) for index in range(6)]
    with ThreadPoolExecutor(6) as pool:
        assert all(map(np.array_equal, pool.map(run, range(6)), serial, strict=True))


def test_it_pickles_by_its_arguments(denoiser, picture):
    data = pickle.dumps(denoiser)
    assert len(data) < 1000
    assert np.array_equal(pickle.loads(data)(picture(200, 200)), denoiser(picture(200, 200)))


@pytest.mark.parametrize(
    "pixels",
    [
        [[[0, 0, 0]]],
        np.zeros((4, 4), np.uint8),
        np.zeros((4, 4, 4), np.uint8),
        np.zeros((0, 4, 3), np.uint8),
        np.zeros((4, 4, 3), np.int64),
        np.broadcast_to(np.uint8(0), (30000, 30000, 3)),
    ],
)
def test_wrong_pixels_are_refused(denoiser, pixels):
    with pytest.raises(PhotoError, match="pixels"):
        denoiser(pixels)


@pytest.mark.parametrize("wrong", [{"device": "tpu"}, {"precision": "int4"}, {"threads": 0}, {"tile": 5}])
def test_wrong_options_are_named(wrong):
    with pytest.raises(SettingError, match=next(iter(wrong))):
        Denoiser(**wrong)


def test_a_missing_model_is_named():
    with pytest.raises(ModelError, match="slow"):
        Denoiser("slow")


def test_a_file_is_denoised_by_its_own_settings(denoiser, photo, picture):
    result = denoiser.denoise_file(str(photo), override=Camera(f_number=2), strength=0.8)
    assert result.output == photo.with_name("night_denoised.png")
    assert (result.camera.iso, result.camera.f_number, result.lost) == (3200, 2, ())
    expected = denoiser(picture(), read_info(photo).camera, override=Camera(f_number=2), strength=0.8)
    assert np.array_equal(Image.open(result.output), expected)
    record = read_info(result.output).record
    assert record["version"] == 1
    assert record["source"]["name"] == "night.png"
    assert record["model"] == denoiser.identity != Denoiser("fast", "cpu").identity
    assert record["controls"] == {"f_number": 2, "strength": 0.8}


def test_the_destination_gives_the_place_and_the_format(denoiser, photo, tmp_path):
    assert Image.open(denoiser.denoise_file(photo, tmp_path / "new" / "a.JPG").output).format == "JPEG"
    assert denoiser.denoise_file(photo, tmp_path / "new").output == tmp_path / "new" / "night.png"
    assert denoiser.denoise_file(photo, f"{tmp_path}/newer/").output == tmp_path / "newer" / "night.png"
    assert denoiser.denoise_file(photo, save=SaveOptions("tiff")).output.name == "night_denoised.tif"
    with pytest.raises(SettingError, match=r"b\.jpg"):
        denoiser.denoise_file(photo, tmp_path / "b.jpg", save=SaveOptions("tiff"))
    with pytest.raises(SettingError, match="gif"):
        denoiser.denoise_file(photo, tmp_path / "b.gif")


def test_nothing_is_overwritten_unasked_and_the_source_never(denoiser, photo, tmp_path):
    before, taken, link = photo.read_bytes(), tmp_path / "taken.png", tmp_path / "link.png"
    taken.write_bytes(b"mine")
    link.hardlink_to(photo)
    for destination, overwrite in ((taken, False), (photo, True), (link, True)):
        with pytest.raises(OutputError, match=destination.name):
            denoiser.denoise_file(photo, destination, overwrite=overwrite)
    assert (photo.read_bytes(), taken.read_bytes()) == (before, b"mine")
    denoiser.denoise_file(photo, taken, overwrite=True)
    assert Image.open(taken).size == (64, 48)


def test_bytes_in_and_out(denoiser, checkpoint, photo):
    data = denoiser.denoise_bytes(photo.read_bytes(), luma=0.5)
    assert np.array_equal(
        Image.open(io.BytesIO(data)), Image.open(denoiser.denoise_file(photo, luma=0.5).output)
    )
    with pytest.raises(PhotoError, match="limit"):
        Denoiser(checkpoint, "cpu", max_pixels=1000).denoise_bytes(photo.read_bytes())
    with pytest.raises(PhotoError):
        denoiser.denoise_bytes(b"not a photo")
    with pytest.raises(PhotoError, match="bytes"):
        denoiser.denoise_bytes(str(photo))


def test_the_manuals_examples_run(picture, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    Image.fromarray(picture()).save("night.jpg")
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), {})
    assert {path.name for path in tmp_path.iterdir()} >= {
        "clean.jpg",
        "clean.tif",
        "night_denoised.jpg",
        "out",
    }
