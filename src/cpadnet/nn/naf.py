"""The paper's U-Net of NAF blocks: CPADNet when conditioned, its baseline when not."""

import torch
from torch import Tensor, nn

from cpadnet.models.spec import ModelSpec
from cpadnet.nn.modulation import modulate
from cpadnet.nn.network import Block
from cpadnet.nn.pooling import Pool, own
from cpadnet.nn.unet import UNet


class ChannelNorm(nn.LayerNorm):
    """Layer norm over the channels of (N, C, H, W)."""

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class NafBlock(Block):
    def __init__(self, spec: ModelSpec, channels: int) -> None:
        super().__init__(spec, channels, sites=2)
        wide = 2 * channels
        self.mix_norm = ChannelNorm(channels, eps=1e-6)
        self.mix_in = nn.Conv2d(channels, wide, 1)
        self.depthwise = nn.Conv2d(wide, wide, 3, padding=1, groups=wide)
        self.attention = nn.Conv2d(channels, channels, 1)
        self.mix_out = nn.Conv2d(channels, channels, 1)
        self.mix_gain = nn.Parameter(torch.zeros(1, channels, 1, 1))
        self.feed_norm = ChannelNorm(channels, eps=1e-6)
        self.feed_in = nn.Conv2d(channels, wide, 1)
        self.feed_out = nn.Conv2d(channels, channels, 1)
        self.feed_gain = nn.Parameter(torch.zeros(1, channels, 1, 1))

    def forward(self, features: Tensor, vector: Tensor | None, pool: Pool = own) -> Tensor:
        mix_affine, feed_affine = self.affines(vector)
        mixed = _gate(self.depthwise(self.mix_in(modulate(self.mix_norm(features), mix_affine))))
        mixed = mixed * self.attention(pool(mixed.mean((2, 3), keepdim=True)))
        features = features + self.mix_gain.to(mixed.dtype) * self.mix_out(mixed)
        fed = _gate(self.feed_in(modulate(self.feed_norm(features), feed_affine)))
        return features + self.feed_gain.to(fed.dtype) * self.feed_out(fed)


def _gate(features: Tensor) -> Tensor:
    first, second = features.chunk(2, dim=1)
    return first * second


class NafNet(UNet):
    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec, lambda channels, _: NafBlock(spec, channels), bias=True, wide_top=False)
