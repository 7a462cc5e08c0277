"""A stage of NAF blocks, with the same results from fewer passes over the picture, which bound its speed.

Within the stage, features are reflected so that channel 0 holds their mean, and that channel is shrunk until
it adds nothing to their length. Layer norm is then a division by that length, for which OpenVINO has one
kernel. Whatever else scales or shifts a channel goes into the weights of the next convolution.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d

from cpadnet.nn.modulation import Affine
from cpadnet.nn.naf import ChannelNorm, NafBlock
from cpadnet.nn.pooling import Pool, own

_SHRINK = 2.0**-10  # Results err by about its square. A smaller one would underflow in fp16.


class _Basis:
    """The reflection that swaps the first axis with the diagonal (Householder's), then the shrinking."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.first = torch.eye(size, 1)  # This and the others are columns.
        self.normal = (self.first - size**-0.5) / (1 - size**-0.5) ** 0.5  # of squared length 2
        self.shrink = _SHRINK**self.first

    def reflect(self, columns: Tensor) -> Tensor:
        return columns - self.normal * (self.normal.T @ columns)

    def enter(self, features: Tensor) -> Tensor:
        return _pointwise(features, self.reflect(torch.eye(self.size)) * self.shrink)

    def leave(self, features: Tensor) -> Tensor:
        return _pointwise(features, self.reflect(torch.eye(self.size) / self.shrink))

    def read(self, features: Tensor, norm: ChannelNorm, affine: Affine, layer: nn.Conv2d) -> list[Tensor]:
        """The halves of `layer`'s output on normalised, modulated features. Splitting one copies it."""
        assert layer.bias is not None
        unit = features / (features.square().sum(1, keepdim=True) + self.size * norm.eps).sqrt()
        # Channel 0 is drowned in a constant and carries the bias: one that varies takes a pass of its own.
        # The sum joins the norm's kernel only if no other layer shares its constant, hence the zero.
        unit = unit + (self.first.T / _SHRINK + 0 * norm.bias).view(1, -1, 1, 1)
        gain, offset = norm.weight[:, None] * self.size**0.5, norm.bias[:, None]
        if affine:
            shift, scale = affine[0].view(-1, 1), 1 + affine[1].view(-1, 1)
            gain, offset = gain * scale, offset * scale + shift
        weight, bias, rest = layer.weight.flatten(1), layer.bias[:, None], 1 - self.first
        # `reflect` along the rows, with the bias as column 0, in the fewest steps on the whole matrix.
        columns = torch.cat([weight @ (gain * self.normal), weight @ offset + bias], 1)
        rows = torch.cat([-self.normal * rest, _SHRINK * self.first], 1).T
        return [_pointwise(unit, half) for half in (weight * (gain * rest).T + columns @ rows).chunk(2)]

    def write(self, features: Tensor, layer: nn.Conv2d, gain: Tensor, attention: Tensor | None) -> Tensor:
        """`gain * layer(attention * features)`, in this basis."""
        assert layer.bias is not None
        both = torch.cat([layer.weight.flatten(1), layer.bias[:, None]], 1) * gain.view(-1, 1)
        both = self.reflect(both) * self.shrink
        weight = both[:, :-1] if attention is None else both[:, :-1] * attention.flatten(1)
        return _pointwise(features, weight, both[:, -1])


class _ReflectedBlock(NafBlock):
    """For one picture at a time."""

    enters: bool
    leaves: bool

    def forward(self, features: Tensor, vector: Tensor | None, pool: Pool = own) -> Tensor:
        assert self.depthwise.bias is not None
        mix_affine, feed_affine = self.affines(vector)
        basis = _Basis(features.shape[1])
        features = basis.enter(features) if self.enters else features
        halves = basis.read(features, self.mix_norm, mix_affine, self.mix_in)
        parts = zip(halves, self.depthwise.weight.chunk(2), self.depthwise.bias.chunk(2), strict=True)
        mixed = torch.mul(*(conv2d(*part, padding=1, groups=basis.size) for part in parts))
        attention = self.attention(pool(mixed.mean((2, 3), keepdim=True)))
        features = features + basis.write(mixed, self.mix_out, self.mix_gain, attention)
        fed = torch.mul(*basis.read(features, self.feed_norm, feed_affine, self.feed_in))
        features = features + basis.write(fed, self.feed_out, self.feed_gain, None)
        return basis.leave(features) if self.leaves else features


def reflect_stage(blocks: Sequence[NafBlock]) -> None:
    """In place, for blocks that run one after another."""
    for block in blocks:
        block.__class__ = _ReflectedBlock
        vars(block).update(enters=block is blocks[0], leaves=block is blocks[-1])


def _pointwise(features: Tensor, matrix: Tensor, bias: Tensor | None = None) -> Tensor:
    return conv2d(features, matrix.view(*matrix.shape, 1, 1), bias)
