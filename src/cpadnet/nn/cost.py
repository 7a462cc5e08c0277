"""A network's size and work, as the paper's Table 1 gives them."""

from typing import NamedTuple

import torch

from cpadnet.models.spec import ModelSpec
from cpadnet.nn.build import build_network


class Cost(NamedTuple):
    parameters: int
    macs: int
    """Multiply-accumulates in convolutions and linear layers, as in Table 1."""
    attention_macs: int
    """Those in attention's matrix products, which Table 1 leaves out."""


def count_cost(spec: ModelSpec, size: int = 256) -> Cost:
    """The cost of one `size` x `size` picture. Only shapes are traced, so nothing is allocated."""
    from torch.utils.flop_counter import FlopCounterMode  # slow: it imports Triton

    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        network = build_network(spec)
        network(torch.empty(1, 3, size, size), torch.empty(1, spec.encoder.size) if spec.encoder else None)
    attention = counter.get_flop_counts()["Global"].get(torch.ops.aten.bmm, 0)
    parameters = sum(parameter.numel() for parameter in network.parameters())
    return Cost(parameters, (counter.get_total_flops() - attention) // 2, attention // 2)
