import json
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from safetensors.numpy import load_file, save_file

from cpadnet import Camera, Denoiser, ModelError, runtime
from cpadnet.datasets import open_pairs
from cpadnet.evaluation.metrics import psnr
from cpadnet.models import SHIPPED, locate, read_spec
from cpadnet.models.spec import read_metadata
from cpadnet.nn import load_network, save_network
from cpadnet.nn.ranges import input_ranges
from cpadnet.runtime.cpu import CpuRunner
from cpadnet.runtime.integers import quantise, round_filters

SHOT = Camera(iso=3200, exposure_s=1 / 60, f_number=2.8, name="GP")
LIBRARIES = ["openvino", "onnxruntime"]


@pytest.mark.parametrize("model", SHIPPED)
def test_the_shipped_graphs_match_pytorch(model, random_network, by_pytorch, picture, tmp_path):
    """If this fails after a change to a network, run `python -m cpadnet.training.export`."""
    network, pixels = random_network(read_spec(locate(model))), picture(32, 48, np.float32)
    save_network(network, tmp_path / "random.safetensors")
    expected = by_pytorch(network, pixels, SHOT)
    assert np.abs(expected - by_pytorch(network, pixels, Camera())).max() > 1e-4
    for library in filter(runtime.find_spec, LIBRARIES):
        result = Denoiser(tmp_path / "random.safetensors", library, "fp32")(pixels, SHOT)
        assert np.abs(result - expected).max() < 2e-5, library


def test_one_range_for_all_channels_serves_as_well(random_network, picture, tmp_path):
    """As in stored checkpoints of format 1."""
    pytest.importorskip("cpadnet.runtime.openvino")
    network, pixels, path = random_network(), picture(dtype=np.float32), tmp_path / "ranged.safetensors"
    ranges = {name: [min(low), max(high)] for name, (low, high) in input_ranges(network).items()}
    save_network(network, path)
    floats = Denoiser(path, "openvino")(pixels, SHOT)
    save_file(load_file(path), path, read_metadata(path) | {"ranges": json.dumps(ranges)})
    assert (
        0
        < np.abs(Denoiser(path, "openvino")(pixels, SHOT) - floats).max()
        < np.abs(floats - pixels).max() / 20
    )


@given(arrays(np.float32, (2, 3, 3, 3), elements=st.floats(-126, 126, width=32)))
def test_a_rounded_filter_keeps_its_sum(filters):
    error = round_filters(filters) - filters
    assert np.abs(error).max() <= 1
    assert np.abs(error.sum((2, 3))).max() < 0.501


@pytest.mark.parametrize("least", [0, -1])
@pytest.mark.parametrize("channels", [7, 32])
def test_integers_do_not_overflow_at_the_top_of_their_range(least, channels):
    """Only a processor without VNNI can fail this."""
    openvino = pytest.importorskip("cpadnet.runtime.openvino").openvino
    op, image = openvino.opset13, np.ones((1, channels, 16, 16), np.float32)
    filters = np.random.default_rng(0).uniform(-0.5, 1, (32, channels, 3, 3)).astype(np.float32)
    given = op.parameter(image.shape, np.float32)
    sums = op.convolution(op.relu(given), op.constant(filters, name="w"), [1, 1], [0, 0], [0, 0], [1, 1])
    graph = openvino.Model([sums], [given])
    quantise(op, graph, {"w": [least, 1]})
    result = openvino.Core().compile_model(graph, "CPU")(image)[0]
    assert result[0, :, 5, 5] == pytest.approx(filters.sum((1, 2, 3)), rel=0.01)


def test_short_arithmetic_is_close_to_fp32(picture):
    """One small picture varies more than a data set's mean, which benchmarks/fidelity.py measures."""
    noisy, clean = picture(256, 256, np.float32), picture(256, 256, np.float32, noise=0)
    errors = [np.mean((Denoiser("fast", "cpu", p)(noisy, SHOT) - clean) ** 2) for p in ("auto", "fp32")]
    assert abs(10 * np.log10(errors[0] / errors[1])) < 0.2


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_runtime_starts_without_telemetry_pytorch_or_files(library, tmp_path):
    if not runtime.find_spec(library):
        pytest.skip(f"needs {library}")
    script = f"""
import os, sys, numpy
switch = {{"openvino": "OPENVINO_TELEMETRY_OPTOUT", "onnxruntime": "ORT_DISABLE_TELEMETRY"}}["{library}"]
seen = []
class Witness:
    def find_spec(self, name, *_):
        if name.startswith("{library}."):
            seen.append(os.environ.get(switch))
sys.meta_path.insert(0, Witness())
sys.addaudithook(lambda event, _: event.startswith("socket.") and seen.append(event))
from cpadnet import Denoiser
denoiser = Denoiser(device="{library}")
assert "{library}" not in sys.modules
denoiser(numpy.zeros((8, 8, 3), "uint8"))
assert set(seen) == {{"1"}}, seen
assert not {{"torch", "onnx", "pyvips", "openvino_telemetry"}} & set(sys.modules)
"""
    home = {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path), "TMPDIR": str(tmp_path)}
    inherited = {k: v for k, v in os.environ.items() if "TELEMETRY" not in k and not k.startswith("XDG_")}
    subprocess.run([sys.executable, "-c", script], env=inherited | home, cwd=tmp_path, check=True)
    assert not list(tmp_path.iterdir())


