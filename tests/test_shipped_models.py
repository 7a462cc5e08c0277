"""What the shipped weights must do, whenever they are retrained."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage import data
from skimage.filters import gaussian

from cpadnet import Camera, Denoiser
from cpadnet.evaluation.metrics import psnr
from cpadnet.models import SHIPPED
from cpadnet.photo import read_photo
from cpadnet.training.simulator.charts import draw_small_print

PHOTO = data.chelsea()[40:200, 120:280]
NOISY = np.rint(PHOTO + np.random.default_rng(0).normal(0, 12, PHOTO.shape)).clip(0, 255).astype(np.uint8)
SHOT = Camera(6400, 1 / 60, 4)


@pytest.fixture(scope="module", params=SHIPPED)
def denoiser(request):
    return Denoiser(request.param, device="cpu")


@pytest.mark.parametrize("shot", [SHOT, None])
def test_noise_goes_and_colour_stays(denoiser, shot):
    result = denoiser(NOISY, shot)
    assert psnr(result, PHOTO) > psnr(NOISY, PHOTO) + 5
    assert result.mean((0, 1)) == pytest.approx(PHOTO.mean((0, 1)), abs=0.45)


def test_faint_noise_on_a_sharp_photo_is_not_taken_for_texture():
    noisy = np.rint(PHOTO + (NOISY - PHOTO.astype(float)) * 2 / 3).astype(np.uint8)
    assert psnr(Denoiser(device="cpu")(noisy, SHOT), PHOTO) > psnr(noisy, PHOTO) + 3.5


@pytest.mark.parametrize(("iso", "least"), [(100, 46), (6400, 42)])
def test_a_clean_photo_is_left_alone(denoiser, iso, least):
    assert psnr(denoiser(PHOTO, Camera(iso, 1 / 60, 4)), PHOTO) >= least


@pytest.mark.parametrize("shot", [None, Camera(100), SHOT, Camera(25600, processed=False)])
def test_flat_colours_move_by_a_level_at_most(denoiser, shot):
    for colour in itertools.product((0, 128, 255), repeat=3):
        flat = np.full((64, 64, 3), colour, np.uint8)
        assert np.abs(denoiser(flat, shot).astype(int) - flat).max() <= 1, colour


def test_stars_of_one_pixel_survive(denoiser):
    sky = np.zeros((96, 96, 3), np.uint8)
    sky[8::17, 8::19] = 200
    assert denoiser(sky, Camera(3200, 20, 2.8))[8::17, 8::19].min() > 180


def screenshot_error(denoiser, pattern, cell, shot=None):
    rows, columns = np.mgrid[:320, :320] // cell
    code = np.random.default_rng(0).integers(2, size=(320, 320))[rows, columns]
    cells = code if pattern == "code" else (rows + columns) % 2
    screenshot = np.dstack([255 * cells] * 3).astype(np.uint8)
    return np.std(denoiser(screenshot, shot) - screenshot.astype(float))


@pytest.mark.parametrize("cell", [2, 3, 4, 8])
@pytest.mark.parametrize("pattern", ["code", "checks"])
def test_a_screenshot_of_pixel_patterns_is_left_alone(denoiser, pattern, cell):
    assert screenshot_error(denoiser, pattern, cell) < 3


@pytest.mark.parametrize("precision", ["auto", "fp32"])
def test_the_default_model_keeps_pixel_patterns_at_a_high_iso(precision):
    denoiser = Denoiser(device="cpu", precision=precision)
    for pattern, cell in itertools.product(["code", "checks"], [2, 3, 4, 8]):
        assert screenshot_error(denoiser, pattern, cell, SHOT) < 1, (pattern, cell)


@pytest.mark.parametrize(
    ("model", "shot"), [("fast", None), ("fast", Camera(100)), ("fast", SHOT), ("cpadnet", SHOT)]
)
def test_fine_codes_in_any_two_colours_are_kept(model, shot):
    denoiser, random = Denoiser(model, "cpu"), np.random.default_rng(1)
    for cell in [2, 3] * 20:
        colours = random.integers(-80, 336, (2, 3)).clip(0, 255).astype(np.uint8)
        code = colours[random.integers(2, size=(100, 100)).repeat(cell, 0).repeat(cell, 1)]
        assert psnr(denoiser(code, shot), code) >= 42, (colours, cell)


def test_checks_in_any_two_colours_are_kept(denoiser):
    random = np.random.default_rng(2)
    for cell in [1, 2, 3, 4] * 4:
        colours = random.integers(-80, 336, (2, 3)).clip(0, 255).astype(np.uint8)
        checks = colours[(np.mgrid[:192, :192] // cell).sum(0) % 2]
        assert psnr(denoiser(checks, SHOT), checks) >= 42, (colours, cell)


@pytest.mark.parametrize(("model", "shot"), [("fast", None), ("fast", SHOT), ("cpadnet", SHOT)])
def test_small_print_is_kept(model, shot):
    denoiser = Denoiser(model, "cpu")
    for seed in range(20):
        page = draw_small_print(256, seed)
        assert psnr(denoiser(page, shot), page) >= 42, seed


@pytest.mark.parametrize("shot", [None, SHOT])
def test_dithering_is_not_smoothed(denoiser, shot):
    dithered = np.asarray(Image.fromarray(data.camera()).convert("1").convert("RGB"))
    assert psnr(denoiser(dithered, shot), dithered) >= 42


@pytest.mark.parametrize("shot", [None, Camera(12800, 1 / 60, 4)])
@pytest.mark.parametrize(("levels", "coarseness"), [(50, 0), (100, 0), (50, 0.8)])
def test_heavy_noise_is_not_taken_for_a_pattern(denoiser, shot, levels, coarseness):
    scene = np.asarray(Image.fromarray(data.coffee()[100:300, 100:300]).resize((400, 400)))
    noise = gaussian(np.random.default_rng(0).normal(size=scene.shape), coarseness, channel_axis=2)
    noisy = np.rint(scene + levels * noise / noise.std()).clip(0, 255).astype(np.uint8)
    assert psnr(denoiser(noisy, shot), scene) > psnr(noisy, scene) + 10


def test_a_higher_iso_removes_more(denoiser):
    """On a camera's kind of noise. White noise does not steer so evenly; see the model card."""
    photo = read_photo(Path(__file__).parents[1] / "examples" / "sample.jpg")
    noisy, shot = photo.pixels[40:200, 140:300], photo.info.camera
    results = [denoiser(noisy, shot, override=Camera(shot.iso * 2.0**stops)) for stops in range(-3, 4)]
    removed = np.array([np.std(result - noisy.astype(float)) for result in results])
    assert (np.diff(removed) > 0).all()
    assert removed[-1] > 1.5 * removed[0]


def test_strength_2_is_smoother(denoiser):
    normal, strong = (denoiser(NOISY, SHOT, strength=strength).astype(float) for strength in (1, 2))
    assert np.abs(np.diff(strong, axis=0)).mean() < 0.9 * np.abs(np.diff(normal, axis=0)).mean()
