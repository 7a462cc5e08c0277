from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageFilter
from skimage import data
from typer.testing import CliRunner

from cpadnet import CpadnetError
from cpadnet.cli import app
from cpadnet.models import locate, read_spec
from cpadnet.nn import build_network
from cpadnet.training import imitate
from cpadnet.training.exposure import read_exposure
from cpadnet.training.simulator import Imitation

PHOTO = data.astronaut()[:320, 64:448] * 0.7 + 40
SHOT = 2e-3


def noisy(shot=SHOT):
    light = (PHOTO / 255) ** 2.2
    light += np.random.default_rng(0).normal(0, np.sqrt(shot * light))
    return 255 * light.clip(0, 1) ** (1 / 2.2)


@pytest.fixture(scope="module")
def raw_file(files, tmp_path_factory):
    def write(scene, inside):
        jpeg = b"" if inside is None else files.pillow("JPEG", inside.astype(np.uint8), quality=95)
        path = tmp_path_factory.mktemp("raw") / "night.dng"
        path.write_bytes(files.dng(scene=scene, jpeg=jpeg))
        return path

    return write


@settings(max_examples=6)
@given(st.integers(1, 20), st.integers(1, 20))
def test_the_two_pictures_line_up_on_a_red_site(raw_file, top, left):
    exposure = read_exposure(raw_file(PHOTO, PHOTO[top:-5, left:-3]))
    assert exposure.frame.shape[1:] == exposure.jpeg.shape[1:]
    red = (exposure.frame[0] * exposure.white_balance.flatten()[0]) ** (1 / 2.2)
    assert (red - exposure.jpeg[0])[::2, ::2].abs().mean() < 2 / 255


def test_an_imitation_nears_the_cameras_jpeg_and_knows_its_noise(raw_file, monkeypatch):
    torch.manual_seed(0)
    small = build_network(replace(read_spec(locate("fast")), widths=(16, 16), blocks=(1, 1)))
    monkeypatch.setattr(imitate, "load_network", lambda _: small)
    monkeypatch.setattr(imitate, "_PATCH", 48)
    monkeypatch.setattr(imitate, "_BATCH", 8)
    monkeypatch.setattr(imitate, "_SURVEYED", 40)
    smoothed, errors = Image.fromarray(noisy().astype(np.uint8)).filter(ImageFilter.GaussianBlur(1)), []
    imitation = imitate.imitate(raw_file(noisy(), np.array(smoothed)), 120, errors.append)
    assert np.mean(errors[-10:]) < 0.85 * np.mean(errors[:5])
    assert imitation.shot == pytest.approx(SHOT, rel=0.25)


@pytest.mark.parametrize(
    ("scene", "inside", "message"),
    [
        (PHOTO, None, "no JPEG inside"),
        (PHOTO, PHOTO[::3, ::3], "128 x 107, not the sensor's full 384 x 320"),
        (PHOTO, PHOTO[::-1], "does not line up"),
        (noisy(1e-5), PHOTO, "too little noise"),
    ],
)
def test_an_unfit_file_is_named_with_the_cause(raw_file, scene, inside, message):
    with pytest.raises(CpadnetError, match=rf"night\.dng: .*{message}"):
        imitate.imitate(raw_file(scene, inside), 1)


def test_the_command_stores_a_camera_and_keeps_an_old_one(raw_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(imitate, "_SURVEYED", 20)
    arguments = ["imitate", str(raw_file(noisy(), PHOTO)), "--steps", "1"]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    assert Imitation.load(tmp_path / "cameras/night.safetensors", torch.device("cpu")).shot > SHOT / 2
    assert "already exists" in str(CliRunner().invoke(app, arguments).exception)
