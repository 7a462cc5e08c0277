"""The optimisers and their schedule. Rates are tensors, so that a step can be replayed as a CUDA graph."""

import math
from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from cpadnet.nn import Network
from cpadnet.training.natural import Natural
from cpadnet.training.recipe import Optimiser

_HEAD_PACE = 0.125  # the last layer gives the noise, which is far smaller than the features


class Muon(torch.optim.Optimizer):
    """Momentum with each update orthogonalised (Jordan et al., 2024), scaled to share Adam's rate.

    PyTorch's own takes only matrices, one at a time; this takes convolutions, all of a shape at once.
    """

    def __init__(self, groups: list[dict[str, Any]], weight_decay: float) -> None:
        """The weights in a group have one shape."""
        super().__init__(groups, {"weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            weights, rate = group["params"], group["lr"]
            gradients = torch.stack([weight.grad for weight in weights]).flatten(2)
            state = self.state[weights[0]]
            if not state:
                state["momentum"] = torch.zeros_like(gradients)
            update = _orthogonalise(gradients.lerp(state["momentum"].lerp_(gradients, 0.05), 0.95))
            stacked = torch.stack(weights).flatten(2) * (1 - rate * group["weight_decay"])
            stacked -= update * (rate * 0.2 * math.sqrt(max(update.shape[1:])))
            for weight, value in zip(weights, stacked, strict=True):
                weight.copy_(value.view(weight.shape))


def _orthogonalise(matrices: Tensor) -> Tensor:
    """Newton-Schulz steps that bring every singular value near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalise(matrices.mT).mT
    result = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    result = result.bfloat16() if result.is_cuda else result
    for _ in range(5):
        gram = result @ result.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        result = torch.baddbmm(result, polynomial, result, beta=3.4445)
    return result.float()


def build_optimisers(network: Network, settings: Optimiser) -> list[torch.optim.Optimizer]:
    """Adam or `Natural` for everything, or Muon for the dense convolutions and Adam for the rest.

    Each group has a `pace`, by which to multiply the scheduled rate.
    """
    device, muon = network.head.weight.device, settings.name == "muon"
    if settings.name == "natural":
        rate = torch.tensor(settings.rate, device=device)
        return [Natural(network.parameters(), rate, settings.weight_decay)]
    groups: dict[tuple[torch.Size | None, float], list[Tensor]] = defaultdict(list)
    for layer in network.modules():
        dense = muon and isinstance(layer, nn.Conv2d | nn.ConvTranspose2d) and layer.groups == 1
        pace = _HEAD_PACE if muon and layer is network.head else 1.0
        for parameter in layer.parameters(recurse=False):
            groups[parameter.shape if dense and parameter.ndim > 1 else None, pace].append(parameter)

    def select(for_muon: bool) -> list[dict[str, Any]]:
        return [
            {"params": parameters, "pace": pace, "lr": torch.tensor(settings.rate, device=device)}
            for (shape, pace), parameters in groups.items()
            if (shape is not None) == for_muon
        ]

    cuda, decay = device.type == "cuda", 0.0 if muon else settings.weight_decay
    adam = torch.optim.AdamW(select(False), weight_decay=decay, fused=cuda, capturable=cuda)
    return [adam, Muon(select(True), settings.weight_decay)] if muon else [adam]


@torch.no_grad()
def prime_for_muon(network: Network) -> None:
    """Start a new network as the identity, but with every block open: Muon moves a closed one blindly."""
    for name, parameter in network.named_parameters():
        if name.startswith("head."):
            parameter.zero_()
        elif name.endswith("_gain"):
            parameter.fill_(0.3)


def rate_at(progress: float, settings: Optimiser) -> float:
    """The learning rate when a share `progress` of the run is done."""
    left = (1 + math.cos(math.pi * progress)) / 2 if settings.schedule == "cosine" else 1 - progress
    warmth = min(1, 0.01 + progress / settings.warm_up) if settings.warm_up else 1
    return warmth * (settings.final_rate + (settings.rate - settings.final_rate) * left)
