from pathlib import Path

import numpy as np
import onnx
import pytest
from typer.testing import CliRunner

from cpadnet import Camera, Denoiser, ModelError, OutputError, SettingError, runtime
from cpadnet.cli import app
from cpadnet.models import SHIPPED, ModelSpec, locate
from cpadnet.nn import save_network
from cpadnet.vector import Encoder

SHOT = Camera(iso=3200, exposure_s=1 / 60, f_number=2.8)


@pytest.mark.parametrize(
    "spec",
    [
        ModelSpec("naf", (4, 8), (1, 1)),
        ModelSpec("restormer", (4, 8), (1, 1), heads=(1, 2), encoder=Encoder(), trained_on=("mine",)),
    ],
    ids=["unconditioned", "conditioned"],
)
def test_an_exported_model_stands_alone_and_matches_pytorch(spec, random_network, picture, tmp_path):
    source, output = tmp_path / "mine.safetensors", tmp_path / "mine.onnx"
    save_network(random_network(spec), source)
    pixels = picture(150, 70, np.float32)
    expected = {tile: Denoiser(source, "cpu", "fp32", tile=tile)(pixels, SHOT) for tile in (0, 128)}
    assert CliRunner().invoke(app, ["export", str(source), "-o", str(output)]).exit_code == 0
    source.unlink()
    onnx.checker.check_model(output)
    assert b".py" not in output.read_bytes()
    for library in filter(runtime.find_spec, ["openvino", "onnxruntime"]):
        for tile, result in expected.items():
            denoiser = Denoiser(output, library, "fp32", tile=tile)
            assert denoiser.spec == spec
            assert np.abs(denoiser(pixels, SHOT) - result).max() < 1e-4, library
    with pytest.raises(SettingError, match="stop at 1"):
        denoiser(pixels, SHOT, strength=1.1)
    assert isinstance(CliRunner().invoke(app, ["export", "fast", "-o", str(output)]).exception, OutputError)


def test_other_onnx_files_are_refused(tmp_path):
    (tmp_path / "junk.onnx").write_bytes(b"junk")
    value = onnx.helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1])
    graph = onnx.helper.make_graph([], "foreign", [value], [value])
    opsets = [onnx.helper.make_opsetid("", 18)]
    onnx.save(onnx.helper.make_model(graph, opset_imports=opsets, ir_version=10), tmp_path / "foreign.onnx")
    for name, cause in (("junk.onnx", "damaged"), ("foreign.onnx", "cpadnet export")):
        with pytest.raises(ModelError, match=f"{name}.*{cause}"):
            Denoiser(tmp_path / name)


@pytest.mark.parametrize("model", SHIPPED)
def test_a_shipped_graph_holds_no_weights_and_no_paths(model):
    data = locate(model).with_suffix(".onnx").read_bytes()
    assert len(data) < 1_000_000
    assert b".py" not in data


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-5), ("auto", 5e-3)])
def test_a_model_exported_in_format_1_still_opens(precision, tolerance):
    denoiser = Denoiser(Path(__file__).with_name("exported-1.onnx"), precision=precision)
    result = denoiser(np.linspace(0, 1, 48, dtype=np.float32).reshape(4, 4, 3), SHOT)
    assert np.allclose(result[1, 2], [0.16307, 0.22823, 0.58969], atol=tolerance)
