"""Networks as ONNX models. `python -m cpadnet.training.export` rebuilds the shipped graphs."""

import json
import logging
import warnings
from pathlib import Path

import onnx
import onnx_ir
import torch
from onnxscript import optimizer
from torch import Tensor, nn

from cpadnet import files
from cpadnet.models import SHIPPED, locate
from cpadnet.models.spec import Ranges
from cpadnet.nn import Network, load_network
from cpadnet.nn.ranges import input_ranges
from cpadnet.nn.unet import UNet
from cpadnet.training.onnx_layers import TRANSLATIONS, respelt


class _Exported(nn.Module):
    """The residual lets a caller do the sum in full precision."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(
        self,
        image: Tensor,
        condition: Tensor | None = None,
        given: Tensor | None = None,
        use_given: Tensor | None = None,
    ) -> dict[str, Tensor]:
        network, pooled = self.network, {}
        vector = network.embedding(condition) if network.embedding else None
        if isinstance(network, UNet):
            residual, pooled["statistics"] = network.pooled(image, vector, given, use_given)
        else:
            residual = network.residual(image, vector)
        return {"denoised": image + residual, "residual": residual, **pooled}


def export_network(
    network: Network, path: Path, *, weights: bool = True, ranges: Ranges | None = None
) -> None:
    """Write a model for pictures of any size. Without `weights` it names its tensors and holds none."""
    model = _trace(network)
    tensors = _simplify(model)
    if weights:
        for value, tensor in tensors:
            value.const_value = tensor
            model.graph.register_initializer(value)
        ranges = ranges or input_ranges(network)
        model.metadata_props.update(network.spec.to_metadata(), ranges=json.dumps(ranges))
    proto: onnx.ModelProto = onnx_ir.to_proto(model)
    files.write_bytes(path, proto.SerializeToString())


def _trace(network: Network) -> onnx_ir.Model:
    spec = network.spec
    rows, columns = (spec.multiple * torch.export.Dim(name) for name in ("rows", "columns"))
    inputs = {"image": torch.zeros(1, 3, 3 * spec.multiple, 5 * spec.multiple)}
    if spec.encoder:
        inputs["condition"] = torch.zeros(1, spec.encoder.size)
    exported = _Exported(respelt(network)).eval()
    outputs = exported(**inputs)
    if "statistics" in outputs:
        inputs |= {"given": outputs["statistics"].detach(), "use_given": torch.zeros(1)}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # It lists the operators of absent libraries.
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            exported,
            kwargs=inputs,
            output_names=list(outputs),
            dynamic_shapes=dict.fromkeys(inputs) | {"image": {2: rows, 3: columns}},
            custom_translation_table=TRANSLATIONS,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    return program.model


def _simplify(model: onnx_ir.Model) -> list[tuple[onnx_ir.Value, onnx_ir.TensorProtocol | None]]:
    """Fold constants and take the weights out, so that the graph holds for any values of theirs."""
    graph = model.graph
    weights = {name: value for name, value in graph.initializers.items() if name.startswith("network.")}
    tensors = [(value, value.const_value) for value in weights.values()]
    for name, value in weights.items():
        graph.initializers.pop(name)
        value.name, value.const_value = name.removeprefix("network."), None
        graph.inputs.append(value)
    optimizer.optimize(model)
    del graph.inputs[-len(weights) :]
    for node in graph:
        node.metadata_props.clear()  # Stack traces, with the paths of this machine.
        for value in node.outputs:
            value.metadata_props.clear()
    graph.metadata_props.clear()
    return tensors


if __name__ == "__main__":
    for name in SHIPPED:
        export_network(load_network(name), locate(name).with_suffix(".onnx"), weights=False)
