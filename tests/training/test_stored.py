import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

from cpadnet import Camera, ModelError
from cpadnet.models.spec import read_metadata
from cpadnet.nn import load_network
from cpadnet.training.loop import MODEL_FILE, train
from cpadnet.training.recipe import load_recipe

STORED = Path(__file__).with_name("format1")


def test_a_checkpoint_in_format_1_gives_the_result_it_gave():
    network, image = load_network(STORED / MODEL_FILE), torch.linspace(0, 1, 48).view(1, 3, 4, 4)
    condition = network.spec.encoder.encode(Camera(800, 0.01, name="S6"), push=2)
    change = network(image, torch.from_numpy(condition)[None]) - image
    assert change[0, 0, 1].tolist() == pytest.approx([0.0177, 0.0091, 0.0204, 0.0081], abs=1e-4)


def test_a_run_in_format_1_resumes(tiny_data, tmp_path):
    recipe = load_recipe(STORED / "recipe.toml", {"steps": 5, "data": {"pairs": str(tiny_data)}})
    steps = []
    train(
        recipe, shutil.copytree(STORED, tmp_path / "run"), resume=True, report=lambda s: steps.append(s.step)
    )
    assert [step for step in steps if step] == [4, 5]


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    metadata = read_metadata(STORED / MODEL_FILE) | {"format": "2"}
    save_file(load_file(STORED / MODEL_FILE), tmp_path / MODEL_FILE, metadata)
    with pytest.raises(ModelError, match="newer format; upgrade"):
        load_network(tmp_path / MODEL_FILE)
