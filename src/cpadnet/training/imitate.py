"""Learning a real camera's processing from one RAW file and the JPEG inside it.

The two hold the same noise, before and after the camera's noise reduction. A network that maps one to the
other can then process any number of simulated exposures, as that camera would.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cpadnet.errors import DataError
from cpadnet.nn import load_network
from cpadnet.training.exposure import read_exposure
from cpadnet.training.natural import Natural
from cpadnet.training.simulator import Dice, Imitation, filters
from cpadnet.training.simulator.sensor import FULL_FRAME_SHOT, Sensor

_PATCH, _BATCH, _SURVEYED = 96, 24, 600
_KNOTS, _GAMMA, _TOE = 16, 2.4, 0.002
_LEAST_SHOT = 800 * FULL_FRAME_SHOT


def imitate(path: Path, steps: int, report: Callable[[float], object] = lambda error: None) -> Imitation:
    """Each step reports how far the imitation is from the JPEG, in levels (RMS)."""
    exposure, dice = read_exposure(path), Dice.seeded(1, 0)
    sensor = replace(Sensor.fixed(dice, _PATCH, _PATCH), white_balance=exposure.white_balance)
    frames, jpegs = exposure.patches(_SURVEYED, _PATCH, dice.generator)
    shot = _shot_variance(frames)
    if shot < _LEAST_SHOT:
        raise DataError(
            f"{path}: too little noise to learn from; use a well-exposed photo at ISO 1600 or more"
        )
    render = _fit_rendering(*(functional.avg_pool2d(each, 16) for each in (sensor.demosaic(frames), jpegs)))
    imitation = Imitation(load_network("fast").to(memory_format=torch.channels_last), shot)
    rate = torch.zeros(())
    optimiser = Natural(imitation.network.parameters(), rate, 0)
    for done in np.arange(0.5, steps) / steps:
        frames, jpegs = exposure.patches(_BATCH, _PATCH, dice.generator)
        plain = render(sensor.demosaic(frames))
        # What the matrix and the curve missed is no part of the noise reduction.
        error = imitation(plain) - jpegs + filters.coarse(jpegs - plain, _PATCH // 2)
        squares = error[..., 4:-4, 4:-4].square().mean((1, 2, 3))
        optimiser.zero_grad()
        (10 * (squares + filters.LEVEL**2).log10().mean()).backward()
        torch.nn.utils.clip_grad_norm_(imitation.network.parameters(), 50)
        rate.fill_(3e-3 * min(25 * done, 1.3 * (1 - done), 1))
        optimiser.step()
        report(squares.median().sqrt().item() / filters.LEVEL)
    return imitation


def _shot_variance(frames: Tensor) -> float:
    """A cell's two greens differ by noise alone where the scene is flat, as in the quietest tenth."""
    first, second = frames[..., ::2, 1::2], frames[..., 1::2, ::2]
    mean, variance = (functional.avg_pool2d(each, 12) for each in (first, (first - second).square() / 2))
    ratios = (variance / mean)[(mean > 0.02) & (mean < 0.5)]
    return 1.15 * ratios.quantile(0.1).item() if len(ratios) else 0.0


def _fit_rendering(rgb: Tensor, wanted: Tensor) -> Callable[[Tensor], Tensor]:
    """A colour matrix and a tone curve that take camera RGB near to `wanted`."""
    matrix, curve = torch.eye(3), torch.linspace(0, 1, _KNOTS + 1)

    def render(image: Tensor) -> Tensor:
        position = _KNOTS * (filters.mix_channels(image, matrix).clamp(0, 0.99) + _TOE) ** (1 / _GAMMA)
        knot = position.long()
        return torch.lerp(curve[knot], curve[knot + 1], position - knot)

    optimiser = torch.optim.Adam([matrix.requires_grad_(), curve.requires_grad_()])
    for rate in np.linspace(0.03, 0, 400):
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        functional.l1_loss(render(rgb), wanted).backward()
        optimiser.step()
    matrix, curve = matrix.detach(), curve.detach().cummax(0).values
    return render
