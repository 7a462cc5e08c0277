"""The range of values that enters each convolution that a CPU may run in 8-bit integers.

Those are in the `fast` network's blocks, but for the last: rounded there, a 16-bit picture would band.
The path that carries the picture's own detail past the blocks keeps its precision too.
"""

import torch
from torch import Tensor, nn

from cpadnet.camera import Camera
from cpadnet.models.spec import Ranges
from cpadnet.nn.fast import FastBlock
from cpadnet.nn.network import Network

_PRECISE = "decoders.0."
# Shares of the charts' extremes. A block's input gains more from finer steps than it loses by clipping.
_REACH = {"first": 0.55, "second": 1.0}
_SIDE = 96
_SHOTS = [
    (iso, noise, processed)
    for iso, noise in ((100, 0.01), (3200, 0.05), (25600, 0.2))
    for processed in (True, False)
]


def input_ranges(network: Network) -> Ranges:
    """Each channel's least and greatest input on test charts, by the name of the convolution's weight."""
    ranges: Ranges = {}
    names: dict[nn.Module, tuple[str, float]] = {
        block.get_submodule(part): (f"{name}.{part}.weight", reach)
        for name, block in network.named_modules()
        for part, reach in _REACH.items()
        if isinstance(block, FastBlock) and not name.startswith(_PRECISE)
    }

    def note(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        name, reach = names[layer]
        low, high = (reach * inputs[0].transpose(0, 1).flatten(1).double()).aminmax(dim=1)
        high = high.clamp(min=high.max() / 2)  # for a channel that the charts hardly stir
        ranges[name] = torch.stack([low, high]).round(decimals=2).tolist()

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
