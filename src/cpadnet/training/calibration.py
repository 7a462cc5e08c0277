"""Fitting a network to a CPU's 8-bit arithmetic, on training samples."""

import copy
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

import torch
from torch import Tensor, nn

from cpadnet.models.spec import Ranges
from cpadnet.nn import Network
from cpadnet.nn.ranges import input_ranges
from cpadnet.runtime.integers import input_grid
from cpadnet.training.batches import Batch
from cpadnet.training.losses import FLOOR
from cpadnet.training.rounding import round_weights

_RATE = 0.05  # for a range's logarithm


def calibrate(network: Network, batches: Iterator[Batch], steps: int) -> Ranges:
    """Fit ranges and round the weights in place to suit them, on `steps` batches in all."""
    start, measuring = input_ranges(network), 1 + steps // 12
    products = _input_products(network, start, islice(batches, measuring))
    ranges = _fit_ranges(network, start, batches, steps - measuring)
    for name, product in products.items():
        weights, step = network.get_parameter(name).detach(), torch.from_numpy(input_grid(ranges[name])[0])
        by_tap = step.flatten().repeat_interleave(9)
        weights.copy_(round_weights(weights.cpu().contiguous() * step, product / by_tap.outer(by_tap)) / step)
    return ranges


@torch.no_grad()
def _input_products(network: Network, names: Iterable[str], batches: Iterator[Batch]) -> dict[str, Tensor]:
    """By weight: the sum of the outer products of the 3 x 3 patches that it meets."""
    watched, products = copy.deepcopy(network), dict[str, Tensor]()

    def add(name: str, layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        patches = nn.functional.unfold(inputs[0], 3, padding=1).transpose(0, 1).flatten(1)
        products[name] = (patches @ patches.T).double().cpu() + products.get(name, 0)

    for name in names:
        watched.get_submodule(name.removesuffix(".weight")).register_forward_pre_hook(partial(add, name))
    for batch in batches:
        watched(batch.noisy, batch.condition)
    return products


def _fit_ranges(network: Network, start: Ranges, batches: Iterator[Batch], steps: int) -> Ranges:
    """A narrower range gives a channel finer steps but clips more. Descend to the least loss of PSNR."""
    rounding, reaches = copy.deepcopy(network).requires_grad_(False), {}
    generator = torch.Generator(network.head.weight.device).manual_seed(0)
    for name, bounds in start.items():
        size, least, most = input_grid(bounds)
        logs = torch.tensor(size.ravel() * most, device=generator.device).log().requires_grad_()
        reaches[name] = logs, bool(least)
        layer = rounding.get_submodule(name.removesuffix(".weight"))
        layer.register_forward_pre_hook(partial(_as_rounded, logs, float(most), generator))
    optimiser = torch.optim.Adam([logs for logs, _ in reaches.values()])
    for step, (noisy, target, condition, _) in enumerate(islice(batches, steps)):
        noisy = noisy.contiguous(memory_format=torch.channels_last)
        with torch.no_grad():
            exact = network(noisy, condition)
        added = _mean_square(rounding(noisy, condition) - exact) / (_mean_square(exact - target) + FLOOR)
        optimiser.zero_grad()
        added.log1p().mean().backward()
        optimiser.param_groups[0]["lr"] = _RATE * (1 - step / steps)
        optimiser.step()
    return {name: _bounds(*each) for name, each in reaches.items()}


def _as_rounded(
    logs: Tensor, most: float, generator: torch.Generator, layer: nn.Module, inputs: tuple[Tensor, ...]
) -> Tensor:
    """Noise of one step stands for the rounding, which has no gradient."""
    features, reach = inputs[0], logs.exp().view(-1, 1, 1)
    noise = torch.empty_like(features).uniform_(-0.5, 0.5, generator=generator) * (features != 0)
    return torch.addcmul(features.clamp(-reach, reach), noise, reach / most)


def _mean_square(pictures: Tensor) -> Tensor:
    return pictures.square().mean((1, 2, 3))


def _bounds(logs: Tensor, signed: bool) -> list[list[float]]:
    high = logs.detach().double().exp().round(decimals=3)
    return [(-high if signed else 0 * high).tolist(), high.tolist()]
