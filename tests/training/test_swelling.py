import math

import pytest
import torch

from cpadnet.models import ModelSpec
from cpadnet.nn import build_network
from cpadnet.training.swelling import swelling


@pytest.mark.parametrize("seed", range(3))
def test_only_a_block_that_swells_is_charged_and_only_while_watched(seed):
    torch.manual_seed(seed)
    network, pictures = build_network(ModelSpec("naf", (4, 8), (2, 1))), torch.rand(3, 3, 8, 8)
    swollen = network.decoders[0][1]  # The other is new, and passes its features on unchanged.
    swollen.feed_gain.data.fill_(1000)
    with swelling(network) as excesses:
        network(pictures)
    network(pictures)

    first, second = excesses
    assert first.tolist() == [0, 0, 0]
    assert second.min() > math.log(10)
    second.sum().backward()
    assert swollen.feed_gain.grad.min() > 0
