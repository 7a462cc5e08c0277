"""The U shape that all of the paper's networks share."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn

from cpadnet.models.spec import ModelSpec
from cpadnet.nn.network import Block, Network
from cpadnet.nn.pooling import Pool, Statistics, own


class UNet(Network):
    """Pixel-unshuffle down, pixel-shuffle up, and skips concatenated and then halved.

    `block(channels, level)` makes one block. A `wide_top` leaves the last skip unhalved, as Restormer does.
    """

    def __init__(
        self, spec: ModelSpec, block: Callable[[int, int], Block], *, bias: bool, wide_top: bool
    ) -> None:
        super().__init__(spec)

        def stage(level: int, channels: int, count: int) -> nn.ModuleList:
            return nn.ModuleList(block(channels, level) for _ in range(count))

        widths, steps = spec.widths, list(pairwise(spec.widths))
        bottom = len(steps)
        rising = (widths[0] * (2 if wide_top and steps else 1), *widths[1:])
        self.stem = nn.Conv2d(3, widths[0], 3, padding=1, bias=bias)
        self.encoders = nn.ModuleList(stage(i, widths[i], spec.blocks[i]) for i in range(bottom))
        self.downs = nn.ModuleList(nn.Conv2d(a, b // 4, 3, padding=1, bias=False) for a, b in steps)
        self.middle = stage(bottom, widths[bottom], spec.blocks[bottom])
        self.ups = nn.ModuleList(nn.Conv2d(b, 4 * a, 3, padding=1, bias=False) for a, b in steps)
        self.merges = nn.ModuleList(
            nn.Conv2d(2 * a, a, 1, bias=False) if a == kept else nn.Identity()
            for (a, _), kept in zip(steps, rising, strict=False)
        )
        self.decoders = nn.ModuleList(stage(i, rising[i], spec.blocks[i]) for i in range(bottom))
        self.refinement = stage(0, rising[0], spec.refinement_blocks)
        self.head = nn.Conv2d(rising[0], 3, 3, padding=1, bias=bias)

    def pooled(
        self, image: Tensor, vector: Tensor | None, given: Tensor | None, use_given: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The residual under the `given` statistics (see `Statistics`), and the image's own."""
        pool = Statistics(given, use_given)
        return self.residual(image, vector, pool), pool.measured()

    def residual(self, image: Tensor, vector: Tensor | None, pool: Pool = own) -> Tensor:
        def run(stage: nn.Module, features: Tensor) -> Tensor:
            for block in stage.children():
                features = block(features, vector, pool)
            return features

        features = self.stem(image)  # (N, C, H, W)
        skips = []
        for encoder, down in zip(self.encoders, self.downs, strict=True):
            skips.append(run(encoder, features))
            features = nn.functional.pixel_unshuffle(down(skips[-1]), 2)  # (N, 2C, H/2, W/2)
        features = run(self.middle, features)
        for level in reversed(range(len(skips))):
            features = nn.functional.pixel_shuffle(self.ups[level](features), 2)
            features = self.merges[level](torch.cat([features, skips.pop()], dim=1))
            features = run(self.decoders[level], features)
        return self.head(run(self.refinement, features))
