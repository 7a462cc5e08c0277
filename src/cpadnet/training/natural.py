"""A natural-gradient optimiser, for training on from a model that Adam or Muon no longer improves.

A denoiser's features carry the picture, which is a hundred times larger than its noise. So a step that
is safe along a few directions of a layer's weights hardly moves the rest. Like SOAP (Vyas et al., 2024),
this runs Adam along the principal axes of each layer's gradients. Unlike it, it shortens the step along
an axis as the gradients there grow: their variance stands for the curvature.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

_KNEE = 1e-3  # the spread of gradients, in dB for a unit of weight, at which a step is halved
_MOST_SHORTENING = 30  # Gradients also grow with the error, and an axis that is far off must get back.
_MOMENTUM_STEPS, _VARIANCE_STEPS, _AXES_STEPS = 10, 100, 300  # how long each mean remembers
_REFRESH = 128
_TINY = 1e-24


class Natural(torch.optim.Optimizer):
    """Each weight is taken as a matrix, with a row for each index of its first dimension."""

    def __init__(self, weights: Iterable[Tensor], rate: Tensor, weight_decay: float) -> None:
        super().__init__(weights, {"lr": rate, "pace": 1.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                update = _advance(self.state[weight], weight.grad.reshape(len(weight), -1))
                weight -= group["lr"] * (update.view(weight.shape) + group["weight_decay"] * weight)


def _advance(state: dict[str, Tensor], gradient: Tensor) -> Tensor:
    """Take a gradient into the state, and return the update for a rate of 1."""
    if not state:
        state.update(step=torch.zeros(()), momentum=torch.zeros_like(gradient))
        state["variance"] = gradient.square().mean().expand_as(gradient).contiguous()
        for side, size in zip(("rows", "columns"), gradient.shape, strict=True):
            state[side] = torch.eye(size, device=gradient.device)
            state[f"{side}_covariance"] = torch.zeros_like(state[side])
    step = int(state["step"].add_(1))
    by_rows, by_columns = state["rows"].T @ gradient, gradient @ state["columns"]
    turned = state["rows"].T @ by_columns
    # The memory is short at first: until the axes are found, the loudest one leaks into all the others.
    variance = state["variance"].lerp_(turned.square(), 1 / min(1 + step / 8, _VARIANCE_STEPS)) + _TINY
    spread = variance.sqrt()
    shortening = (1 + spread / _KNEE).clamp_(max=_MOST_SHORTENING)
    update = state["momentum"].lerp_(turned, 1 / _MOMENTUM_STEPS) / (spread * shortening)
    update = state["rows"] @ update @ state["columns"].T
    # Each side is measured with the other evened out, or a few loud axes would be all that it saw.
    levels = spread.log()
    for side, samples, level in (
        ("rows", by_columns.T, levels.mean(0)),
        ("columns", by_rows, levels.mean(1)),
    ):
        even = samples * (levels.mean() - level).exp()[:, None]
        state[f"{side}_covariance"].addmm_(even.T, even, beta=1 - 1 / _AXES_STEPS)
    if step % _REFRESH == 0 or step in (8, 16, 32, 64):
        _find_axes(state)
    return update


def _find_axes(state: dict[str, Tensor]) -> None:
    turns = []
    for side in ("rows", "columns"):
        axes = torch.linalg.eigh(state[f"{side}_covariance"].double()).eigenvectors.float().contiguous()
        turns.append(state[side].T @ axes)
        state[side] = axes
    rows, columns = turns
    state["momentum"] = rows.T @ state["momentum"] @ columns
    state["variance"] = rows.T.square() @ state["variance"] @ columns.square()