def test_openvinos_converter_is_still_there_for_other_code():
    pytest.importorskip("cpadnet.runtime.openvino")
    from openvino import convert_model

    assert callable(convert_model)


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_used_denoiser_works_in_a_forked_process():
    script = """
import multiprocessing, numpy, cpadnet
denoiser = cpadnet.Denoiser(device="cpu")
def work():
    return denoiser(numpy.full((8, 8, 3), 99, "uint8")).tolist()
expected = work()
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(work).get(30) == expected
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_threads_caps_the_workers():
    assert Denoiser(device="cpu", threads=1).prepare(np.zeros((1, 1, 3), np.uint8)).workers == 1


def test_a_checkpoint_of_another_shape_runs_on_pytorch(
    random_network, by_pytorch, picture, tmp_path, monkeypatch
):
    path, network = tmp_path / "narrow.safetensors", random_network(widths=(4, 8), blocks=(1, 1))
    save_network(network, path)
    pixels = picture(dtype=np.float32)
    assert np.allclose(
        Denoiser(path, "cpu", "fp32")(pixels, SHOT), by_pytorch(network, pixels, SHOT), atol=1e-5
    )
    with pytest.raises(ModelError, match="cpadnet export"):
        Denoiser(path, "onnxruntime")
    monkeypatch.setattr(runtime, "find_spec", lambda name: name in LIBRARIES or None)
    with pytest.raises(ModelError, match=r"narrow.*train extra"):
        Denoiser(path)
    assert isinstance(runtime.open_runner(locate("fast"), "auto", "auto", None), CpuRunner)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("fault", ["missing", "nan"])
def test_damaged_weights_are_named(checkpoint, picture, tmp_path, library, fault, capfd):
    if not runtime.find_spec(library):
        pytest.skip(f"needs {library}")
    tensors = load_file(checkpoint)
    bias = tensors.pop("head.bias")
    if fault == "nan":
        tensors["head.bias"] = bias * np.nan
    save_file(tensors, tmp_path / "bad.safetensors", read_metadata(checkpoint))
    with pytest.raises(ModelError, match=r"bad\.safetensors.*damaged$"):
        Denoiser(tmp_path / "bad.safetensors", library)(picture())
    assert not capfd.readouterr().err


def test_the_default_model_carries_its_ranges_for_integers():
    """They are written with the weights. Without them it is a third slower."""
    ranges = json.loads(read_metadata(locate("fast"))["ranges"])
    assert ranges.keys() == input_ranges(load_network("fast")).keys() != set()


def test_integers_are_used_and_close_to_floats(random_network, picture, tmp_path):
    pytest.importorskip("cpadnet.runtime.openvino")
    network, pixels = random_network(), picture(dtype=np.float32)
    plain, ranged = tmp_path / "plain.safetensors", tmp_path / "ranged.safetensors"
    save_network(network, plain)
    save_file(load_file(plain), ranged, read_metadata(plain) | {"ranges": json.dumps(input_ranges(network))})
    floats, integers = (Denoiser(path, "openvino")(pixels, SHOT) for path in (plain, ranged))
    assert 0 < np.abs(integers - floats).max() < np.abs(floats - pixels).max() / 20
    exact = [Denoiser(path, "openvino", "fp32")(pixels, SHOT) for path in (plain, ranged)]
    assert np.array_equal(*exact)


def test_short_arithmetic_costs_under_three_hundredths_of_a_decibel(shared_data):
    pairs, denoisers = (
        open_pairs(shared_data / "sidd-train"),
        [Denoiser("fast", "cpu", p) for p in ("auto", "fp32")],
    )
    cases = [(*pairs.read(index), pairs.pairs[index].camera) for index in range(0, len(pairs), 6)]
    quick, exact = (
        np.mean([psnr(each(noisy, shot), clean) for noisy, clean, shot in cases]) for each in denoisers
    )
    assert exact - quick < 0.03
