"""Adaptive modulation: the camera vector scales and shifts a block's channels."""

import torch
from torch import Tensor, nn

from cpadnet.vector import FUNCTIONS, STATES, VECTOR_SIZE, Encoder

Affine = tuple[Tensor, Tensor] | None
"""A shift and a scale, each (N, C, 1, 1); None in an unconditioned network."""


class CameraEmbedding(nn.Module):
    """Folds a condition's device and state columns into the paper's vector: (N, size) -> (N, 27)."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.devices = nn.Parameter(torch.randn(len(encoder.devices), FUNCTIONS)) if encoder.devices else None
        self.states = nn.Parameter(torch.randn(STATES, VECTOR_SIZE)) if encoder.steerable else None

    def forward(self, condition: Tensor) -> Tensor:
        vector = condition[:, :VECTOR_SIZE]
        if self.devices is not None:
            one_hot = condition[:, VECTOR_SIZE : VECTOR_SIZE + len(self.devices)]
            vector = vector + nn.functional.pad(one_hot @ self.devices, (VECTOR_SIZE - FUNCTIONS, 0))
        if self.states is not None:
            vector = vector + condition[:, -STATES:] @ self.states
        return vector


class Modulation(nn.Module):
    """One block's MLP, from the vector to a shift and a scale for each of `sites` places in the block.

    Its last layer starts at zero, so a new one changes nothing.
    """

    def __init__(self, channels: int, sites: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.sites = sites
        self.dropout = nn.Dropout(dropout)
        self.hidden = nn.Linear(VECTOR_SIZE, channels)
        self.out = nn.Linear(channels, 2 * sites * channels)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    def forward(self, vector: Tensor) -> list[Affine]:
        values = self.out(nn.functional.silu(self.hidden(self.dropout(vector))))
        parts = values[:, :, None, None].chunk(2 * self.sites, dim=1)
        return list(zip(parts[::2], parts[1::2], strict=True))


def modulate(features: Tensor, affine: Affine) -> Tensor:
    if affine is None:
        return features
    shift, scale = affine
    return torch.addcmul(shift, features, 1 + scale)
