"""Blocks that do the same sums in fewer trips to a GPU's memory, for one picture under fp16 autocast."""

import copy
from functools import lru_cache

import torch
from torch import Tensor, nn

from cpadnet.nn.fast import FastBlock
from cpadnet.nn.modulation import Affine, modulate
from cpadnet.nn.naf import NafBlock
from cpadnet.nn.network import Block, Network
from cpadnet.nn.pooling import Pool, own

RECENT_VECTORS = 8
_KERNEL_WIDTHS = (32, 64, 128, 256)


class FusedBlock(nn.Module):
    """Folds the modulation into the `layers` that it follows, once for each vector.

    Launching so many small operations for every tile would take as long as running the tile.
    """

    def __init__(self, block: Block, *layers: nn.Conv2d | nn.LayerNorm) -> None:
        super().__init__()
        self.block = block

        @lru_cache(RECENT_VECTORS)  # a tensor's hash is its identity
        def folded(vector: Tensor | None) -> list[tuple[Tensor, Tensor]]:
            return [_fold(*each) for each in zip(layers, block.affines(vector), strict=True)]

        self.folded = folded


class FusedFastBlock(FusedBlock):
    """cuDNN adds the first convolution's bias and ReLU as it goes."""

    block: FastBlock

    def __init__(self, block: FastBlock) -> None:
        super().__init__(block, block.first)

    def forward(self, features: Tensor, vector: Tensor | None) -> Tensor:
        ((weight, bias),) = self.folded(vector)
        hidden = torch.cudnn_convolution_relu(features, weight, bias, (1, 1), (1, 1), (1, 1), 1)
        return self.block.second(hidden).add_(features)


class FusedNafBlock(FusedBlock):
    """Five Triton kernels."""

    block: NafBlock

    def __init__(self, block: NafBlock) -> None:
        super().__init__(block, block.mix_norm, block.feed_norm)
        weight, bias = _fold(block.depthwise, None)
        self.taps, self.bias = weight.flatten(1).T.contiguous(), bias.clone()  # these stay in fp32

    def forward(self, features: Tensor, vector: Tensor | None, pool: Pool = own) -> Tensor:
        from cpadnet.nn.kernels import depthwise_gate, pointwise

        block, eps = self.block, self.block.mix_norm.eps
        features = features.contiguous(memory_format=torch.channels_last)
        mix_norm, feed_norm = self.folded(vector)
        wide = pointwise(features, block.mix_in, *mix_norm, norm_eps=eps)
        mixed, means = depthwise_gate(wide, self.taps, self.bias)
        attention = block.attention(pool(means))
        features = pointwise(mixed, block.mix_out, attention, gain=block.mix_gain, onto=features)
        fed = pointwise(features, block.feed_in, *feed_norm, norm_eps=eps, gate=True)
        return pointwise(fed, block.feed_out, gain=block.feed_gain, onto=features)


def _fold(layer: nn.Conv2d | nn.LayerNorm, affine: Affine) -> tuple[Tensor, Tensor]:
    """A layer's weight and bias, with the modulation that follows it."""
    assert layer.bias is not None
    if affine is None:
        return layer.weight, layer.bias
    scale = affine[1].view(-1, *[1] * (layer.weight.ndim - 1))
    bias = modulate(layer.bias[:, None, None], affine)
    return torch.addcmul(layer.weight, layer.weight, scale), bias.flatten()


def fuse(network: Network) -> Network:
    """A copy of a network on a GPU, in fp16 and with fused blocks where it can have them."""
    fused = copy.deepcopy(network)
    for stage in list(fused.modules()):
        for name, block in stage.named_children():
            if isinstance(block, FastBlock):
                setattr(stage, name, FusedFastBlock(block))
            elif isinstance(block, NafBlock) and block.mix_in.in_channels in _KERNEL_WIDTHS:
                setattr(stage, name, FusedNafBlock(block))
    return fused.half()
