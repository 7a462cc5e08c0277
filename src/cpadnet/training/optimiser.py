"""The optimisers and their schedule. Rates are tensors, so that a step can be replayed as a CUDA graph."""

import math
from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from cpadnet.training.recipe import Optimiser


class Muon(torch.optim.Optimizer):
    """Momentum with each update orthogonalised (Jordan et al., 2024), scaled to share Adam's rate.

    PyTorch's own takes only matrices, one at a time; this takes convolutions, all of a shape at once.
    """

    def __init__(self, weights: Iterable[Tensor], rate: Tensor, weight_decay: float) -> None:
        by_shape = defaultdict(list)
        for weight in weights:
            by_shape[weight.shape].append(weight)
        groups = [{"params": group} for group in by_shape.values()]
        super().__init__(groups, {"lr": rate, "weight_decay": weight_decay})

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


def build_optimisers(network: nn.Module, settings: Optimiser) -> list[torch.optim.Optimizer]:
    """Adam for everything, or Muon for the dense convolutions and Adam for the rest."""
    device = next(network.parameters()).device
    rate = torch.tensor(settings.rate, device=device)
    dense = [
        layer.weight
        for layer in network.modules()
        if settings.name == "muon" and isinstance(layer, nn.Conv2d | nn.ConvTranspose2d) and layer.groups == 1
    ]
    rest = [each for each in network.parameters() if not any(each is weight for weight in dense)]
    cuda = device.type == "cuda"
    decay = 0.0 if dense else settings.weight_decay
    adam = torch.optim.AdamW(rest, rate, weight_decay=decay, fused=cuda, capturable=cuda)
    return [adam, Muon(dense, rate, settings.weight_decay)] if dense else [adam]


def rate_at(progress: float, settings: Optimiser) -> float:
    """The learning rate when a share `progress` of the run is done."""
    left = (1 + math.cos(math.pi * progress)) / 2 if settings.schedule == "cosine" else 1 - progress
    warmth = min(1, 0.01 + progress / settings.warm_up) if settings.warm_up else 1
    return warmth * (settings.final_rate + (settings.rate - settings.final_rate) * left)
