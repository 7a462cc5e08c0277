import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cpadnet import DataError
from cpadnet.nn import load_network
from cpadnet.training.loop import MODEL_FILE, train
from cpadnet.training.symmetry import both_views, mirror, weighed_error


def pictures(count, seed):
    return torch.rand(count, 3, 16, 16, generator=torch.Generator().manual_seed(seed))


@given(st.integers(1, 7), st.integers(0, 2**32))
def test_mirroring_changes_every_picture_and_undoes_itself(count, seed):
    original = pictures(count, seed)
    assert mirror(original).ne(original).flatten(1).any(1).all()
    assert torch.equal(mirror(mirror(original)), original)


@given(st.integers(1, 7), st.integers(0, 2**32), st.floats(1, 9))
def test_only_a_disagreement_counts_more(count, seed, weight):
    noisy, target = pictures(count, seed), pictures(count, seed + 1)
    views, _ = both_views(noisy, torch.zeros(count, 1))
    plain = (noisy - target).square().mean().item()
    assert weighed_error(views, target, weight).square().mean() == pytest.approx(plain, rel=1e-4)
    views[:count] += 0.1
    views[count:] -= 0.1
    assert weighed_error(views, target, weight).square().mean() == pytest.approx(
        plain + weight / 100, rel=1e-4
    )


def test_training_for_symmetry_treats_mirror_images_more_alike(tiny_recipe, tmp_path):
    def disagreement(weight):
        recipe = tiny_recipe(steps=40, optimiser={"symmetry": weight, "rate": 1e-2})
        train(recipe, tmp_path / str(weight), device="cpu")
        network = load_network(tmp_path / str(weight) / MODEL_FILE)
        views = both_views(0.45 + 0.1 * pictures(6, 0), torch.zeros(6, network.spec.encoder.size))
        first, second = network(*views).chunk(2)
        return (first - mirror(second)).square().mean()

    assert disagreement(30) < 0.5 * disagreement(0)


def test_a_weight_that_would_reward_disagreement_is_refused(tiny_recipe):
    with pytest.raises(DataError, match=r"optimiser\.symmetry"):
        tiny_recipe(optimiser={"symmetry": 0.5})
