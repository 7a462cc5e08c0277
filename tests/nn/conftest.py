import os

import pytest
import torch

from cpadnet.models import ModelSpec
from cpadnet.nn import build_network
from cpadnet.vector import Encoder

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # read when Triton is imported

SHAPES = {
    "fast": {"widths": (8, 16), "blocks": (1, 1)},
    "naf": {"widths": (8, 16, 32), "blocks": (1, 2, 1)},
    "restormer": {"widths": (8, 16, 32), "blocks": (1, 2, 1), "heads": (1, 2, 4), "refinement_blocks": 1},
}
STEERABLE = Encoder(steerable=True)


@pytest.fixture
def tiny():
    """Makes a small network in which every weight matters: none is left at its starting zero."""

    def make(architecture, encoder=STEERABLE, **shape):
        torch.manual_seed(0)
        network = build_network(ModelSpec(architecture, encoder=encoder, **SHAPES[architecture] | shape))
        for parameter in network.requires_grad_(False).parameters():
            parameter += torch.randn_like(parameter) * (0.2 if parameter.numel() <= 256 else 0.02)
        return network.eval()

    return make
