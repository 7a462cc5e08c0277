"""Losses, from the (N, 3, H, W) error, the noisy input, and the slack of a `Batch`."""

import torch
from torch import Tensor

from cpadnet.training.simulator.filters import LEVEL, flat

# Without a floor, easy samples outweigh the rest, and texture is smoothed away.
FLOOR = (1.6 * LEVEL) ** 2
_FLAT_FLOOR = (0.7 * LEVEL) ** 2
_CLEAN_WEIGHT = 2.5  # few clean photos go past their slack


def l1(error: Tensor, noisy: Tensor, slack: Tensor) -> Tensor:
    return error.abs().mean()


def psnr(error: Tensor, noisy: Tensor, slack: Tensor) -> Tensor:
    """Minus the mean PSNR.

    A picture of one colour must not move anywhere, not even in its corners, so it is judged by its
    worst pixels: by a norm of order 6 rather than 2.
    """
    squares = error.square()
    worst = ((squares / LEVEL**2).pow(3).mean((1, 2, 3)) + 1e-9) ** (1 / 3) * LEVEL**2
    excess = (squares.mean((1, 2, 3)) - slack.square()).clamp(min=0)
    judged = (excess + FLOOR).log10() * torch.where(slack > 0, _CLEAN_WEIGHT, 1.0)
    return 10 * torch.where(flat(noisy), (worst + _FLAT_FLOOR).log10(), judged).mean()


LOSSES = {"l1": l1, "psnr": psnr}
