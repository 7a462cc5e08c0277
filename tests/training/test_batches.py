import itertools

import pytest
import torch

from cpadnet.nn import build_network
from cpadnet.training import batches
from cpadnet.training.sources import open_sources

CPU = torch.device("cpu")


def deal(recipe, first_step, count, teacher=None):
    encoder = recipe.model.encoder
    source = open_sources(recipe.data, encoder, CPU)[0]
    dealer = batches.Batches(recipe, source, encoder, CPU, teacher)
    return list(itertools.islice(dealer.from_step(first_step), count))


@pytest.mark.parametrize("batches_a_piece", [0, 2, 5])
def test_a_pool_made_in_pieces_is_whole_and_resumes(tiny_recipe, monkeypatch, batches_a_piece):
    monkeypatch.setattr(batches, "_PIECE_PIXELS", batches_a_piece * 4 * 32**2)
    recipe = tiny_recipe({"pool": 5, "reuse": 1, "mix": {"clean": 0}})
    dealt = deal(recipe, 0, 10)
    pictures = torch.cat([batch.noisy for batch in dealt])
    assert len(pictures.unique(dim=0)) == 40
    assert torch.equal(pictures, pictures.clamp(0, 1))
    torch.testing.assert_close(deal(recipe, 7, 3), dealt[7:], rtol=0, atol=0)


def test_a_teacher_moves_every_target_but_a_clean_pictures(tiny_recipe):
    recipe = tiny_recipe({"batch": 16, "mix": {"clean": 0.5}})
    (plain,), (taught,) = (deal(recipe, 0, 1, each) for each in (None, build_network(recipe.model)))
    clean = (plain.noisy == plain.target).flatten(1).all(1)
    assert 0 < clean.sum() < 16
    assert torch.equal((taught.target == plain.target).flatten(1).all(1), clean)
