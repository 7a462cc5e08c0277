"""The paper's U-Net of NAF blocks: CPADNet when conditioned, its baseline when not."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from cpadnet.models.spec import ModelSpec
from cpadnet.nn.modulation import modulate
from cpadnet.nn.network import Block, Network, Stage


class ChannelNorm(nn.LayerNorm):
    """Layer norm over the channels of (N, C, H, W)."""

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


def _gate(features: Tensor) -> Tensor:
    first, second = features.chunk(2, dim=1)
    return first * second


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

    def forward(self, features: Tensor, vector: Tensor | None) -> Tensor:
        mix_affine, feed_affine = self.affines(vector)
        mixed = _gate(self.depthwise(self.mix_in(modulate(self.mix_norm(features), mix_affine))))
        mixed = mixed * self.attention(mixed.mean((2, 3), keepdim=True))
        features = features + self.mix_gain * self.mix_out(mixed)
        fed = _gate(self.feed_in(modulate(self.feed_norm(features), feed_affine)))
        return features + self.feed_gain * self.feed_out(fed)


class NafNet(Network):
    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        stages = list(zip(spec.widths, spec.blocks, strict=True))
        steps = list(pairwise(spec.widths))
        self.stem = nn.Conv2d(3, spec.widths[0], 3, padding=1)
        self.encoders = nn.ModuleList(Stage(NafBlock(spec, c) for _ in range(n)) for c, n in stages[:-1])
        self.downs = nn.ModuleList(nn.Conv2d(a, b // 4, 3, padding=1, bias=False) for a, b in steps)
        self.middle = Stage(NafBlock(spec, spec.widths[-1]) for _ in range(spec.blocks[-1]))
        self.ups = nn.ModuleList(nn.Conv2d(b, 4 * a, 3, padding=1, bias=False) for a, b in steps)
        self.merges = nn.ModuleList(nn.Conv2d(2 * a, a, 1, bias=False) for a, _ in steps)
        self.decoders = nn.ModuleList(Stage(NafBlock(spec, c) for _ in range(n)) for c, n in stages[:-1])
        self.head = nn.Conv2d(spec.widths[0], 3, 3, padding=1)

    def residual(self, image: Tensor, vector: Tensor | None) -> Tensor:
        features = self.stem(image)  # (N, C, H, W)
        skips = []
        for encoder, down in zip(self.encoders, self.downs, strict=True):
            skips.append(encoder(features, vector))
            features = nn.functional.pixel_unshuffle(down(skips[-1]), 2)  # (N, 2C, H/2, W/2)
        features = self.middle(features, vector)
        for level in reversed(range(len(skips))):
            features = nn.functional.pixel_shuffle(self.ups[level](features), 2)
            features = self.merges[level](torch.cat([features, skips.pop()], dim=1))
            features = self.decoders[level](features, vector)
        return self.head(features)
