"""Scores and pictures on the held-out pairs and photos."""

import torch
from torch import Tensor

from cpadnet.nn import Network
from cpadnet.training.batches import Batch, to_batch
from cpadnet.training.recipe import Data
from cpadnet.training.simulator import Dice, filters
from cpadnet.training.sources import Source, real_shots
from cpadnet.vector import Encoder

_SIDE = 256
_SHOWN = 4
_MOST_PAIRS = 2048


class Validation:
    """A fixed sample of each source: the centres of real pairs, and shots simulated from one seed."""

    def __init__(self, source: Source, data: Data, encoder: Encoder | None, device: torch.device) -> None:
        most = min(data.batch * data.pool, _MOST_PAIRS)
        self._sets: dict[str, Batch] = {}
        if source.pairs and source.indices:
            indices = source.indices[:: -(-len(source.indices) // most)]
            shapes = [source.pairs.shape(index) for index in indices]
            side = _SIDE if min(map(min, shapes)) >= _SIDE else data.patch
            places = [
                (i, (h - side) // 2, (w - side) // 2) for i, (h, w) in zip(indices, shapes, strict=True)
            ]
            self._sets["pairs"] = to_batch(real_shots(source.read(places, side), encoder, device), encoder)
        for kind in data.mix.simulated if source.scenes else ():
            shots = source.simulate(kind, Dice.seeded(min(most, 64), 0, device), data.patch)
            self._sets[kind] = to_batch(shots, encoder)
        self._batch = data.batch

    @torch.no_grad()
    def run(self, network: Network) -> tuple[dict[str, float], dict[str, Tensor]]:
        """By source: mean PSNR at 8 bits, and a sheet whose rows are noisy, denoised and clean."""
        scores, sheets = {}, {}
        network.eval()
        with torch.compiler.set_stance("force_eager"):
            for name, (noisy, clean, condition, _) in self._sets.items():
                parts = zip(noisy.split(self._batch), condition.split(self._batch), strict=True)
                result = filters.quantise(torch.cat([network(*part) for part in parts]))
                errors = (result - clean).square().mean((1, 2, 3)).clamp(min=1e-6)
                scores[name] = -10 * errors.log10().mean().item()
                sheets[name] = torch.cat([torch.cat([*row[:_SHOWN]], 2) for row in (noisy, result, clean)], 1)
        network.train()
        return scores, sheets
