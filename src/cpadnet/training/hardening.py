"""Teaching a finished model to tell pixel patterns from heavy noise, while it does all else as before.

Both are too rare in a recipe's mix to be learned well, and training on either alone makes a model mistake
the other for it. So each step has some of both, those that failed come back, and ordinary samples are held
to the results that the model gave for them before.
"""

import itertools
import math
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from cpadnet.nn import Network
from cpadnet.training import losses, steering
from cpadnet.training.batches import Batch, to_batch
from cpadnet.training.optimiser import build_optimisers, rate_at
from cpadnet.training.recipe import Optimiser
from cpadnet.training.simulator import Dice, Scenes, Shots, filters, lookalikes
from cpadnet.training.swelling import swelling
from cpadnet.training.symmetry import both_views, mirror
from cpadnet.vector import Encoder

_Kind = Callable[[Tensor, Dice], Shots]

_WEIGHTS: dict[_Kind, float] = {lookalikes.pattern: 0.05, lookalikes.heavy_noise: 0.1}
_SWELLING_WEIGHT = 2
_SIDE = 224  # A network errs only where it sees nothing else, not even the picture's edge.
_RETURNS = 0.85  # the chance that a failed picture comes back; some can never pass
_SETTINGS = Optimiser(name="natural", rate=3e-4, warm_up=0.02, clip=25)


@dataclass(frozen=True)
class Lookalikes:
    scenes: Scenes
    encoder: Encoder | None
    device: torch.device

    def draw(self, kind: _Kind, seed: int, side: int) -> Batch:
        """One sample, which the seed alone decides."""
        dice = Dice.seeded(1, seed, self.device)
        shots = kind(
            self.scenes.views(dice, side, magnified=0.8 if kind is lookalikes.heavy_noise else 0), dice
        )
        if self.encoder and self.encoder.steerable:
            shots, _ = steering.steer(shots, dice, pushed=0)
        return to_batch(shots, self.encoder)

    def among(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Each batch, with one more sample of each kind."""
        for seed, batch in enumerate(batches):
            yield _joined([batch, *(self.draw(kind, seed, batch.noisy.shape[-1]) for kind in _WEIGHTS)])


@torch.no_grad()
def anchored(anchor: Network, batch: Batch) -> Batch:
    """The targets become the mean of the anchor's results on each sample and on its mirror image."""
    noisy, target, condition, slack = batch
    straight, mirrored = anchor(*both_views(noisy, condition)).chunk(2)
    result = torch.where(filters.flat(noisy).view(-1, 1, 1, 1), target, (straight + mirror(mirrored)) / 2)
    return Batch(noisy, result, condition, torch.zeros_like(slack))


def harden(
    network: Network, ordinary: Iterable[Batch], source: Lookalikes, steps: int, side: int = _SIDE
) -> None:
    """In place, with one `anchored` batch a step."""
    side = math.ceil(side / network.spec.multiple) * network.spec.multiple
    (optimiser,) = build_optimisers(network, _SETTINGS)
    seeds, luck = itertools.count(), random.Random(0)
    failed: dict[_Kind, list[int]] = {kind: [] for kind in _WEIGHTS}
    for step, (noisy, target, condition, slack) in enumerate(itertools.islice(ordinary, steps)):
        network.zero_grad()
        losses.psnr(_run(network, noisy, condition) - target, noisy, slack).backward()
        for kind, waiting in failed.items():
            chosen = [next(seeds), waiting.pop(luck.randrange(len(waiting))) if waiting else next(seeds)]
            loss, fails = _judge(network, _joined([source.draw(kind, seed, side) for seed in chosen]))
            (_WEIGHTS[kind] * loss).backward()
            waiting += [seed for seed in itertools.compress(chosen, fails) if luck.random() < _RETURNS]
        torch.nn.utils.clip_grad_norm_(network.parameters(), _SETTINGS.clip)
        optimiser.param_groups[0]["lr"].fill_(rate_at(step / steps, _SETTINGS))
        optimiser.step()


def _judge(network: Network, batch: Batch) -> tuple[Tensor, list[bool]]:
    """A pattern fails if it moves by 3 levels, and a noisy picture if a sixth of its noise stays."""
    with swelling(network) as excesses:
        error, noise = _run(network, batch.noisy, batch.condition) - batch.target, batch.noisy - batch.target
    squared, variance, kept = (each.mean((1, 2, 3)) for each in (error**2, noise**2, error * noise))
    # The root keeps the worst pictures first, without letting one of them swamp a step.
    loss = (squared / (filters.LEVEL**2 + variance / 20) + 1) ** 0.25 + _SWELLING_WEIGHT * sum(excesses)
    fails = torch.where(variance > 0, kept > variance / 6, squared > (3 * filters.LEVEL) ** 2)
    return loss.sum(), fails.tolist()


def _run(network: Network, pictures: Tensor, condition: Tensor) -> Tensor:
    result: Tensor = network(pictures.contiguous(memory_format=torch.channels_last), condition)
    return result


def _joined(batches: list[Batch]) -> Batch:
    return Batch(*map(torch.cat, zip(*batches, strict=True)))
