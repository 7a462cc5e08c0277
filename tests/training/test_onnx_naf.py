import pytest
import torch

from cpadnet.models import ModelSpec
from cpadnet.nn import build_network
from cpadnet.training.onnx_layers import respelt
from cpadnet.vector import Encoder


@pytest.mark.parametrize("encoder", [None, Encoder()], ids=["unconditioned", "conditioned"])
@pytest.mark.parametrize("seed", range(5))
def test_a_respelt_network_gives_the_same_results_and_statistics(encoder, seed):
    torch.manual_seed(seed)
    width, blocks = 2 * (seed + 2), (1 + seed % 3, 2)
    network = build_network(ModelSpec("naf", (width, 2 * width), blocks, encoder=encoder)).eval()
    with torch.no_grad():
        for weight in network.parameters():
            weight.normal_(0, 0.3)
        network.stem.bias += seed  # The mean over channels then outweighs their spread.
        inputs = torch.rand(1, 3, 12, 20), torch.rand(1, 27) if encoder else None, None
        for quick, plain in zip(respelt(network).pooled(*inputs), network.pooled(*inputs), strict=True):
            assert (quick - plain).abs().max() < 3e-4 * plain.abs().max()
