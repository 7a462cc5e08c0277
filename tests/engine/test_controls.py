import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cpadnet import Camera, SettingError
from cpadnet.controls import Controls, conditions
from cpadnet.vector import STRONG_PUSH, Encoder

STEERABLE = Encoder(devices=("GP",), steerable=True)
SHOT = Camera(iso=800, exposure_s=1 / 100, f_number=4)
LUMA = np.array([0.299, 0.587, 0.114])


@pytest.mark.parametrize(
    ("override", "stops"),
    [
        (Camera(iso=3200), 2),
        (Camera(exposure_s=1 / 400), 2),
        (Camera(f_number=8), 2),
        (Camera(iso=400, exposure_s=1 / 50, f_number=2), -4),
        (SHOT, 0),
        (None, 0),
    ],
)
def test_an_override_counts_as_the_iso_that_the_shot_would_have_needed(override, stops):
    for condition, push in zip(
        conditions(STEERABLE, SHOT, override), (stops, stops + STRONG_PUSH), strict=True
    ):
        assert np.allclose(condition, STEERABLE.encode(Camera(800 * 2**push, 1 / 100, 4), push))


def test_an_override_fills_what_is_unknown():
    typed = Camera(iso=800, exposure_s=1 / 100, f_number=4, name="GP")
    assert np.array_equal(conditions(STEERABLE, None, typed)[0], STEERABLE.encode(typed))
    faster = conditions(STEERABLE, Camera(exposure_s=1 / 100), Camera(exposure_s=1 / 200))[0]
    assert np.allclose(faster, STEERABLE.encode(Camera(exposure_s=1 / 100), 1))


def test_absurd_overrides_are_clamped():
    extreme = Camera(iso=1e308, exposure_s=1e-308, f_number=1e308)
    assert all(np.isfinite(each).all() for each in conditions(STEERABLE, SHOT, extreme))


def test_the_papers_models_take_overrides_straight_in():
    (condition,) = conditions(Encoder(), SHOT, Camera(f_number=8))
    assert np.array_equal(condition, Encoder().encode(Camera(800, 1 / 100, 8)))
    with pytest.raises(SettingError, match="--shutter"):
        conditions(Encoder(), Camera(iso=800), Camera(f_number=8))
    assert conditions(None, SHOT, Camera(iso=100)) == [None]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32, np.float64])
@pytest.mark.parametrize("nothing", [{"strength": 0}, {"luma": 0, "chroma": 0}, {"mask": np.zeros((3, 4))}])
def test_no_strength_gives_the_input_exactly(denoiser, picture, dtype, nothing):
    pixels = picture(dtype=dtype)
    result = denoiser(pixels, SHOT, **nothing)
    assert np.array_equal(result, pixels)
    assert not np.shares_memory(result, pixels)


@given(st.floats(0, 2))
def test_strength_runs_from_the_input_through_the_normal_result_to_the_strong(denoiser, picture, strength):
    pixels = picture(16, 16, np.float32)
    job = denoiser.prepare(pixels, SHOT)
    stops = [pixels, job.result(job.tiles[0]), job.result(job.tiles[0], strong=True)]
    assert np.abs(stops[2] - stops[1]).max() > 1e-4
    below = min(math.floor(strength), 1)
    expected = stops[below] + (strength - below) * (stops[below + 1] - stops[below])
    assert np.allclose(denoiser(pixels, SHOT, strength=strength), expected, atol=1e-6)


def test_amounts_multiply_and_stop_at_two(denoiser, picture):
    pixels = picture()
    assert np.array_equal(denoiser(pixels, strength=2, luma=0.5, chroma=0.5), denoiser(pixels))
    assert np.array_equal(denoiser(pixels, strength=2, luma=2, chroma=2), denoiser(pixels, strength=2))


def test_luma_and_chroma_act_apart(denoiser, picture):
    pixels = picture(dtype=np.float32)
    both, colour, brightness = (denoiser(pixels, **off) - pixels for off in ({}, {"luma": 0}, {"chroma": 0}))
    assert np.abs(colour @ LUMA).max() < 1e-6 < np.abs(colour).max()
    assert np.ptp(brightness, axis=2).max() < 1e-6 < np.abs(brightness).max()
    assert np.allclose(colour + brightness, both, atol=1e-6)


@pytest.mark.parametrize("white", [True, np.uint8(255), np.uint16(65535), 1.0])
def test_a_mask_scales_strength_by_place(denoiser, picture, white):
    pixels, mask = picture(200, 300), np.full((200, 300), white)
    mask[:, :100] = 0
    result = denoiser(pixels, mask=mask)
    assert np.array_equal(result[:, :100], pixels[:, :100])
    assert np.array_equal(result[:, 100:], denoiser(pixels)[:, 100:])


def test_a_small_mask_is_enlarged_smoothly(denoiser, picture, tmp_path):
    small = np.random.default_rng(0).integers(0, 256, (20, 30), np.uint8)
    Image.fromarray(small).save(tmp_path / "mask.png")
    large = np.asarray(Image.fromarray(small / np.float32(255)).resize((300, 200), Image.Resampling.BILINEAR))
    pixels = picture(200, 300, np.float32)
    assert np.allclose(denoiser(pixels, mask=tmp_path / "mask.png"), denoiser(pixels, mask=large), atol=1e-5)


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ({"strength": 2.1}, "strength"),
        ({"luma": -1}, "luma"),
        ({"chroma": math.nan}, "chroma"),
        ({"strength": "1"}, "strength"),
        ({"override": {"iso": 100}}, "override"),
        ({"mask": np.ones((48, 64, 3), np.uint8)}, "grey"),
        ({"mask": np.full((48, 64), 255.0)}, "0 to 1"),
        ({"mask": np.full((48, 64), np.nan)}, "0 to 1"),
        ({"mask": np.full((48, 64), "a")}, "0 to 1"),
        ({"mask": np.ones((64, 48), np.uint8)}, "48 x 64.*64 x 48"),
        ({"mask": np.ones((5, 5), np.uint8)}, "5 x 5.*64 x 48"),
    ],
)
def test_a_wrong_control_is_named(denoiser, picture, wrong, named):
    with pytest.raises(SettingError, match=named):
        denoiser(picture(), **wrong)


def test_the_description_holds_what_differs_from_the_defaults():
    assert Controls().description == {}
    assert Controls(Camera(iso=np.int64(800), name="GP"), luma=0.5).description == {
        "iso": 800,
        "name": "GP",
        "luma": 0.5,
    }
    assert Controls(mask=np.ones((2, 3))).description != Controls(mask=np.ones((3, 2))).description
