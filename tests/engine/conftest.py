from dataclasses import replace

import numpy as np
import pytest
import torch

from cpadnet import Denoiser
from cpadnet.models import locate, read_spec
from cpadnet.nn import build_network, save_network


@pytest.fixture(scope="session")
def random_network():
    """A network in which every layer counts, even those that start at zero. By default, of `fast`'s shape."""

    def make(spec=None, **changes):
        torch.manual_seed(0)
        network = build_network(replace(spec or read_spec(locate("fast")), **changes))
        for parameter in network.requires_grad_(False).eval().parameters():
            if not parameter.any():
                parameter.normal_(0, 0.1)
        image, encoder = torch.rand(1, 3, 16, 16), network.spec.encoder
        change = network(image, encoder and torch.rand(1, encoder.size)) - image
        for (
            parameter
        ) in network.head.parameters():  # to change a picture by a level or two, as a trained one does
            parameter *= 0.007 / change.square().mean().sqrt()
        return network

    return make


@pytest.fixture(scope="session")
def checkpoint(random_network, tmp_path_factory):
    path = tmp_path_factory.mktemp("engine") / "random.safetensors"
    save_network(random_network(), path)
    return path


@pytest.fixture(scope="session")
def denoiser(checkpoint):
    """Random weights on the shipped graph, in small tiles."""
    return Denoiser(checkpoint, "cpu", tile=160)


@pytest.fixture(scope="session")
def picture():
    """Gradients and an edge under noise, in any size and type."""

    def make(height=48, width=64, dtype=np.uint8, noise=0.05):
        rows, columns = np.mgrid[:height, :width]
        clean = np.stack([rows / height, columns / width, (rows > columns) * 1.0], axis=-1) * 0.6 + 0.2
        unit = np.clip(clean + np.random.default_rng(0).normal(0, noise, clean.shape), 0, 1)
        return (np.rint(unit * np.iinfo(dtype).max) if np.dtype(dtype).kind == "u" else unit).astype(dtype)

    return make


@pytest.fixture(scope="session")
def by_pytorch():
    def run(network, pixels, shot):
        condition = network.spec.encoder and torch.tensor(network.spec.encoder.encode(shot))[None]
        with torch.no_grad():
            return network(torch.tensor(pixels).permute(2, 0, 1)[None], condition)[0].permute(1, 2, 0).numpy()

    return run
