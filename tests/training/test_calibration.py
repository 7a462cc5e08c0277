import itertools
import threading

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from cpadnet import Camera, DataError, Denoiser
from cpadnet.cli import app
from cpadnet.nn import load_network, load_ranges, save_network
from cpadnet.nn.ranges import input_ranges
from cpadnet.runtime.integers import finest_unit, round_filters
from cpadnet.training.batches import Batch
from cpadnet.training.calibration import calibrate
from cpadnet.training.loop import MODEL_FILE, train
from cpadnet.training.rounding import round_weights

SHOT = Camera(3200, 1 / 60, 4)


def test_calibrating_brings_integers_closer_to_floats(tmp_path):
    pytest.importorskip("cpadnet.runtime.openvino")
    network, generator = load_network("fast"), torch.Generator().manual_seed(0)
    coarse = 0.3 + 0.4 * torch.rand(5, 3, 3, 3, generator=generator)
    clean = torch.nn.functional.interpolate(coarse, 48, mode="bilinear")
    noisy = clean + 0.02 * torch.randn(clean.shape, generator=generator)
    condition = torch.from_numpy(network.spec.encoder.encode(SHOT)).expand(4, -1)
    batches = itertools.repeat(Batch(noisy[:4], clean[:4], condition, torch.zeros(4)))
    unseen, errors = noisy[4].permute(1, 2, 0).numpy(), []
    exact = Denoiser("fast", "openvino", "fp32")(unseen, SHOT)
    for fit in (input_ranges, lambda network: calibrate(network, batches, 40)):
        save_network(network, path := tmp_path / f"{len(errors)}.safetensors", ranges=fit(network))
        errors.append(np.std(Denoiser(path, "openvino")(unseen, SHOT) - exact))
    assert 0 < errors[1] < 0.8 * errors[0]


@pytest.mark.parametrize("channels", [3, 4, 7])
@pytest.mark.parametrize("seed", range(4))
def test_rounded_weights_are_whole_for_the_runtime_and_err_less_than_its_own(channels, seed):
    torch.manual_seed(seed)
    weights = torch.randn(12, channels, 3, 3)
    patches = torch.randn(500, 3) @ (40 * torch.randn(3, 9 * channels)) + torch.randn(500, 9 * channels)
    rounded = round_weights(weights, (patches.T @ patches).double())
    stored = rounded.half().float().numpy()
    assert np.abs(round_filters(stored / finest_unit(stored)) * finest_unit(stored) - stored).max() < 0.005
    unit = finest_unit(weights.numpy())
    plain = torch.from_numpy(round_filters(weights.numpy() / unit) * unit)
    ours, theirs = ((patches @ (each - weights).flatten(1).T).std() for each in (rounded, plain))
    assert ours < theirs / 1.5


def test_a_run_stopped_while_calibrating_resumes(tiny_recipe, tmp_path):
    recipe, stop, model = tiny_recipe(calibration_steps=3), threading.Event(), tmp_path / MODEL_FILE
    status = train(
        recipe, tmp_path, device="cpu", stop=stop, report=lambda s: s.stage == "Calibrating" and stop.set()
    )
    assert (status.progress < 1, load_ranges(model)) == (True, {})
    trained = load_network(model)

    assert train(recipe, tmp_path, device="cpu", resume=True).progress == 1
    torch.testing.assert_close(load_network(model).state_dict(), trained.state_dict(), rtol=0, atol=0.05)
    assert load_ranges(model).keys() == input_ranges(trained).keys()
    assert load_ranges(model) != input_ranges(trained)


def test_other_architectures_are_refused_before_training(tiny_recipe, tmp_path):
    with pytest.raises(DataError, match="calibration_steps must be 0"):
        train(tiny_recipe(start="cpadnet", calibration_steps=1), tmp_path / "run", device="cpu")
    assert not (tmp_path / "run").exists()


def test_an_export_keeps_the_fitted_ranges(tmp_path):
    pixels = np.random.default_rng(0).uniform(0.4, 0.6, (48, 48, 3)).astype(np.float32)
    assert CliRunner().invoke(app, ["export", "fast", "-o", str(tmp_path / "fast.onnx")]).exit_code == 0
    exported, shipped = (Denoiser(model, "cpu")(pixels, SHOT) for model in (tmp_path / "fast.onnx", "fast"))
    assert np.abs(exported - shipped).max() < 1e-5
