"""Restormer (Zamir et al., CVPR 2022) at the paper's settings: CPA-Restormer when conditioned."""

import torch
from torch import Tensor, nn

from cpadnet.errors import ModelError
from cpadnet.models.spec import ModelSpec
from cpadnet.nn.modulation import modulate
from cpadnet.nn.network import Block
from cpadnet.nn.pooling import Pool, own
from cpadnet.nn.unet import UNet

_EXPANSION = 2.66


class BiasFreeNorm(nn.Module):
    """Divides (N, C, H, W) by its channels' standard deviation, and subtracts no mean."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(channels))

    def forward(self, features: Tensor) -> Tensor:
        exact = features.float()  # in fp16 the squares could overflow unseen
        variance = (exact - exact.mean(1, keepdim=True)).square().mean(1, keepdim=True)
        return exact * (variance + 1e-5).rsqrt() * self.weight[:, None, None]


def _pointwise(channels_in: int, channels_out: int) -> nn.Conv2d:
    return nn.Conv2d(channels_in, channels_out, 1, bias=False)


def _depthwise(channels: int) -> nn.Conv2d:
    return nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False)


class RestormerBlock(Block):
    def __init__(self, spec: ModelSpec, channels: int, heads: int) -> None:
        super().__init__(spec, channels, sites=2)
        hidden = int(channels * _EXPANSION)
        self.mix_norm = BiasFreeNorm(channels)
        self.mix_in = _pointwise(channels, 3 * channels)
        self.depthwise = _depthwise(3 * channels)
        self.temperature = nn.Parameter(torch.ones(heads, 1, 1))
        self.mix_out = _pointwise(channels, channels)
        self.feed_norm = BiasFreeNorm(channels)
        self.feed_in = _pointwise(channels, 2 * hidden)
        self.feed_depthwise = _depthwise(2 * hidden)
        self.feed_out = _pointwise(hidden, channels)

    def forward(self, features: Tensor, vector: Tensor | None, pool: Pool = own) -> Tensor:
        mix_affine, feed_affine = self.affines(vector)
        features = features + self._attend(modulate(self.mix_norm(features), mix_affine), pool)
        return features + self._feed(modulate(self.feed_norm(features), feed_affine))

    def _attend(self, features: Tensor, pool: Pool) -> Tensor:
        """Attention between channels, by their cosines over the whole picture."""
        projected = self.depthwise(self.mix_in(features)).flatten(2)
        query, key, value = projected.unflatten(1, (3, len(self.temperature), -1)).unbind(
            1
        )  # (N, h, C/h, HW)
        cosines = nn.functional.normalize(query, dim=-1) @ nn.functional.normalize(key, dim=-1).mT
        weights = (pool(cosines) * self.temperature).softmax(-1)  # (N, h, C/h, C/h)
        return self.mix_out((weights @ value).reshape(features.shape))

    def _feed(self, features: Tensor) -> Tensor:
        gate, value = self.feed_depthwise(self.feed_in(features)).chunk(2, dim=1)
        return self.feed_out(nn.functional.gelu(gate) * value)


class Restormer(UNet):
    def __init__(self, spec: ModelSpec) -> None:
        heads = spec.heads
        if len(heads) != len(spec.widths) or any(
            n < 1 or c % n for c, n in zip(spec.widths, heads, strict=True)
        ):
            raise ModelError(f"Restormer's heads {list(heads)} must divide its widths {list(spec.widths)}")
        super().__init__(
            spec,
            lambda channels, level: RestormerBlock(spec, channels, heads[level]),
            bias=False,
            wide_top=True,
        )
