"""What a camera does to a developed picture before saving it: noise reduction and sharpening.

Each step takes several shots of the same scenes, as luma and chroma, and treats them alike. Where a
camera would know how much noise to expect, the step measures it between the first two shots.

The ranges hold what two Canon DSLRs did at ISO 3200 and 5000, going by their RAW files. From the finest
wavelet level to the fourth, flat areas kept about 0.15, 0.3, 0.5 and 0.6 of their luma and 0, 0.02,
0.06 and 0.15 of their chroma. Edges kept three to six times as much of the finest luma.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product

import torch
from torch import Tensor
from torch.nn import functional

from cpadnet.training.simulator import filters
from cpadnet.training.simulator.dice import Dice

_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))

_Step = Callable[[list[Tensor], Dice], list[Tensor]]


def calm_mosaic(frames: list[Tensor], dice: Dice) -> list[Tensor]:
    """Some cameras begin before demosaicing, by averaging each site with like neighbours of its colour."""
    frames = [each.clone() for each in frames]
    _apply(_average_sites, frames, dice.chance(0.35), dice)
    return frames


def _average_sites(frames: list[Tensor], dice: Dice) -> list[Tensor]:
    amount = dice.uniform(0.2, 0.9)
    variance = dice.log_uniform(1, 8) * _variance(frames, local=torch.ones_like(amount))
    return [torch.lerp(each, _bilateral(each, each, variance, 2), amount) for each in frames]


def reduce_noise(shots: list[Tensor], dice: Dice) -> list[Tensor]:
    """Every way spares edges, where noise therefore stays, and coarse levels, which leaves blotches."""
    softness = dice.uniform(0.25, 0.8)
    lumas = [filters.gaussian(each[:, :1], softness, 2) for each in shots]
    way = dice.uniform()
    _apply(_take_medians, lumas, dice.chance(0.2), dice)
    _apply(_follow_edges, lumas, dice.chance(0.4), dice)
    _apply(_shrink_luma, lumas, way < 0.45, dice)
    _apply(_average_neighbours, lumas, (way >= 0.45) & (way < 0.8), dice)
    _apply(partial(_average_neighbours, patches=True), lumas, way >= 0.8, dice)
    shots = _with_chroma(lumas, [each[:, 1:] for each in shots])
    way = dice.uniform()
    _apply(_shrink_chroma, shots, way < 0.6, dice)
    _apply(_guide_chroma, shots, way >= 0.6, dice)
    return shots


def _apply(step: _Step, shots: list[Tensor], chosen: Tensor, dice: Dice) -> None:
    """In place, on the chosen scenes alone."""
    if count := len(rows := chosen.flatten().nonzero().flatten()):
        results = step([each[rows] for each in shots], replace(dice, count=count))
        for shot, result in zip(shots, results, strict=True):
            shot[rows] = result


def _take_medians(shots: list[Tensor], dice: Dice) -> list[Tensor]:
    """Of three along the rows, then of three down the columns, which leaves small plateaus."""
    amount, results = dice.uniform(0.4, 1), shots
    for row, column in _DIRECTIONS[:2]:
        sides = [(around[row, column], around[-row, -column]) for around in map(_neighbours, results)]
        results = [
            each.clamp(torch.minimum(*pair), torch.maximum(*pair))
            for each, pair in zip(results, sides, strict=True)
        ]
    return [torch.lerp(each, result, amount) for each, result in zip(shots, results, strict=True)]


def _shrink_luma(shots: list[Tensor], dice: Dice) -> list[Tensor]:
    # Cameras reduce more as there is more.
    excess = ((shots[0] - shots[1]).std((1, 2, 3), keepdim=True) / (4 * filters.LEVEL)).clamp(min=1)
    left = dice.sometimes(0.9, dice.log_uniform(0.04, 0.7) / excess ** dice.uniform(0.3, 1.1), 1.0)
    return _shrink_wavelets(shots, dice, left, dice.uniform(0.6, 0.9), dice.log_uniform(2, 10), levels=4)


def _shrink_chroma(shots: list[Tensor], dice: Dice) -> list[Tensor]:
    softness = dice.log_uniform(0.6, 2.8)
    chromas = [filters.gaussian(each[:, 1:], softness, 6) for each in shots]
    left, fade = dice.log_uniform(0.01, 0.9), 1 - dice.log_uniform(0.012, 0.35)
    return _with_chroma(shots, _shrink_wavelets(chromas, dice, left, fade, dice.log_uniform(2, 24), levels=5))


def _guide_chroma(shots: list[Tensor], dice: Dice) -> list[Tensor]:
    """At half size, average neighbours that are alike in luma and chroma. Blotches get firm outlines."""
    softness, reach, local = dice.log_uniform(0.6, 2), dice.uniform(0.7, 4), dice.uniform()
    tolerance, luma_weight = dice.log_uniform(2, 24), dice.log_uniform(0.1, 2)
    weights = torch.cat([luma_weight, torch.ones_like(luma_weight).expand(-1, 2, -1, -1)], dim=1)
    smalls = [functional.avg_pool2d(filters.gaussian(each, softness, 4), 2) for each in shots]
    for level in range(min(4, min(smalls[0].shape[-2:]).bit_length() - 1)):
        guides = [each * weights for each in smalls]
        variance = tolerance * _variance(guides, local, side=8).sum(1, keepdim=True)
        smalls = [
            torch.lerp(each, _bilateral(each, guide, variance, 2**level), (reach - level).clamp(0, 1))
            for each, guide in zip(smalls, guides, strict=True)
        ]
    size = shots[0].shape[-2:]
    return _with_chroma(
        shots, [functional.interpolate(each[:, 1:], size, mode="bilinear") for each in smalls]
    )


def _with_chroma(shots: list[Tensor], chromas: list[Tensor]) -> list[Tensor]:
    return [torch.cat([each[:, :1], chroma], dim=1) for each, chroma in zip(shots, chromas, strict=True)]


def _shrink_wavelets(
    shots: list[Tensor], dice: Dice, left: Tensor, fade: Tensor, threshold: Tensor, levels: int
) -> list[Tensor]:
    """Keep `left` of the finest level where it has under `threshold` times the noise's energy."""
    rise, speckle, local = dice.uniform(1, 2), dice.uniform() ** 4, dice.uniform()
    results = [each.clone() for each in shots]
    for level in range(min(levels, min(shots[0].shape[-2:]).bit_length() - 1)):
        bases = [filters.tent(each, 2**level) for each in shots]
        bands = [each - base for each, base in zip(shots, bases, strict=True)]
        limit = threshold * rise**level * _variance(bands, local)
        for result, band in zip(results, bands, strict=True):
            energy = band.square()
            energy = torch.lerp(filters.tent(energy, 2**level), energy, speckle)
            result.addcmul_(band, (left - 1) * fade**level / energy.div_(limit).square_().add_(1))
        shots = bases
    return results


