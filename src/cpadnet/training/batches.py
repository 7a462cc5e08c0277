"""Training batches. Each depends on the seed and the step alone, which is what makes resuming exact.

Samples are made a pool at a time on the training device, so a GPU runs a few large kernels rather than
waiting on many small ones. A large pool is made in pieces, and a thread reads the next piece's real patches.
"""

import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, fields, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cpadnet.nn import Network
from cpadnet.training import steering
from cpadnet.training.recipe import Recipe
from cpadnet.training.simulator import Dice, Shots, filters
from cpadnet.training.sources import Patches, Source, real_shots
from cpadnet.vector import Encoder

_TEACHER_SHARE = 0.5
_PIECE_PIXELS = 48_000_000  # Simulating takes many times the memory of its result.
_SLACK = 1.55 * filters.LEVEL


class Batch(NamedTuple):
    noisy: Tensor
    target: Tensor
    condition: Tensor
    slack: Tensor  # (N,): the root-mean-square error that goes unpunished


def to_batch(shots: Shots, encoder: Encoder | None, push: Tensor | None = None) -> Batch:
    push = torch.zeros_like(shots.iso) if push is None else push
    settings = (shots.iso, shots.exposure_s, shots.f_number, shots.device, shots.unprocessed, push)
    condition = (encoder or Encoder()).encode_arrays(*(each.flatten().cpu().numpy() for each in settings))
    return Batch(shots.noisy, shots.clean, torch.from_numpy(condition).to(push.device), _slack(shots))


def _slack(shots: Shots) -> Tensor:
    """A clean photo may lose faint grain, and more of it at a high ISO.

    Such grain looks just like a good camera's noise over texture. A model that must keep the one leaves
    the other too, in patches.
    """
    iso = shots.iso.flatten().nan_to_num(200).clamp(100, 3200)
    return _SLACK * (iso / 3200) ** 0.18 * filters.same(shots.noisy, shots.clean)


@dataclass(frozen=True)
class Batches:
    """The share of each batch that falls to process `rank` of `world`."""

    recipe: Recipe
    source: Source
    encoder: Encoder | None
    device: torch.device
    teacher: Network | None = None
    rank: int = 0
    world: int = 1

    def from_step(self, first_step: int) -> Iterator[Batch]:
        data = self.recipe.data
        first_pool, skip = divmod(first_step, data.pool * data.reuse)
        sizes, pool = self._piece_sizes(), None
        with ThreadPoolExecutor(1) as reader:
            patches = reader.submit(self._read, first_pool * len(sizes))
            for number in itertools.count(first_pool):
                for index in range(len(sizes)):
                    serial = number * len(sizes) + index
                    piece = self._make(serial, patches.result())
                    patches = reader.submit(self._read, serial + 1)  # not sooner: the two would share the GIL
                    pool = pool or Batch(*(each.new_empty(sum(sizes), *each.shape[1:]) for each in piece))
                    for whole, part in zip(pool, piece, strict=True):
                        whole.split(sizes)[index].copy_(part)
                assert pool
                yield from itertools.islice(self._deal(pool, number), skip, None)
                skip = 0

    def _piece_sizes(self) -> list[int]:
        """The samples in each piece of this process's pool: whole batches."""
        data = self.recipe.data
        batch = data.batch // self.world
        most = max(1, _PIECE_PIXELS // (batch * data.patch**2))
        return [batch * min(most, data.pool - first) for first in range(0, data.pool, most)]

    def _counts(self, number: int) -> dict[str, int]:
        """Samples of each kind in a piece: the mix, rounded at random."""
        shares, sizes = asdict(self.recipe.data.mix), self._piece_sizes()
        ends = np.cumsum([0, *shares.values()]) / sum(shares.values()) * sizes[number % len(sizes)]
        counts = np.diff(np.floor(ends + self._random(number, 0).uniform(0.001, 0.999)).astype(int))
        return dict(zip(shares, counts.tolist(), strict=True))

    def _read(self, number: int) -> Patches | None:
        data, pairs, count = self.recipe.data, self.source.pairs, self._counts(number)["pairs"]
        if not (pairs and count):
            return None
        random = self._random(number, 1)
        room = np.array([pairs.shape(index) for index in self.source.indices]) - data.patch
        grid = -(-room // data.stride) + 1
        chosen = random.choice(len(grid), count * self.world, p=grid.prod(1) / grid.prod(1).sum())
        corners = np.minimum(random.integers(grid[chosen]) * data.stride, room[chosen])
        places = np.column_stack([np.array(self.source.indices)[chosen], corners])
        return self.source.read(places[self.rank :: self.world].tolist(), data.patch)

    @torch.no_grad()
    def _make(self, number: int, patches: Patches | None) -> Batch:
        data = self.recipe.data
        seed = int(self._random(number, 3 + self.rank).integers(2**62))
        dice, parts = Dice.seeded(0, seed, self.device), []
        for kind, count in self._counts(number).items():
            dice = replace(dice, count=count)
            if kind == "pairs" and patches:
                parts.append(self._graft(real_shots(patches, self.encoder, self.device), dice))
            elif count:
                parts.append(self.source.simulate(kind, dice, data.patch))
        shots = Shots(*(torch.cat([getattr(part, each.name) for part in parts]) for each in fields(Shots)))
        push = None
        if self.encoder and self.encoder.steerable:
            shots, push = steering.steer(shots, replace(dice, count=len(shots.iso)), data.pushed)
        piece = to_batch(shots, self.encoder, push)
        if self.teacher:
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.device.type == "cuda"):
                batches = (each.split(data.batch // self.world) for each in piece)
                for noisy, target, condition, slack in zip(*batches, strict=True):
                    taught = self.teacher(noisy.contiguous(memory_format=torch.channels_last), condition)
                    # A clean picture's target is exact already.
                    target.lerp_(taught.clamp(0, 1), _TEACHER_SHARE * (slack == 0).view(-1, 1, 1, 1))
        return piece

    def _graft(self, real: Shots, dice: Dice) -> Shots:
        """Shade both pictures by a photo's detail and a colour cast: new scenes under real noise."""
        if not (self.recipe.data.graft and self.source.scenes):
            return real
        detail = self.source.scenes.views(dice, self.recipe.data.patch, magnified=1.0)
        detail = filters.tent(detail - detail.mean((2, 3), keepdim=True))
        shade = (dice.uniform(-1.2, 1.2) * detail).exp2() * dice.factor(0.08, channels=3)
        shade = dice.sometimes(self.recipe.data.graft, shade, 1.0)
        return replace(real, noisy=(real.noisy * shade).clamp(0, 1), clean=(real.clean * shade).clamp(0, 1))

    def _deal(self, pool: Batch, number: int) -> Iterator[Batch]:
        data, random = self.recipe.data, self._random(number, 2)
        order = torch.arange(len(pool.noisy), device=self.device)
        for use in range(data.reuse):
            if use or data.mix.simulated:
                order = torch.from_numpy(random.permutation(len(order))).to(self.device)
            for chosen in order.chunk(data.pool):
                turn = int(random.integers(8)) if data.flips else 0
                noisy, target, *rest = (each[chosen] for each in pool)
                yield Batch(_turn(noisy, turn), _turn(target, turn), *rest)

    def _random(self, number: int, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.recipe.seed, number, purpose])


def _turn(pictures: Tensor, turn: int) -> Tensor:
    """One of a square's eight symmetries."""
    pictures = pictures.flip([axis for axis, bit in ((2, 1), (3, 2)) if turn & bit])
    return pictures.mT if turn & 4 else pictures
