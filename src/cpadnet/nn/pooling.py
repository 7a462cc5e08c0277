"""What lets a network with global operations run in tiles.

A NAF block averages its channels over the picture, and a Restormer block correlates them over it. Each
hands that statistic to a `Pool` and goes on with what it gets back. Given the same statistics, every
tile sees one and the same purely local network, so no seam can show.
"""

from collections.abc import Callable

import torch
from torch import Tensor

Pool = Callable[[Tensor], Tensor]


def own(statistic: Tensor) -> Tensor:
    """The pool of training and of untiled runs: a picture keeps its own statistics."""
    return statistic


class Statistics:
    """The pool for one pass. It records each block's statistic, and answers from `given` if there is one.

    `given` is another pass's `measured()`. A graph cannot take None, so it says by `use_given`, 0 or 1.
    """

    def __init__(self, given: Tensor | None = None, use_given: Tensor | None = None) -> None:
        self._given = given
        self._use_given = use_given
        self._measured: list[Tensor] = []

    def __call__(self, statistic: Tensor) -> Tensor:
        start = sum(each.shape[1] for each in self._measured)
        self._measured.append(statistic.flatten(1))
        if self._given is None:
            return statistic
        given = self._given[:, start : start + self._measured[-1].shape[1]]
        given = given.unflatten(1, statistic.shape[1:]).to(statistic.dtype)
        if self._use_given is None:
            return given
        return given * self._use_given + statistic * (1 - self._use_given)

    def measured(self) -> Tensor:
        """Every block's statistic, end to end: (N, K). Those of like samples may be averaged."""
        return torch.cat(self._measured, dim=1).float()
