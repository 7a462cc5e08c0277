"""Judging a network on each sample and its mirror image at once.

The two results should be mirror images too. They differ more on noise that the network never trained on,
so weighing their difference heavily trades a little fit to the simulator for a better fit to other cameras.
"""

import torch
from torch import Tensor


def mirror(pictures: Tensor) -> Tensor:
    """Its own inverse. With the turns that batches get, the three ways reach all of a square's symmetries."""
    first, second, third = pictures.tensor_split(3)
    return torch.cat([first.mT, second.flip(3), third.flip(2, 3)])


def both_views(noisy: Tensor, condition: Tensor) -> tuple[Tensor, Tensor]:
    views = torch.cat([noisy, mirror(noisy)])
    return views.contiguous(memory_format=torch.channels_last), condition.repeat(2, 1)


def weighed_error(results: Tensor, target: Tensor, weight: float) -> Tensor:
    """Both views' errors, one above the other. The square of what they disagree on counts `weight` times."""
    first, second = results.chunk(2)
    apart = (first - mirror(second)) / 2
    shared, apart = first - apart - target, apart * weight**0.5
    return torch.cat([shared + apart, shared - apart], dim=2)
