"""Saving a simulated shot as a JPEG."""

import io
import math
from dataclasses import replace
from functools import cache

import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from cpadnet.training.simulator import filters
from cpadnet.training.simulator.dice import Dice

_Coding = tuple[tuple[int, int], tuple[int, ...]] | None

# Chroma subsampling and qualities, each as likely. Programs and phones use 4:2:0, most often at libjpeg's
# default of 75; cameras use 4:2:2 or 4:4:4, finely.
_CODINGS: tuple[_Coding, ...] = (
    ((2, 2), (75,)),
    ((2, 2), (65, 70, 75, 75, 80, 80, 85)),
    ((2, 2), (85, 90, 92, 95, 96)),
    ((1, 2), (85, 90, 94, 96, 97, 98, 99)),
    ((1, 1), (80, 90, 95, 98)),
    None,
)
_PROGRAMS = (*_CODINGS[:3], None)


def save(noisy: Tensor, clean: Tensor, dice: Dice) -> tuple[Tensor, Tensor]:
    """Both pictures, from luma and chroma, as 8-bit RGB after the same JPEG coding.

    The clean one is coded too, so that a model learns to remove noise and leaves a clean JPEG alone.
    """
    colour = dice.sometimes(0.05, torch.tensor([1.0, 0, 0], device=dice.device).view(3, 1, 1), 1.0)  # or grey
    pair = torch.stack([filters.to_rgb(each * colour).clamp_(0, 1) for each in (noisy, clean)])
    _code_each(pair, _CODINGS, dice)
    # Some were cropped and saved again, which leaves their first blocks off the grid.
    cropped = dice.chance(0.4).flatten()
    shift = (16 * dice.uniform(channels=2)[0]).long().flatten().tolist()
    edited = pair[:, cropped].roll(shift, (-2, -1)).clamp_(0, 1)
    _code_each(edited, _PROGRAMS, replace(dice, count=edited.shape[1]))
    pair[:, cropped] = edited
    return filters.quantise(pair[0]), filters.quantise(pair[1])


def _code_each(pair: Tensor, codings: tuple[_Coding, ...], dice: Dice) -> None:
    """In place, each of (2, N, 3, H, W) by one of the codings."""
    kinds = dice.uniform(0, len(codings)).long().flatten()
    for kind, coding in enumerate(codings):
        chosen = (kinds == kind).nonzero().flatten()
        if coding and len(chosen):
            subsampling, tables = coding[0], _tables(dice.choice(coding[1]))
            coded = jpeg(pair[:, chosen].flatten(0, 1), tables[chosen].repeat(2, 1, 1, 1), subsampling)
            pair[:, chosen] = coded.unflatten(0, (2, -1))


def jpeg(rgb: Tensor, tables: Tensor, subsampling: tuple[int, int]) -> Tensor:
    """Code and decode, with (N, 2, 8, 8) luma and chroma tables. Sides are multiples of 16."""
    # Each stage of a codec keeps whole levels, which leaves a pattern as strong as faint colour noise.
    ycc = filters.whole_levels(filters.to_ycc(rgb))
    luma = _code(ycc[:, :1] - 128 / 255, tables[:, :1]) + 128 / 255
    chroma = _code(filters.whole_levels(functional.avg_pool2d(ycc[:, 1:], subsampling)), tables[:, 1:])
    chroma = functional.interpolate(filters.whole_levels(chroma), rgb.shape[-2:], mode="bilinear")
    return filters.to_rgb(filters.whole_levels(torch.cat([luma.clamp_(0, 1), chroma], dim=1)))


def _code(planes: Tensor, tables: Tensor) -> Tensor:
    count, channels, height, width = planes.shape
    blocks = planes.reshape(count, channels, height // 8, 8, width // 8, 8).transpose(3, 4)
    basis, steps = _dct().to(planes.device), tables.flatten(2)[:, :, None, None] / 255
    decoded = ((blocks.flatten(4) @ basis.T / steps).round() * steps) @ basis
    return decoded.view(blocks.shape).transpose(3, 4).reshape(planes.shape)


def _tables(quality: Tensor) -> Tensor:
    """libjpeg's tables at qualities of 50 and more."""
    return (_base_tables().to(quality.device) * (2 - quality / 50) + 0.501).floor().clamp(min=1)


@cache
def _base_tables() -> Tensor:
    file = io.BytesIO()
    Image.new("RGB", (8, 8)).save(file, "JPEG", quality=50)
    return torch.tensor(list(Image.open(file).quantization.values())).view(1, 2, 8, 8)  # type: ignore[attr-defined]


@cache
def _dct() -> Tensor:
    """The 8 x 8 cosine transform as a (64, 64) matrix."""
    index = torch.arange(8.0)
    rows = functional.normalize(torch.cos(math.pi / 8 * index[:, None] * (index + 0.5)), dim=1)
    return torch.kron(rows, rows)
