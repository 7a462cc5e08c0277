"""Losses, from the (N, 3, H, W) error and the noisy input."""

import torch
from torch import Tensor

from cpadnet.training.simulator.filters import LEVEL, flat

# Without a floor, easy samples outweigh the rest, and texture is smoothed away.
_FLOOR = (1.6 * LEVEL) ** 2
_FLAT_FLOOR = (0.7 * LEVEL) ** 2


def l1(error: Tensor, noisy: Tensor) -> Tensor:
    return error.abs().mean()


def psnr(error: Tensor, noisy: Tensor) -> Tensor:
    """Minus the mean PSNR.

    A picture of one colour must not move anywhere, not even in its corners, so it is judged by its
    worst pixels: by a norm of order 6 rather than 2.
    """
    squares = error.square()
    worst = ((squares / LEVEL**2).pow(3).mean((1, 2, 3)) + 1e-9) ** (1 / 3) * LEVEL**2
    errors = torch.where(flat(noisy), worst + _FLAT_FLOOR, squares.mean((1, 2, 3)) + _FLOOR)
    return 10 * errors.log10().mean()


LOSSES = {"l1": l1, "psnr": psnr}
