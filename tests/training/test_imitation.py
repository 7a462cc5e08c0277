from pathlib import Path

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from cpadnet import DataError, ModelError
from cpadnet.nn import load_network
from cpadnet.training.loop import MODEL_FILE, train
from cpadnet.training.simulator import Dice, Imitation, shots

STORED = Path(__file__).with_name("format1")
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def denoising():
    """A camera whose noise reduction is the default model."""
    return Imitation(load_network("fast"), 1e-3)


def test_a_camera_in_format_1_gives_the_result_it_gave():
    camera, image = (
        Imitation.load(STORED / "camera.safetensors", CPU),
        torch.linspace(0, 1, 48).view(1, 3, 4, 4),
    )
    assert camera.shot == 1e-3
    assert (camera(image) - image)[0, 0, 1].tolist() == pytest.approx(
        [0.0176, 0.0091, 0.0203, 0.0081], abs=1e-4
    )


def test_a_camera_and_a_model_are_not_taken_for_each_other():
    with pytest.raises(DataError, match=r"model\.safetensors: a model, not a camera"):
        Imitation.load(STORED / MODEL_FILE, CPU)
    with pytest.raises(ModelError, match=r"camera\.safetensors: a camera for --cameras, not a model"):
        load_network(STORED / "camera.safetensors")


@settings(max_examples=6)
@given(st.integers(0, 2**32), st.integers(1, 4))
def test_learned_shots_are_in_range_and_follow_the_seed(denoising, seed, count):
    scene = torch.linspace(0, 1, 32).expand(count, 3, 16, 32)
    first, second = (shots.learned(scene, Dice.seeded(count, seed), [denoising] * 2) for _ in range(2))
    assert torch.equal(first.noisy, second.noisy)
    for pictures in (first.noisy, first.clean):
        assert pictures.shape == scene.shape
        assert 0 <= pictures.min() <= pictures.max() <= 1


def test_each_camera_processes_a_share_of_the_shots(denoising):
    idle = Imitation(load_network("fast"), 1e-3)
    for weight in idle.network.head.parameters():
        torch.nn.init.zeros_(weight)

    def noise(*cameras):
        taken = shots.learned(torch.full((24, 3, 32, 32), 0.4), Dice.seeded(24, 0), cameras)
        return (taken.noisy - taken.clean).std((1, 2, 3)).mean()

    assert 1.2 * noise(denoising) < noise(denoising, idle) < noise(idle) / 1.2


def test_a_run_trains_and_validates_on_learned_cameras(denoising, tiny_recipe, tmp_path):
    denoising.save(tmp_path / "cameras/one.safetensors")
    recipe = tiny_recipe({"cameras": str(tmp_path / "cameras"), "mix": {"learned": 1}}, steps=2)
    assert train(recipe, tmp_path / "run", device="cpu").scores["learned"] > 20
