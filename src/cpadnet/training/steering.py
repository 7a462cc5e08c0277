"""Teaching a steerable model its extra states: unknown settings, and pushes that remove more or less.

A network that sees the noise learns to ignore a wrong ISO, so steering has to be in the targets. Told
that the ISO was pushed down, it must keep a share of the noise; pushed up, it must also flatten faint
detail. A push is sometimes hidden, so that an ISO typed for a file without settings steers too.
"""

import math
from dataclasses import replace

import torch
from torch import Tensor

from cpadnet.training.simulator import Dice, Shots, filters
from cpadnet.vector import MAX_PUSH, STRONG_PUSH


def steer(shots: Shots, dice: Dice, pushed: float) -> tuple[Shots, Tensor]:
    """Drop some settings and push a share of the ISOs. Returns the new shots, and the told push."""
    stops = dice.sometimes(0.7, dice.uniform(-5, 5), dice.uniform(-MAX_PUSH, MAX_PUSH))
    stops = dice.sometimes(pushed, stops, 0.0)
    # Pushing up says that there is noise. Clean photos pushed up would teach a model to doubt that.
    detailed = filters.same(shots.noisy, shots.clean) & ~filters.flat(shots.clean)
    stops = torch.where(detailed[:, None, None, None], -stops.abs(), stops)
    hidden = dice.chance(0.35) & (stops.abs() > 2)
    bare = dice.chance(0.1) & ~hidden
    iso_only = bare | dice.chance(0.1) | (hidden & dice.chance(0.7))
    anonymous = bare | dice.chance(0.2) | (hidden & dice.chance(0.7))

    def unknown(value: Tensor, where: Tensor) -> Tensor:
        return value.masked_fill(where, math.nan)

    steered = replace(
        shots,
        clean=_pushed_target(shots.noisy, shots.clean, stops),
        # From a few real captures, exact values would be memorised, so all are jittered.
        iso=unknown(shots.iso * stops.exp2() * dice.factor(0.25), bare | (dice.chance(0.05) & ~hidden)),
        exposure_s=unknown(shots.exposure_s * dice.factor(2), iso_only | dice.chance(0.05)),
        f_number=unknown(shots.f_number * dice.factor(0.2), iso_only | hidden | dice.chance(0.08)),
        device=shots.device.masked_fill(anonymous, -1),
        unprocessed=shots.unprocessed & ~anonymous & dice.chance(0.7),
    )
    return steered, stops.masked_fill(hidden, 0)


def _pushed_target(noisy: Tensor, clean: Tensor, stops: Tensor) -> Tensor:
    target = torch.lerp(clean, noisy, 1 - (stops.clamp(max=0) / 4).exp2())
    up = (stops.flatten() > 0).nonzero().flatten()
    if len(up):
        levels = (noisy[up] - clean[up]).std((1, 2, 3), keepdim=True) / filters.LEVEL
        threshold = (1 + 1.5 * levels.sqrt()) * (0.5 + stops[up] / 4) * filters.LEVEL
        flattened = filters.smooth(clean[up], threshold, levels=3)
        target[up] = torch.lerp(clean[up], flattened, (stops[up] / STRONG_PUSH).clamp(max=1))
    return target
