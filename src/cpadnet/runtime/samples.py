"""Between a picture's own sample type and the networks' float32, in which white is 1."""

import numpy as np
from numpy.typing import NDArray

from cpadnet.runtime.protocol import Pixels


def white(samples: Pixels) -> int:
    return np.iinfo(samples.dtype).max if samples.dtype.kind == "u" else 1


def to_unit(samples: Pixels) -> NDArray[np.float32]:
    """A new, contiguous array."""
    unit = samples.astype(np.float32, order="C")
    unit *= np.float32(1 / white(samples))
    return unit


def store(unit: NDArray[np.float32], out: Pixels) -> None:
    """Write to `out`, rounded and clipped if it holds integers."""
    if out.dtype.kind == "u":
        unit = unit * np.float32(white(out))
        np.rint(np.clip(unit, 0, white(out), out=unit), out=unit)
    out[...] = unit
