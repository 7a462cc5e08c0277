"""A measure of NAF features that grow out of hand.

A NAF block multiplies its features together, so on a picture unlike any that it has seen, they can swell
thirtyfold. Later blocks then add too little to matter, and a loss on the result hardly reaches the cause.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from torch import Tensor, nn

from cpadnet.nn import Network
from cpadnet.nn.naf import NafBlock

_USUAL = 0.3  # the log of a growth that a block on the way up seldom passes on a photo


@contextmanager
def swelling(network: Network) -> Iterator[list[Tensor]]:
    """Gathers, as each NAF block on the way up runs, how far it passes the usual growth for each picture."""
    excesses: list[Tensor] = []

    def note(_: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        before, after = (each.square().mean((1, 2, 3)) for each in (inputs[0].detach(), output))
        excesses.append(((after / before).log() / 2 - _USUAL).relu())

    with ExitStack() as hooks:
        for name, block in network.named_modules():
            if isinstance(block, NafBlock) and name.startswith("decoders."):
                hooks.enter_context(block.register_forward_hook(note))
        yield excesses
