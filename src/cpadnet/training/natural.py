"""A natural-gradient optimiser, for training on from a model that Adam or Muon no longer improves.

A denoiser's features carry the picture, which is a hundred times larger than its noise. So a step that
is safe along a few directions of a layer's weights hardly moves the rest. Like SOAP (Vyas et al., 2024),
this runs Adam along the principal axes of each layer's gradients. Unlike it, it shortens the step along
an axis as the gradients there grow: their variance stands for the curvature.
"""

from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor

_KNEE = 1e-3  # the spread of gradients, in dB for a unit of weight, at which a step is halved
_MOST_SHORTENING = 30  # Gradients also grow with the error, and an axis that is far off must get back.
_MOMENTUM_STEPS, _VARIANCE_STEPS, _AXES_STEPS = 10, 100, 300  # how long each mean remembers
_REFRESH, _GPU_REFRESH = 128, 512  # steps between searches for the axes
_TINY = 1e-24
_SIDES = ("rows", "columns")


class Natural(torch.optim.Optimizer):
    """Each weight is taken as a matrix, with a row for each index of its first dimension.

    A step can be recorded as a CUDA graph; call `review` after each replay.
    """

    def __init__(self, weights: Iterable[Tensor], rate: Tensor, weight_decay: float) -> None:
        super().__init__(weights, {"lr": rate, "pace": 1.0, "weight_decay": weight_decay})
        self._stacks: list[_Stack] = []
        self._forgetting = torch.zeros_like(rate)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        if not self._stacks:
            by_shape = defaultdict(list)
            for weight in group["params"]:
                by_shape[weight.shape].append(weight)
            self._stacks = [_Stack(each, [self.state[w] for w in each]) for each in by_shape.values()]
            self._set_forgetting()
        # A stack's kernels are too small to fill a GPU, so the stacks run side by side.
        device = torch.get_device_module(self._forgetting.device)
        main = device.current_stream()
        for stack in self._stacks:
            stack.stream.wait_stream(main)
            with device.stream(stack.stream):
                stack.advance(group["lr"], group["weight_decay"], self._forgetting)
        for stack in self._stacks:
            main.wait_stream(stack.stream)
        if not (self._forgetting.is_cuda and torch.cuda.is_current_stream_capturing()):
            self.review()

    def review(self) -> None:
        """Count a step, and find the axes anew if that is due."""
        for stack in self._stacks:
            step = int(stack.state["step"].add_(1)[0])
        self._set_forgetting()
        refresh = _GPU_REFRESH if self._forgetting.is_cuda else _REFRESH
        if step % refresh == 0 or step in (8, 16, 32, 64, 128, 256):
            covariances = [each.state[f"{side}_covariance"] for each in self._stacks for side in _SIDES]
            axes = _principal_axes(covariances)
            for stack, rows, columns in zip(self._stacks, axes[::2], axes[1::2], strict=True):
                stack.turn(rows, columns)

    def _set_forgetting(self) -> None:
        """The memory is short at first: until the axes are found, the loudest one leaks into the others."""
        coming = int(self._stacks[0].state["step"][0]) + 1
        self._forgetting.fill_(1 / min(1 + coming / 8, _VARIANCE_STEPS))


class _Stack:
    """Weights of one shape. Their `states`, new or loaded, become views of this one's."""

    def __init__(self, weights: list[Tensor], states: list[dict[str, Tensor]]) -> None:
        self.weights, self.stream = weights, torch.get_device_module(weights[0].device).Stream()
        starts = [
            each or _new_state(gradient) for each, gradient in zip(states, self._gradients(), strict=True)
        ]
        self.state = {name: torch.stack([each[name] for each in starts]) for name in starts[0]}
        for index, state in enumerate(states):
            state.update({name: stacked[index] for name, stacked in self.state.items()})

    def advance(self, rate: Tensor, weight_decay: float, forgetting: Tensor) -> None:
        state, gradients = self.state, self._gradients()
        by_rows, by_columns = state["rows"].mT @ gradients, gradients @ state["columns"]
        turned = state["rows"].mT @ by_columns
        spread = (state["variance"].lerp_(turned.square(), forgetting) + _TINY).sqrt_()
        shortening = (1 + spread / _KNEE).clamp_(max=_MOST_SHORTENING)
        update = state["momentum"].lerp_(turned, 1 / _MOMENTUM_STEPS) / (spread * shortening)
        update = (state["rows"] @ update @ state["columns"].mT).view(-1, *self.weights[0].shape)
        torch._foreach_sub_(
            self.weights, (rate * (update + weight_decay * torch.stack(self.weights))).unbind()
        )
        # Each side is measured with the other evened out, or a few loud axes would be all that it saw.
        levels = spread.log()
        for side, samples, level in (
            ("rows", by_columns.mT, levels.mean(1)),
            ("columns", by_rows, levels.mean(2)),
        ):
            even = samples * (level.mean(1, keepdim=True) - level).exp()[..., None]
            state[f"{side}_covariance"].baddbmm_(even.mT, even, beta=1 - 1 / _AXES_STEPS)

    def turn(self, rows: Tensor, columns: Tensor) -> None:
        """Carry the state over to new axes."""
        state = self.state
        left, right = rows.mT @ state["rows"], state["columns"].mT @ columns
        state["momentum"].copy_(left @ state["momentum"] @ right)
        state["variance"].copy_(left.square() @ state["variance"] @ right.square())
        state["rows"].copy_(rows)
        state["columns"].copy_(columns)

    def _gradients(self) -> Tensor:
        stacked = torch.stack([weight.grad for weight in self.weights])  # type: ignore[misc]
        return stacked.reshape(*stacked.shape[:2], -1)


def _new_state(gradient: Tensor) -> dict[str, Tensor]:
    state = {"step": torch.zeros(()), "momentum": torch.zeros_like(gradient)}
    state["variance"] = gradient.square().mean().expand_as(gradient)
    for side, size in zip(_SIDES, gradient.shape, strict=True):
        state[side] = torch.eye(size, device=gradient.device)
        state[f"{side}_covariance"] = torch.zeros_like(state[side])
    return state


def _principal_axes(stacks: list[Tensor]) -> list[Tensor]:
    """Each matrix's eigenvectors, on a core of its own: a GPU would take the matrices one by one."""

    def find(matrix: Tensor) -> Tensor:
        return torch.linalg.eigh(matrix.double()).eigenvectors.float()

    threads = torch.get_num_threads()
    with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
        found = [pool.map(find, stack.cpu()) for stack in stacks]
    torch.set_num_threads(threads)
    return [torch.stack([*axes]).to(stack.device) for axes, stack in zip(found, stacks, strict=True)]