def _average_neighbours(shots: list[Tensor], dice: Dice, patches: bool = False) -> list[Tensor]:
    """A bilateral filter, at three scales. Judging likeness on a blurred guide makes worms of the grain."""
    amount, fade, tolerance = dice.uniform(0.15, 1).sqrt(), dice.uniform(0.1, 0.9), dice.log_uniform(1.5, 16)
    blurred, local = dice.sometimes(0.6, dice.uniform(), 0.0), dice.uniform()
    for level in range(3):
        guides = [torch.lerp(each, filters.tent(each, 2**level), blurred) for each in shots]
        variance = tolerance * _variance(guides, local)
        shots = [
            torch.lerp(each, _bilateral(each, guide, variance, 2**level, patches), amount * fade**level)
            for each, guide in zip(shots, guides, strict=True)
        ]
    return shots


def _bilateral(
    image: Tensor, guide: Tensor, variance: Tensor, dilation: int, patches: bool = False
) -> Tensor:
    """With `patches`, likeness is judged on each pixel's surroundings too, as in non-local means."""
    images, guides = _neighbours(image, dilation), _neighbours(guide, dilation)
    total, weights, falloff = image.clone(), torch.ones_like(image[:, :1]), -0.5 / variance
    for offset, other in images.items():
        distance = abs(offset[0]) + abs(offset[1])
        unlike = (guides[offset] - guide).square_().sum(1, keepdim=True)
        unlike = filters.tent(unlike) if patches else unlike
        weight = unlike.mul_(falloff).clamp_(min=-20).sub_(distance / 2).exp_()
        total.addcmul_(weight, other)
        weights += weight
    return total / weights


