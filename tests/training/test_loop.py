import threading

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from typer.testing import CliRunner

from cpadnet import DataError, ModelError, OutputError
from cpadnet.cli import app
from cpadnet.nn import load_network
from cpadnet.training.loop import MODEL_FILE, train
from cpadnet.training.sources import hold_out

PAIRS_ONLY = {"mix": {"raw": 0, "camera": 0, "grain": 0, "clean": 0}, "graft": 0, "pushed": 0}


def weights(folder):
    return load_network(folder / MODEL_FILE).state_dict()


@pytest.mark.parametrize("name", ["muon", "natural"])
def test_a_stopped_run_resumes_exactly(tiny_recipe, tmp_path, name):
    recipe, stop = tiny_recipe(steps=10, optimiser={"name": name}), threading.Event()
    train(recipe, tmp_path / "whole", device="cpu")
    stopped = train(
        recipe, tmp_path / "cut", device="cpu", stop=stop, report=lambda s: s.step == 4 and stop.set()
    )
    assert (stopped.step, stopped.progress < 1) == (5, True)
    assert not torch.equal(
        weights(tmp_path / "cut")["stem.weight"], weights(tmp_path / "whole")["stem.weight"]
    )

    assert train(recipe, tmp_path / "cut", device="cpu", resume=True).step == 10
    torch.testing.assert_close(weights(tmp_path / "cut"), weights(tmp_path / "whole"), rtol=0, atol=0)


def test_training_learns_and_logs(tiny_recipe, tmp_path):
    recipe = tiny_recipe(PAIRS_ONLY, steps=120, optimiser={"rate": 1e-2})
    status = train(recipe, tmp_path, device="cpu")
    assert status.scores["pairs"] > 29  # the noisy pictures score 26.5
    tags = EventAccumulator(str(tmp_path)).Reload().Tags()
    assert {"train/loss", "psnr/pairs"} <= set(tags["scalars"])
    assert tags["images"] == ["pairs"]
    assert len(load_network(tmp_path / MODEL_FILE).spec.trained_on) == 2


def test_a_run_by_the_clock_ends(tiny_recipe, tmp_path):
    status = train(tiny_recipe(PAIRS_ONLY, steps=None, minutes=0.002), tmp_path, device="cpu")
    assert (status.progress, status.step > 1) == (1, True)


def test_a_teacher_changes_what_is_learned(tiny_recipe, tmp_path):
    train(tiny_recipe(PAIRS_ONLY), tmp_path / "teacher", device="cpu")
    train(
        tiny_recipe(PAIRS_ONLY, teacher=str(tmp_path / "teacher" / MODEL_FILE)),
        tmp_path / "student",
        device="cpu",
    )
    assert not torch.equal(*(weights(tmp_path / name)["head.weight"] for name in ("teacher", "student")))


def test_a_run_is_not_overwritten_or_resumed_with_another_recipe(tiny_recipe, tmp_path):
    train(tiny_recipe(PAIRS_ONLY, steps=1), tmp_path, device="cpu")
    with pytest.raises(OutputError, match="--resume"):
        train(tiny_recipe(PAIRS_ONLY), tmp_path, device="cpu")
    with pytest.raises(DataError, match="another seed"):
        train(tiny_recipe(PAIRS_ONLY, seed=1), tmp_path, device="cpu", resume=True)


def test_a_diverged_run_saves_nothing(tiny_recipe, tmp_path):
    with pytest.raises(ModelError, match="diverged"):
        train(tiny_recipe(PAIRS_ONLY, optimiser={"rate": 1e12}), tmp_path, device="cpu")
    assert not (tmp_path / MODEL_FILE).exists()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"patch": 64}, r"0\.png: smaller"),
        ({"photos": "nowhere"}, "nowhere: not a folder"),
        ({"pairs": None}, "--data"),
        ({"mix": {"learned": 1}}, "--cameras"),
        ({"mix": {"learned": 1}, "cameras": "nowhere"}, "nowhere: not a folder with cameras"),
    ],
)
def test_faults_in_the_data_are_named_before_training(tiny_recipe, tmp_path, data, message):
    with pytest.raises(DataError, match=message):
        train(tiny_recipe(data), tmp_path / "run", device="cpu")
    assert not (tmp_path / "run").exists()


def test_validation_takes_whole_scenes_where_it_can():
    scenes = list("aabbccddee")
    held = hold_out(scenes, 0.4)
    assert (len(held), len({scenes[index] for index in held})) == (4, 2)
    assert len(hold_out(["only"] * 10, 0.2)) == 2
    assert hold_out(scenes, 0) == hold_out(["one"], 0.5) == set()


def test_the_command_trains(tiny_data, tmp_path):
    arguments = [
        "train",
        "finetune",
        "--data",
        tiny_data,
        "--steps",
        2,
        "--set",
        "data.patch=32",
        "-o",
        tmp_path,
    ]
    result = CliRunner().invoke(app, [str(each) for each in arguments])
    assert "trained to step 2" in result.output
    assert load_network(tmp_path / MODEL_FILE).spec.architecture == "fast"


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("teacher=no such.safetensors", "no such.safetensors"),
        ('teacher="no such.safetensors"', "no such.safetensors"),
        ("precision = half", "precision"),
        ("data.batch=8x", "data.batch"),
        ("data.batch", "KEY=VALUE"),
    ],
)
def test_a_change_reaches_the_recipe_quoted_or_not(tiny_data, tmp_path, change, said):
    arguments = ["train", "finetune", "--data", tiny_data, "-o", tmp_path, "--set", change]
    result = CliRunner().invoke(app, [str(each) for each in arguments])
    assert result.exit_code and said in f"{result.output} {result.exception}"


def test_a_change_of_the_wrong_shape_is_named():
    result = CliRunner().invoke(app, ["train", "finetune", "--set", "data=3"])
    assert result.exit_code and "data must be" in f"{result.output} {result.exception}"
