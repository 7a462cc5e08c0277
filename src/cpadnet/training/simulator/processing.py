"""What a camera does to a developed picture before saving it: noise reduction and sharpening.

Each step takes luma and chroma, noisy and clean. The clean picture loses the detail that the noisy one
loses on average: it is gone from the file.
"""

from dataclasses import replace
from itertools import product

import torch
from torch import Tensor
from torch.nn import functional

from cpadnet.training.simulator import filters
from cpadnet.training.simulator.dice import Dice


def reduce_noise(noisy: Tensor, clean: Tensor, dice: Dice) -> tuple[Tensor, Tensor]:
    """Both ways spare edges, where noise therefore stays, and coarse levels, which leaves colour blotches."""
    softness = dice.uniform(0.2, 0.7)
    halves = (filters.gaussian(each, softness, 2).chunk(2) for each in (noisy, clean))
    reduced = [
        reduce(first, second, replace(dice, count=len(first)))
        for reduce, first, second in zip((_shrink_wavelets, _average_neighbours), *halves, strict=False)
    ]
    return torch.cat([each for each, _ in reduced]), torch.cat([each for _, each in reduced])


def _shrink_wavelets(noisy: Tensor, clean: Tensor, dice: Dice) -> tuple[Tensor, Tensor]:
    # Cameras reduce more as there is more.
    excess = ((noisy - clean)[:, :1].std((1, 2, 3), keepdim=True) / (3 * filters.LEVEL)).clamp(min=1)
    left = dice.sometimes(0.85, dice.log_uniform(0.25, 1) / excess ** dice.uniform(0.3, 1.1), 1.0)
    cut = 1 - _by_channel(left, dice.log_uniform(0.03, 0.6) / excess.sqrt())
    fade = _by_channel(dice.uniform(0.4, 0.95), dice.uniform(0.7, 1))
    threshold = _by_channel(dice.log_uniform(2, 16), dice.log_uniform(4, 40))
    speckle, local = dice.uniform() ** 2, dice.uniform()
    kept_noisy, kept_clean = torch.zeros_like(noisy), torch.zeros_like(clean)
    for level in range(4):
        noisy_base, clean_base = filters.tent(noisy, 2**level), filters.tent(clean, 2**level)
        noisy_band, clean_band = noisy - noisy_base, clean - clean_base
        noise = _variance(noisy_band - clean_band, local)
        for kept, band, added in ((kept_noisy, noisy_band, 0), (kept_clean, clean_band, noise)):
            energy = band.square()
            energy = torch.lerp(filters.tent(energy, 2**level), energy, speckle) + added
            kept.addcmul_(band, 1 - cut * fade**level / (1 + (energy / (threshold * noise)).square()))
        noisy, clean = noisy_base, clean_base
    return kept_noisy + noisy, kept_clean + clean


def _average_neighbours(noisy: Tensor, clean: Tensor, dice: Dice) -> tuple[Tensor, Tensor]:
    """A bilateral filter, at three scales. Judging likeness on a blurred guide makes worms of the grain."""
    amount = _by_channel(dice.uniform(0.3, 1), dice.uniform(0.7, 1))
    fade = _by_channel(dice.uniform(0, 0.8), dice.uniform(0.6, 1))
    tolerance = _by_channel(dice.log_uniform(1, 16), dice.log_uniform(4, 64))
    blurred, local = dice.sometimes(0.5, dice.uniform(), 0.0), dice.uniform()
    for level in range(3):
        guides = [torch.lerp(each, filters.tent(each, 2**level), blurred) for each in (noisy, clean)]
        noise = _variance(guides[0] - guides[1], local)
        noisy, clean = (
            torch.lerp(
                each, _bilateral(each, guide, (tolerance + added) * noise, 2**level), amount * fade**level
            )
            for each, guide, added in ((noisy, guides[0], 0), (clean, guides[1], 2))
        )
    return noisy, clean


def _bilateral(image: Tensor, guide: Tensor, variance: Tensor, dilation: int) -> Tensor:
    height, width = image.shape[-2:]
    wide_image, wide_guide = (functional.pad(each, [dilation] * 4, "reflect") for each in (image, guide))
    total, weights, falloff = image.clone(), torch.ones_like(image), -0.5 / variance
    for row, column in product(range(3), repeat=2):
        if distance := abs(row - 1) + abs(column - 1):
            place = (
                ...,
                slice(row * dilation, row * dilation + height),
                slice(column * dilation, column * dilation + width),
            )
            weight = (
                (wide_guide[place] - guide).square_().mul_(falloff).clamp_(min=-20).sub_(distance / 2).exp_()
            )
            total.addcmul_(weight, wide_image[place])
            weights += weight
    return total / weights


def sharpen(noisy: Tensor, clean: Tensor, dice: Dice, most: float) -> None:
    """Unsharp-mask the luma of both, in place. Some cameras spare flat areas, and so only roughen edges."""
    amount, radius = dice.sometimes(0.85, dice.uniform(0, most), 0.0), dice.uniform(0.6, 1.5)
    details = [ycc[:, :1] - filters.gaussian(ycc[:, :1], radius, 4) for ycc in (noisy, clean)]
    noise = _variance(details[0] - details[1], dice.uniform())
    threshold = noise * dice.sometimes(0.5, dice.log_uniform(0.5, 16), 0.0)
    for ycc, detail, added in ((noisy, details[0], 1e-12), (clean, details[1], noise)):
        energy = filters.tent(detail.square()) + added
        ycc[:, :1] += amount * detail * energy / (energy + threshold)


def _variance(noise: Tensor, local: Tensor) -> Tensor:
    """As a camera expects it: one figure a picture, or as far as `local` says, one that follows the scene."""
    coarse = functional.avg_pool2d(noise.square(), 16)
    coarse = torch.lerp(coarse.mean((2, 3), keepdim=True), coarse, local)
    return functional.interpolate(coarse, noise.shape[-2:], mode="bilinear") + 1e-12


def _by_channel(luma: Tensor, chroma: Tensor) -> Tensor:
    return torch.cat([luma, chroma, chroma], dim=1)
