"""The range of values that enters each convolution that a CPU may run in 8-bit integers.

Those are the `fast` network's coarse blocks, which do nearly half of its arithmetic. The others carry
the picture's own detail, and keep their precision.
"""

import torch
from torch import Tensor, nn

from cpadnet.camera import Camera
from cpadnet.nn.fast import FastBlock
from cpadnet.nn.network import Network

_PRECISE = ("encoders.0.", "encoders.1.", "decoders.0.")
_REACH = 0.7  # The charts are harsher than photos, which gain more from finer steps than from the extremes.
_SIDE = 96
_SHOTS = [
    (iso, noise, processed)
    for iso, noise in ((100, 0.01), (3200, 0.05), (25600, 0.2))
    for processed in (True, False)
]


def input_ranges(network: Network) -> dict[str, tuple[float, float]]:
    """The least and greatest input, as measured on test charts, by the name of each convolution's weight."""
    ranges: dict[str, tuple[float, float]] = {}
    names: dict[nn.Module, str] = {
        layer: f"{name}.{part}.weight"
        for name, block in network.named_modules()
        if isinstance(block, FastBlock) and not name.startswith(_PRECISE)
        for part, layer in (("first", block.first), ("second", block.second))
    }

    def note(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        low, high = (round(_REACH * value.item(), 2) for value in inputs[0].aminmax())
        ranges[names[layer]] = low, high

    if names:
        hooks = [layer.register_forward_pre_hook(note) for layer in names]
        with torch.no_grad():
            network(*(each.to(next(network.parameters())) for each in _charts(network)))
        for hook in hooks:
            hook.remove()
    return ranges


def _charts(network: Network) -> list[Tensor]:
    """Patches of colour, fine to coarse, from black to white, under little noise and much; and conditions."""
    generator, images = torch.Generator().manual_seed(0), []
    side = _SIDE + -_SIDE % network.spec.multiple
    for patches in (3, 7, 20):
        for _, noise, _ in _SHOTS:
            colours = torch.rand(1, 3, patches, patches, generator=generator)
            image = nn.functional.interpolate(colours, size=side)
            images.append((image + noise * torch.randn(image.shape, generator=generator)).clamp(0, 1))
    if not (encoder := network.spec.encoder):
        return [torch.cat(images)]
    name = next(iter(encoder.devices), None) if encoder.f_number is None else None
    rows = [encoder.encode(Camera(iso, 1 / 100, 4, name, processed)) for iso, _, processed in _SHOTS]
    return [torch.cat(images), torch.stack([torch.from_numpy(row) for row in rows]).repeat(3, 1)]
