"""Two kinds of picture that look alike to a small network: pixel patterns to keep, and heavy noise to remove.

Each function makes one picture, because each is drawn in a way of its own.
"""

import torch
from torch import Tensor

from cpadnet.training.simulator import coding, filters, shots
from cpadnet.training.simulator.dice import Dice
from cpadnet.training.simulator.shots import Shots

_HEAVY = 18 * filters.LEVEL
_RAW_TRIES = 40


def pattern(scene: Tensor, dice: Dice) -> Shots:
    """Most often the kind that is most like noise: random cells of 2 or 3 px, in any two colours."""
    height, width = scene.shape[-2:]
    picture = shots.pixel_pattern(dice, height, width)
    if dice.chance(0.6):
        pitch, top, left = (int(dice.choice(each)) for each in ((2, 3), range(6), range(6)))
        cells = (dice.normal(1, height, width) > 0).repeat_interleave(pitch, 2).repeat_interleave(pitch, 3)
        cells = cells[..., top : top + height, left : left + width]
        picture = filters.quantise(torch.where(cells, shots.any_colour(dice), shots.any_colour(dice)))
    iso = dice.sometimes(0.7, dice.log_uniform(50, 25600), dice.log_uniform(50, 102400))
    return shots.with_settings(picture, picture, iso, dice.choice(shots.SENSORS), dice)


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
