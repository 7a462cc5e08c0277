"""The same arithmetic as the networks' own layers, spelt so that OpenVINO runs it well.

OpenVINO keeps pictures channels-last. Where sizes vary it cannot see through a transpose or a reshape,
and copies the whole picture for each. As PyTorch would export it, CPADNet spends most of its time so.
"""

from copy import deepcopy
from typing import Any

import numpy as np
import onnx_ir
import torch
from onnxscript import opset18
from torch import Tensor, nn

from cpadnet.nn import Network
from cpadnet.nn.naf import ChannelNorm, NafBlock

op: Any = opset18  # Its annotations do not describe the values that an export passes.


class _UnpermutedNorm(ChannelNorm):
    def forward(self, features: Tensor) -> Tensor:
        centred = features - features.mean(1, keepdim=True)
        length = torch.linalg.vector_norm(centred, dim=1, keepdim=True)  # in one pass
        normal = centred * (length.square() / features.shape[1] + self.eps).rsqrt()
        return normal * self.weight[:, None, None] + self.bias[:, None, None]


class _UnsplitBlock(NafBlock):
    def gated(self, features: Tensor, *layers: nn.Conv2d) -> Tensor:
        """Splitting the weights is free, while splitting their output copies it."""
        halves = [features, features]
        for layer in layers:
            assert layer.bias is not None
            halves = [
                nn.functional.conv2d(
                    half, weight, bias, padding=layer.padding, groups=max(layer.groups // 2, 1)
                )
                for half, weight, bias in zip(halves, layer.weight.chunk(2), layer.bias.chunk(2), strict=True)
            ]
        return halves[0] * halves[1]


def respelt(network: Network) -> Network:
    network = deepcopy(network)
    for module in network.modules():
        for plain, quick in ((ChannelNorm, _UnpermutedNorm), (NafBlock, _UnsplitBlock)):
            if isinstance(module, plain):
                module.__class__ = quick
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
