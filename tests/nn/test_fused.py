"""Fused blocks against plain ones. Without a GPU, Triton, if installed, interprets the kernels."""

import pytest
import torch

from cpadnet.nn.fused import fuse
from cpadnet.vector import Encoder

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def assert_fuses(network):
    network = network.to(DEVICE, memory_format=torch.channels_last)
    image, vector = torch.rand(1, 3, 12, 20, device=DEVICE), torch.rand(1, 27, device=DEVICE)
    expected = network.residual(image, vector)
    with torch.autocast(DEVICE, torch.float16):
        result = fuse(network).residual(image, vector)
    assert (result - expected).abs().max() < 0.02 * expected.std()


@pytest.mark.parametrize("encoder", [None, Encoder()])
def test_fast(tiny, monkeypatch, encoder):
    if DEVICE == "cpu":
        monkeypatch.setattr(torch, "cudnn_convolution_relu", lambda *given: torch.conv2d(*given).relu())
    assert_fuses(tiny("fast", encoder))


@pytest.mark.parametrize("encoder", [None, Encoder()])
def test_naf(tiny, encoder):
    pytest.importorskip("cpadnet.nn.kernels", exc_type=ImportError)
    assert_fuses(tiny("naf", encoder, widths=(32, 64), blocks=(1, 1)))
