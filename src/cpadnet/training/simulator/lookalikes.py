"""Two kinds of picture that look alike to a small network: fine patterns to keep, and heavy noise to remove.

Each function takes one square scene and makes one picture, because each is drawn in a way of its own.
"""

from functools import partial
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from cpadnet.training.simulator import coding, filters, shots
from cpadnet.training.simulator.charts import draw_small_print
from cpadnet.training.simulator.dice import Dice
from cpadnet.training.simulator.shots import Shots

_HEAVY = 18 * filters.LEVEL
_RAW_TRIES = 40


def pattern(scene: Tensor, dice: Dice) -> Shots:
    """Fine detail from edge to edge, without noise, at any ISO."""
    kinds = (_code, _code, _checks, _checks, _cells, _print, _print, _dithered, _dithered, _shrunk)
    picture = filters.quantise(kinds[int(dice.choice(range(len(kinds))))](scene, dice))
    iso = dice.sometimes(0.7, dice.log_uniform(50, 25600), dice.log_uniform(50, 102400))
    return shots.with_settings(picture, picture, iso, dice.choice(shots.SENSORS), dice)


def _cells(scene: Tensor, dice: Dice, **look: Any) -> Tensor:
    return shots.pixel_pattern(dice, *scene.shape[-2:], **look)


# Fine random cells in any two colours are, of all patterns, the most like noise.
_code = partial(_cells, pitches=(2, 3), coded=1, grey=0)
_checks = partial(_cells, pitches=(1, 1, 1, 2, 2, 3), coded=0, grey=0)


def _print(scene: Tensor, dice: Dice) -> Tensor:
    page = torch.tensor(draw_small_print(scene.shape[-1], int(dice.uniform(0, 2**24))), device=dice.device)
    page = page.permute(2, 0, 1)[None] / 255
    # A screen's red and blue lie a third of a pixel to either side of its green.
    beside = torch.stack([page[:, 0].roll(1, -1), page[:, 1], page[:, 2].roll(-1, -1)], dim=1)
    page = torch.lerp(page, beside, dice.sometimes(0.25, 1 / 3, 0.0))
    ycc = filters.to_ycc(page)
    return dice.sometimes(0.25, coding.save(ycc, ycc, dice)[0], page)


def _dithered(scene: Tensor, dice: Dice) -> Tensor:
    """In black and white dots, as a fax or a scanner gives a photo."""
    grey = Image.fromarray((scene[0, 1] * 255).byte().cpu().numpy())
    return torch.tensor(np.array(grey.convert("1"), np.float32), device=dice.device).expand_as(scene)


def _shrunk(scene: Tensor, dice: Dice) -> Tensor:
    """A photo's texture at its busiest, often grey, like gravel."""
    small = functional.avg_pool2d(scene, 2)
    small = dice.sometimes(0.5, small.mean(1, keepdim=True), small)
    small = torch.lerp(small.mean((2, 3), keepdim=True), small, dice.uniform(1, 2.5)).clamp(0, 1)
    return torch.cat(
        [torch.cat([small.rot90(turn + row, (2, 3)) for turn in (0, 2)], 3) for row in (0, 1)], 2
    )


def heavy_noise(scene: Tensor, dice: Dice) -> Shots:
    """A starved RAW file, or added noise. It is never both grey and coarse: that is how sand looks."""
    scene = torch.lerp(scene, shots.any_colour(dice), dice.sometimes(0.5, dice.uniform(0.2, 0.9), 0.0))
    for _ in range(_RAW_TRIES if dice.chance(0.3) else 0):
        shot = shots.raw(scene, dice)
        if (shot.noisy - shot.clean).std() > _HEAVY:
            return shot
    noise, coarse = dice.normal(3, *scene.shape[-2:]), dice.chance(0.45)
    grey = dice.sometimes(0.3, dice.uniform() * torch.where(coarse, 0.5, 1.0), 0.0)
    noise = torch.lerp(noise, dice.normal(1, *scene.shape[-2:]), grey)
    noise = torch.where(coarse, filters.gaussian(noise, dice.uniform(0.4, 1.1), 3), noise)
    noisy = (scene + noise / noise.std() * dice.log_uniform(_HEAVY, 6 * _HEAVY)).clamp(0, 1)
    ycc = filters.to_ycc(noisy)
    noisy = filters.quantise(noisy)
    if dice.chance(0.2):
        noisy, scene = coding.save(ycc, filters.to_ycc(scene), dice)
    iso = dice.log_uniform(1600, 204800)
    return shots.with_settings(noisy, scene, iso, dice.choice(shots.SENSORS), dice)
