"""What the tiling asks of a back end."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from cpadnet.models import ModelSpec

Pixels = NDArray[Any]
"""H x W x 3: uint8 or uint16 over the type's whole range, or float32 with white at 1."""
Condition = NDArray[np.float32] | None
"""One row from `spec.encoder`; None for an unconditioned network."""
Region = tuple[slice, slice]


class Runner(Protocol):
    """One network on one device. Any number of threads may call it, and it keeps to its share of cores."""

    spec: ModelSpec
    tile: int
    """The longest side of a tile that suits the device."""
    workers: int
    """How many calls of `run` at once keep the device busy."""

    def warm(self) -> None:
        """Do now whatever loading the first call would do."""

    def survey(self, pixels: Pixels, condition: Condition) -> Any:
        """What the tiles of this whole picture must share, such as pooled statistics; None if nothing."""

    def run(self, window: Pixels, condition: Condition, survey: Any, core: Region, out: Pixels) -> None:
        """Denoise `window`, and write the `core` of the result to `out`, in `out`'s own type and range.

        The window's sides are multiples of `spec.multiple`. It may be a read-only view with any strides.
        With `survey` None it is the whole picture. Integers are rounded and clipped, floats are not.
        """
