import pytest
import torch

from cpadnet.training.natural import Natural


def fit(make_optimiser, seed, steps=300):
    """The error left in a layer whose inputs are faint but along one axis, which it has learned already."""
    generator = torch.Generator().manual_seed(seed)
    axes = torch.linalg.qr(torch.randn(12, 12, generator=generator)).Q
    spreads = torch.tensor([100.0, *[0.1] * 11])
    truth = 0.1 * torch.randn(3, 11, generator=generator) @ axes[1:]
    weight = torch.zeros(3, 12, requires_grad=True)
    optimiser = make_optimiser([weight])
    for _ in range(steps):
        inputs = (torch.randn(64, 12, generator=generator) * spreads) @ axes
        optimiser.zero_grad()
        (inputs @ (weight - truth).T).square().mean().mul(0.01).backward()
        optimiser.step()
    return ((weight - truth).norm() / truth.norm()).item()


@pytest.mark.parametrize("seed", range(3))
def test_it_learns_the_faint_axes_that_adam_misses(seed):
    natural = fit(lambda weights: Natural(weights, torch.tensor(5e-3), 0.0), seed)
    assert natural < 0.2 * fit(lambda weights: torch.optim.Adam(weights, 5e-3), seed)


def test_a_weight_without_gradient_only_decays():
    weight = torch.ones(4, 2, 3, 3, requires_grad=True)
    optimiser, weight.grad = Natural([weight], torch.tensor(0.1), 0.5), torch.zeros_like(weight)
    for _ in range(10):
        optimiser.step()
    torch.testing.assert_close(weight.detach(), torch.full_like(weight, 0.95**10))


def test_weights_of_one_shape_move_as_each_would_alone():
    generator = torch.Generator().manual_seed(0)
    together, alone = (torch.zeros(3, 4, 2, 3, 3).unbind() for _ in range(2))
    optimisers = [Natural(each, torch.tensor(0.01), 0.0) for each in (together, *zip(alone))]
    for _ in range(7):  # before the first search, which is free to choose any axes for equal spreads
        for scale, first, second in zip((1e-4, 1e-3, 1), together, alone, strict=True):
            first.grad = second.grad = scale * torch.randn(first.shape, generator=generator)
        for optimiser in optimisers:
            optimiser.step()
    torch.testing.assert_close(together, alone)
    states = [each.state_dict()["state"] for each in optimisers]
    torch.testing.assert_close(list(states[0].values()), [each[0] for each in states[1:]])
