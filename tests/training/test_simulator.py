import io
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from skimage import data

from cpadnet.training import steering
from cpadnet.training.simulator import Dice, Scenes, coding, filters, processing, shots
from cpadnet.training.simulator.sensor import Sensor, SensorNoise

PHOTO = data.astronaut()[:256, 128:384]


@pytest.fixture(scope="module")
def scenes():
    return Scenes([PHOTO, PHOTO[:20, :9]], torch.device("cpu"))


def error(first, second):
    return (first - second).square().mean((1, 2, 3)).sqrt() * 255


@settings(max_examples=12)
@given(st.sampled_from(list(shots.KINDS)), st.integers(0, 2**32), st.integers(1, 4))
def test_shots_are_in_range_and_follow_the_seed(scenes, kind, seed, count):
    def shoot():
        dice = Dice.seeded(count, seed)
        return shots.KINDS[kind](scenes.views(dice, 16, magnified=0.5), dice)

    first, second = shoot(), shoot()
    assert torch.equal(first.noisy, second.noisy)
    for pictures in (first.noisy, first.clean):
        assert pictures.shape == (count, 3, 16, 16)
        assert -0.001 <= pictures.min() <= pictures.max() <= 1.001


@pytest.mark.parametrize("kind", ["raw", "camera", "grain"])
def test_noise_grows_with_iso(kind):
    shot = shots.KINDS[kind](torch.full((96, 3, 16, 16), 0.4), Dice.seeded(96, 0))
    assert np.corrcoef(shot.iso.flatten().log(), error(shot.noisy, shot.clean).add(0.1).log())[0, 1] > 0.4


def test_sensor_noise_is_the_papers_equation():
    shot, read, none = torch.tensor(2e-3), torch.tensor(1e-2), torch.tensor(0.0)
    signal = torch.tensor([0.0, 0.1, 0.5]).view(3, 1, 1, 1).expand(3, 1, 200, 200)
    captured = SensorNoise(shot, read, none, none).add_to(signal, Dice.seeded(3, 0))
    torch.testing.assert_close(
        captured.var((1, 2, 3)), read**2 + shot * signal[:, 0, 0, 0], rtol=0.03, atol=0
    )


def test_a_flat_colour_survives_any_sensor():
    dice = Dice.seeded(16, 0)
    scene, sensor = dice.uniform(0.2, 0.8, channels=3).expand(-1, -1, 16, 16), Sensor.draw(dice, 16, 16)
    sensor = replace(sensor, contrast=torch.tensor(1.0))
    frame = sensor.mosaic(scene, light=torch.tensor(1.0), blur=dice.uniform())
    assert error(sensor.develop(frame), scene).max() < 0.1


@pytest.mark.parametrize(("subsampling", "code"), [((1, 1), 0), ((1, 2), 1), ((2, 2), 2)])
def test_jpeg_agrees_with_libjpeg(subsampling, code):
    file = io.BytesIO()
    Image.fromarray(PHOTO).save(file, "JPEG", quality=75, subsampling=code)
    photo, theirs = (
        torch.tensor(np.array(each)).permute(2, 0, 1)[None] / 255 for each in (PHOTO, Image.open(file))
    )
    ours = coding.jpeg(photo, coding._tables(torch.tensor(75.0)), subsampling)
    assert (filters.quantise(ours) == theirs).float().mean() > 0.6
    assert error(ours, theirs) < 0.35 * error(photo, theirs)


def test_a_cameras_target_is_near_the_mean_of_many_shots(monkeypatch):
    scene = torch.tensor(PHOTO[96:128, 64:96]).permute(2, 0, 1).expand(8, -1, -1, -1) / 255
    photons, add_to = Dice.seeded(8, 1), SensorNoise.add_to
    monkeypatch.setattr(SensorNoise, "add_to", lambda noise, raw, _: add_to(noise, raw, photons))
    monkeypatch.setattr(coding, "save", lambda noisy, clean, _: (noisy, clean))
    taken = [shots.camera(scene, Dice.seeded(8, 0), torch.full((8, 1, 1, 1), 6400.0)) for _ in range(48)]
    mean = torch.stack([each.noisy for each in taken]).mean(0)
    assert (error(mean, taken[0].clean) < 0.4 * error(taken[0].noisy, mean)).all()


def test_noise_reduction_leaves_noise_at_edges_and_little_in_colour():
    scene = torch.zeros(64, 3, 32, 64)
    scene[:, 0, :, 48:] = 0.5
    dice = Dice.seeded(64, 0)
    first, second = processing.reduce_noise([scene + 0.02 * dice.normal(3, 32, 64) for _ in range(2)], dice)
    left = (first - second).std(2).median(0).values
    assert left[0, 47:49].mean() > 1.3 * left[0, :32].mean()
    assert left[1:].mean() < 0.3 * left[0, :32].mean()


def test_calming_a_mosaic_lessens_noise_and_keeps_its_colours_apart():
    dice = Dice.seeded(32, 0)
    mosaic = torch.tensor([[0.2, 0.5], [0.5, 0.8]]).repeat(32, 1, 16, 16)
    frames = [mosaic + 0.02 * dice.normal(1, 32, 32) for _ in range(2)]
    left = error(processing.calm_mosaic(frames, dice)[0], mosaic) / error(frames[0], mosaic)
    assert left.min() < 0.8
    assert left.max() == 1


def test_a_pushed_target_keeps_noise_or_loses_detail():
    dice, count = Dice.seeded(200, 0), 200
    clean = (torch.tensor(PHOTO[100:132, 60:92]).permute(2, 0, 1) / 255).expand(count, -1, -1, -1)
    noisy = clean + 0.02 * torch.randn(1, 3, 32, 32, generator=dice.generator)
    steered, push = steering.steer(
        replace(shots.clean(clean, dice), noisy=noisy, clean=clean), dice, pushed=1.0
    )
    told = push.flatten() != 0
    removed = error(noisy, steered.clean)[told][push.flatten()[told].argsort()]
    assert (removed.diff() > -0.01).all()
    assert removed[-1] > 3 * removed[0]
    assert 0.05 < steered.iso.isnan().float().mean() < 0.3


def test_some_clean_pictures_are_pixel_patterns():
    pictures = shots.clean(torch.full((300, 3, 48, 64), 0.5), Dice.seeded(300, 0)).noisy
    patterns = pictures[~filters.flat(pictures)]
    assert 15 < len(patterns) < 45
    assert {len(each.flatten(1).unique(dim=1).T) for each in patterns} == {2}


def test_a_clean_photo_is_never_pushed_up_but_a_flat_colour_is(scenes):
    dice = Dice.seeded(200, 0)
    clean = shots.clean(scenes.views(dice, 32, 0.0), dice)
    _, push = steering.steer(clean, dice, pushed=1.0)
    flat = filters.flat(clean.clean)
    assert push[~flat].min() < push[~flat].max() == 0 < push[flat].max()


@settings(max_examples=8)
@given(st.integers(0, 2**32), st.integers(1, 6))
def test_both_pictures_are_saved_alike(scenes, seed, count):
    dice = Dice.seeded(count, seed)
    ycc = filters.to_ycc(scenes.crops(dice, 32))
    assert error(*coding.save(ycc, ycc, dice)).max() < 0.1
