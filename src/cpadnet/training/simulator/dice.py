"""Seeded random numbers for a batch, one a picture, shaped to broadcast over (N, C, H, W)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Dice:
    count: int
    generator: torch.Generator

    @classmethod
    def seeded(cls, count: int, seed: int, device: torch.device | str = "cpu") -> Dice:
        return cls(count, torch.Generator(device).manual_seed(seed))

    @property
    def device(self) -> torch.device:
        return self.generator.device

    def uniform(self, low: float = 0.0, high: float = 1.0, channels: int = 1) -> Tensor:
        unit = torch.rand(self.count, channels, 1, 1, generator=self.generator, device=self.device)
        return low + (high - low) * unit

    def log_uniform(self, low: float, high: float, channels: int = 1) -> Tensor:
        return self.uniform(math.log(low), math.log(high), channels).exp()

    def normal(self, channels: int = 1, height: int = 1, width: int = 1) -> Tensor:
        return torch.randn(self.count, channels, height, width, generator=self.generator, device=self.device)

    def factor(self, stops: float, channels: int = 1) -> Tensor:
        """A log-normal factor around 1, with a standard deviation of `stops`."""
        return (stops * self.normal(channels)).exp2()

    def chance(self, probability: float) -> Tensor:
        return self.uniform() < probability

    def sometimes(self, probability: float, value: Tensor | float, otherwise: Tensor | float) -> Tensor:
        return torch.where(self.chance(probability), value, otherwise)

    def choice(self, values: Sequence[float]) -> Tensor:
        """One of `values`, each as likely; repeat a value to favour it."""
        index = self.uniform(0, len(values)).long().clamp(max=len(values) - 1)
        return torch.tensor(values, dtype=torch.float32, device=self.device)[index]