def _follow_edges(shots: list[Tensor], dice: Dice) -> list[Tensor]:
    """Smooth along the direction that changes least, which draws noise out into short strokes."""
    amount, firmness = dice.uniform(0.15, 0.33), dice.uniform(1, 6)
    results = []
    for shot in shots:
        around = _neighbours(shot)
        steps = [(around[row, column] - shot, around[-row, -column] - shot) for row, column in _DIRECTIONS]
        changes = filters.tent(torch.cat([ahead.abs() + behind.abs() for ahead, behind in steps], dim=1))
        weights = ((changes + 1e-6).log() * -firmness).softmax(1)
        bends = torch.cat([ahead + behind for ahead, behind in steps], dim=1)
        results.append(shot + amount * (weights * bends).sum(1, keepdim=True))
    return results


def give_back(shots: list[Tensor], before: list[Tensor], dice: Dice) -> None:
    """In place, return some of the coarser noise that was removed, as a gentler camera would leave it."""
    for planes, most, softness, radius in (
        (slice(1), 0.45, dice.uniform(0.5, 1.1), 3),
        (slice(1, 3), 0.6, dice.uniform(2, 4), 8),
    ):
        share = dice.sometimes(0.5, dice.uniform(0, most), 0.0)
        for shot, plain in zip(shots, before, strict=True):
            shot[:, planes] += share * filters.gaussian(plain[:, planes] - shot[:, planes], softness, radius)


def sharpen(shots: list[Tensor], dice: Dice, most: float, choosy: float) -> None:
    """Unsharp-mask the luma, in place. A share `choosy` of cameras spare flat areas, and so roughen edges."""
    amount, radius = dice.sometimes(0.85, dice.uniform(0, most), 0.0), dice.uniform(0.6, 1.5)
    details = [ycc[:, :1] - filters.gaussian(ycc[:, :1], radius, 4) for ycc in shots]
    threshold = _variance(details, dice.uniform()) * dice.sometimes(choosy, dice.log_uniform(0.5, 16), 0.0)
    for ycc, detail in zip(shots, details, strict=True):
        energy = filters.tent(detail.square()) + 1e-12
        ycc[:, :1] += amount * detail * energy / (energy + threshold)


def _variance(shots: list[Tensor], local: Tensor, side: int = 16) -> Tensor:
    """Of the noise: one figure a picture, or as far as `local` says, one that follows the scene."""
    nearby = filters.coarse((shots[0] - shots[1]).square_(), side)
    return torch.lerp(nearby.mean((2, 3), keepdim=True), nearby, local) / 2 + 1e-12


def _neighbours(image: Tensor, distance: int = 1) -> dict[tuple[int, int], Tensor]:
    """The picture as seen from each of a pixel's eight neighbours, by (row, column) from -1 to 1."""
    height, width = image.shape[-2:]
    wide = functional.pad(image, [distance] * 4, "reflect")
    return {
        (row, column): wide.narrow(2, (row + 1) * distance, height).narrow(3, (column + 1) * distance, width)
        for row, column in product((-1, 0, 1), repeat=2)
        if row or column
    }
