import math
from dataclasses import replace

import pytest
import torch

from cpadnet.training import losses
from cpadnet.training.batches import to_batch
from cpadnet.training.simulator import Dice, shots
from cpadnet.training.simulator.filters import LEVEL

TEXTURE = torch.rand(1, 3, 16, 16, generator=torch.Generator().manual_seed(0))


def is_punished(noisy, clean, iso, levels):
    shot = shots.clean(noisy, Dice.seeded(1, 0))
    batch = to_batch(replace(shot, noisy=noisy, clean=clean, iso=torch.full_like(shot.iso, iso)), None)
    error = torch.full_like(noisy, levels * LEVEL)
    return losses.psnr(error, noisy, batch.slack) > losses.psnr(0 * error, noisy, batch.slack)


@pytest.mark.parametrize(
    ("iso", "free", "punished"), [(100, 0.7, 1.0), (math.nan, 0.7, 1.0), (6400, 1.4, 1.8), (409600, 1.4, 1.8)]
)
def test_a_clean_photo_may_lose_faint_grain_and_more_at_a_high_iso(iso, free, punished):
    assert not is_punished(TEXTURE, TEXTURE, iso, free)
    assert is_punished(TEXTURE, TEXTURE, iso, punished)


def test_noisy_photos_and_flat_colours_have_no_slack():
    flat = torch.full_like(TEXTURE, 0.5)
    assert is_punished(TEXTURE, flat, 6400, 0.2)
    assert is_punished(flat, flat, 6400, 0.2)
