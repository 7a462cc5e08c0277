"""Fused blocks against plain ones. Without a GPU, Triton, if installed, interprets the kernels."""

import pytest
import torch

from cpadnet.nn.fused import fuse
from cpadnet.vector import Encoder

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def convolution_relu(features, weight, bias, *geometry):
    assert features.dtype == weight.dtype == bias.dtype == torch.float16  # cuDNN's gets no autocast
    return torch.conv2d(features, weight, bias, *geometry).relu()


def assert_fuses(network):
    network = network.to(DEVICE, memory_format=torch.channels_last)
    fused, image = fuse(network), torch.rand(1, 3, 12, 20, device=DEVICE)
    first, second = torch.rand(2, 1, 27, device=DEVICE)
    for vector in (first, second, first):
        expected = network.residual(image, vector)
        with torch.autocast(DEVICE, torch.float16):
            result = fused.residual(image, vector)
        assert (result - expected).abs().max() < 0.02 * expected.std()


@pytest.mark.parametrize("encoder", [None, Encoder()])
def test_fast(tiny, monkeypatch, encoder):
    if DEVICE == "cpu":
        monkeypatch.setattr(torch, "cudnn_convolution_relu", convolution_relu)
    assert_fuses(tiny("fast", encoder))


@pytest.mark.parametrize("encoder", [None, Encoder()])
def test_naf(tiny, encoder):
    pytest.importorskip("cpadnet.nn.kernels", exc_type=ImportError)
    assert_fuses(tiny("naf", encoder, widths=(32, 64), blocks=(1, 1)))
