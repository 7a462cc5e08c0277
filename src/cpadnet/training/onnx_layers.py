"""The same arithmetic as the networks' own layers, spelt so that OpenVINO runs it well.

OpenVINO keeps pictures channels-last. Where sizes vary it cannot see through a transpose or a reshape,
and copies the whole picture for each.
"""

from copy import deepcopy
from typing import Any

import numpy as np
import onnx_ir
import torch
from onnxscript import opset18

from cpadnet.nn import Network
from cpadnet.nn.naf import NafBlock
from cpadnet.training.onnx_naf import reflect_stage

op: Any = opset18  # Its annotations do not describe the values that an export passes.


def respelt(network: Network) -> Network:
    network = deepcopy(network)
    for module in network.modules():
        reflect_stage([block for block in module.children() if isinstance(block, NafBlock)])
    return network


def _modulate(shift: Any, features: Any, scale: Any) -> Any:
    """Negating the shift by a convolution makes it channels-last, and the whole is then one pass."""
    channels = shift.shape[1]
    minus = op.Constant(value=onnx_ir.tensor(np.full((channels, 1, 1, 1), -1, np.float32)))
    return op.Sub(op.Mul(features, scale), op.Conv(shift, minus, group=channels))


def _pixel_unshuffle(features: Any, factor: int) -> Any:
    """A strided convolution, each of whose filters picks one value."""
    channels = features.shape[1]
    outputs = channels * factor**2
    identity = op.EyeLike(op.ConstantOfShape(op.Constant(value_ints=[outputs, outputs])))
    filters = op.Reshape(identity, op.Constant(value_ints=[outputs, channels, factor, factor]))
    return op.Conv(features, filters, strides=[factor, factor])


TRANSLATIONS: dict[Any, Any] = {
    torch.ops.aten.addcmul.default: _modulate,
    torch.ops.aten.pixel_unshuffle.default: _pixel_unshuffle,
}
