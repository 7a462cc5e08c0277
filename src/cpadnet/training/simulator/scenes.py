"""Clean scenes to photograph: random crops of photos and drawn charts, kept on the training device."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from cpadnet.training.simulator import filters
from cpadnet.training.simulator.charts import draw_charts
from cpadnet.training.simulator.dice import Dice

_PHOTOS_PER_CHART = 4


class Scenes:
    def __init__(self, photos: Sequence[NDArray[np.uint8]], device: torch.device, seed: int = 0) -> None:
        pictures = [*photos, *draw_charts(math.ceil(len(photos) / _PHOTOS_PER_CHART), seed)]
        sizes = torch.tensor([picture.shape[:2] for picture in pictures], device=device)
        self._heights, self._widths = sizes.T
        self._starts = sizes.prod(1).cumsum(0) - sizes.prod(1)
        self._pixels = torch.from_numpy(np.concatenate([each.reshape(-1, 3) for each in pictures])).to(device)

    def crops(self, dice: Dice, size: int) -> Tensor:
        """Untouched crops, (N, 3, size, size) in 0..1. A smaller picture repeats its last row or column."""
        index = dice.uniform(0, len(self._starts)).long().clamp(max=len(self._starts) - 1)
        steps = torch.arange(size, device=dice.device)

        def along(lengths: Tensor) -> Tensor:
            first = (dice.uniform() * (lengths - size + 1).clamp(min=0)).long()
            return torch.minimum(first + steps, lengths - 1)

        widths = self._widths[index]
        places = self._starts[index] + along(self._heights[index]).mT * widths + along(widths)
        return self._pixels[places[:, 0]].permute(0, 3, 1, 2).contiguous() / 255

    def views(self, dice: Dice, size: int, magnified: float, smoothed: float = 0.0) -> Tensor:
        """Recoloured crops, a share `magnified` of them turned and enlarged.

        A downsized photo is far busier than a camera's frame seen at 100%, which enlarging imitates.
        Of the others, a share `smoothed` lose their own faint grain too.
        """
        crops = self.crops(dice, size)
        # Enlarged, a photo's own faint grain would look like the blotches that are to be removed.
        plain = filters.smooth(crops, dice.uniform(0, 2.5) * filters.LEVEL, levels=2)
        angle, shrink = dice.sometimes(0.6, dice.uniform(0, math.tau), 0.0), dice.log_uniform(0.18, 0.85)
        cos, sin, zero = shrink * angle.cos(), shrink * angle.sin(), torch.zeros_like(angle)
        turn = torch.cat([cos, -sin, zero, sin, cos, zero], dim=1).view(-1, 2, 3)
        grid = functional.affine_grid(turn, list(crops.shape), align_corners=False)
        enlarged = functional.grid_sample(plain, grid, "bicubic", "reflection", align_corners=False)
        # Real surfaces are seldom as plain as a chart or an enlargement, so some get another crop's texture.
        other = filters.luma(crops.roll(1, 0))
        texture = (other - filters.tent(filters.tent(other), 2)) * dice.log_uniform(0.15, 1)
        scene = dice.sometimes(magnified, enlarged, dice.sometimes(smoothed, plain, crops))
        scene *= 1 + dice.sometimes(0.2, texture, 0.0)
        return _recolour(scene, dice)


def _recolour(image: Tensor, dice: Dice) -> Tensor:
    brightness, blue, red = filters.to_ycc(image).split(1, dim=1)
    hue, saturation = dice.sometimes(0.4, dice.uniform(0, math.tau), 0.0), 0.85 * dice.factor(0.45)
    cos, sin = saturation * hue.cos(), saturation * hue.sin()
    image = filters.to_rgb(torch.cat([brightness, cos * blue - sin * red, sin * blue + cos * red], dim=1))
    contrast = dice.sometimes(0.35, dice.log_uniform(0.25, 1), 1.0)
    image = torch.lerp(image.mean((2, 3), keepdim=True), image, contrast)
    return (image * dice.factor(0.25) * dice.factor(0.08, channels=3)).clamp_(0, 1)
