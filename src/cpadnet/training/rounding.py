"""Moving a convolution's weights onto the grid of a CPU's 8-bit arithmetic, at the least cost to its output.

Features carry the picture, so even small errors in the weights would add a ghost of it to the noise. As in
GPTQ (Frantar et al., 2022), each weight's error is passed to those not yet rounded that best make up for it.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

from cpadnet.runtime.integers import MOST_UNITS, finest_unit

_DAMPING = 1e-5  # of the inputs' mean square


def round_weights(weights: Tensor, products: Tensor) -> Tensor:
    """`weights` are (N, C, 3, 3), for whole steps of the input; `products` sums its patches' outer products.

    The runtime finds the same unit for the result, and so rounds nothing further.
    """
    unit = torch.from_numpy(finest_unit(weights.numpy()))
    # A last column of zeros partners the channel that an odd count leaves over.
    wanted = pad((weights / unit).flatten(1).double(), (0, 1))
    columns = torch.arange(wanted.shape[1])
    partners = ((columns // 9 ^ 1) * 9 + columns % 9).clamp(max=len(products))
    whole, pinned = _pin_largest(wanted, partners)
    order = products.diagonal().argsort(descending=True)
    damped = products[order][:, order] + (_DAMPING * products.diagonal().mean() + 1) * torch.eye(len(order))
    shares = torch.linalg.cholesky(damped.inverse(), upper=True)
    for place, column in enumerate(order):
        partner = whole[:, partners[column]]
        least, most = -MOST_UNITS - partner.clamp(max=0), MOST_UNITS - partner.clamp(min=0)
        nearest = wanted[:, column].round().clamp(least, most)
        whole[:, column] = torch.where(pinned[:, column], whole[:, column], nearest)
        error = (wanted[:, column] - whole[:, column]) / shares[place, place]
        wanted[:, order[place:]] -= error[:, None] * shares[place, place:]
    return whole[:, :-1].float().view(weights.shape) * unit


def _pin_largest(wanted: Tensor, partners: Tensor) -> tuple[Tensor, Tensor]:
    """Whole values for the pair of weights that sets each filter's unit, and where they are."""
    size = torch.maximum(wanted.abs(), (wanted + wanted[:, partners]).abs())
    pinned = torch.zeros_like(wanted, dtype=torch.bool).scatter_(1, size.argmax(1, keepdim=True), True)
    pinned |= pinned[:, partners]
    return wanted.round() * pinned, pinned
