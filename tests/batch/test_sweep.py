from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cpadnet import Camera, sweep
from cpadnet.controls import Controls
from cpadnet.photo import read_photo


@pytest.fixture
def labels(monkeypatch):
    """The labels of each row that is drawn."""
    rows, draw = [], sweep.draw_sheet

    def spy(photo, panels, *arguments):
        rows.extend([panel.label for panel in row] for row in panels)
        return draw(photo, panels, *arguments)

    monkeypatch.setattr(sweep, "draw_sheet", spy)
    return rows


def holds(sheet, crop):
    """Whether the crop is in the sheet, pixel for pixel."""
    places = np.argwhere((sheet == crop[0, 0]).all(axis=2))
    return any(np.array_equal(sheet[y : y + len(crop), x : x + crop.shape[1]], crop) for y, x in places)


def test_the_sheet_holds_the_original_and_each_result_at_100_percent(cpadnet, shoot, denoiser, labels):
    shoot("a.png", size=(96, 64))
    ran = cpadnet("sweep", "a.png", "--iso", "100, 3200", "--strength", "0,5;2", "--chroma", "0.5")
    assert (ran.status, labels) == (0, [["ISO 100", "ISO 3200 (as shot)"], ["strength 0.5", "strength 2"]])
    sheet, photo = np.asarray(Image.open("a_sweep.png")), read_photo(Path("a.png"))
    assert holds(sheet, photo.pixels)
    for controls in ({"override": Camera(iso=100)}, {"strength": 2}):
        assert holds(sheet, denoiser(photo.pixels, photo.info.camera, chroma=0.5, **controls))


def test_without_a_list_it_sweeps_iso_about_the_shot(cpadnet, shoot, labels):
    shoot("a.jpg")
    assert cpadnet("sweep", "a.jpg", "-o", "sheet.jpg").status == 0
    assert labels == [["ISO 400", "ISO 3200 (as shot)", "ISO 25600", "ISO 204800"]]
    assert Image.open("sheet.jpg").format == "JPEG"
    assert "skipped sheet.jpg" in cpadnet("denoise", ".").out


def test_a_crop_matches_the_same_place_in_the_whole_result(shoot, denoiser):
    shoot("a.png", size=(333, 251))
    photo, crop = read_photo(Path("a.png")), (slice(101, 165), slice(269, 333))
    controls = Controls(strength=1.5, mask=np.linspace(0, 1, 333)[None].repeat(251, 0))
    whole = denoiser.denoise(photo.pixels, photo.info.camera, controls)
    part = sweep.denoise_crop(photo, crop, sweep.Panel("", denoiser, controls))
    assert np.mean((whole[crop] - part.astype(float)) ** 2) < 255**2 * 10**-5.5


def test_the_default_crop_prefers_detail_to_plain_noise_and_to_highlights():
    pixels = np.random.default_rng(0).normal(80, 10, (1000, 1500, 3))
    stripes = (np.arange(200) // 20 % 2 * 50)[:, None]
    pixels[600:800, 1000:1200] += stripes
    pixels[:400, :500] = 205
    pixels[100:300, 150:350] += stripes
    x, y = sweep.choose_centre(pixels.clip(0, 255).astype(np.uint8), 256)
    assert 1000 < x < 1200
    assert 600 < y < 800


@given(
    st.integers(1, 700), st.integers(1, 700), st.integers(16, 1024), st.sampled_from([np.uint8, np.uint16])
)
def test_the_default_crop_is_inside_any_photo(width, height, side, dtype):
    pixels = np.random.default_rng(0).integers(0, 256, (height, width, 3), dtype)
    x, y = sweep.choose_centre(pixels, side)
    assert 0 <= x < width
    assert 0 <= y < height


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "a.png", "--overwrite"], "is an input"),
        (["-o", "b.png"], "already exists"),
        (["-o", "sheet.pdf"], "png"),
        (["--crop", "48,0"], "outside"),
        (["--crop", "middle"], "3000,2000"),
        (["--shutter", "60,250"], "1/60"),
        (["--iso", ","], "not a list"),
    ],
)
def test_a_bad_request_is_one_line_and_nothing_is_written(cpadnet, shoot, tree, arguments, cause):
    shoot("a.png", "b.png")
    before = tree()
    ran = cpadnet("sweep", "a.png", *arguments)
    assert ran.status
    assert cause in ran.err
    assert (ran.err.count("\n"), tree()) == (1, before)
