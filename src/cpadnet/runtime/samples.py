"""Between a picture's own sample type and the networks' float32, in which white is 1."""

import numpy as np
from numpy.typing import NDArray

from cpadnet.runtime.protocol import Pixels


def white(samples: Pixels) -> int:
    return np.iinfo(samples.dtype).max if samples.dtype.kind == "u" else 1


def to_planes(pixels: Pixels) -> NDArray[np.float32]:
    """H x W x 3 as a new 3 x H x W. NumPy is several times faster on planes, above all in a rotated view."""
    planes = pixels.transpose(2, 0, 1).astype(np.float32, order="C")
    planes *= np.float32(1 / white(pixels))
    return planes


def store(planes: NDArray[np.float32], out: Pixels) -> None:
    """Write 3 x H x W to H x W x 3, rounded and clipped if `out` holds integers."""
    for channel, plane in enumerate(planes):
        if out.dtype.kind == "u":
            plane = plane * np.float32(white(out))
            np.rint(np.clip(plane, 0, white(out), out=plane), out=plane)
        out[..., channel] = plane


def empty_planes(like: Pixels) -> Pixels:
    """A float32 H x W x 3 that lies in memory as planes."""
    return np.empty((3, *like.shape[:2]), np.float32).transpose(1, 2, 0)


def in_range(pixels: Pixels) -> Pixels:
    """What a network may be shown: floats within 0..1, and a neighbour in place of NaN or infinity."""
    if pixels.dtype.kind == "u":
        return pixels
    if not (finite := np.isfinite(pixels)).all():
        pixels = np.nan_to_num(np.where(finite, pixels, np.roll(pixels, 1, axis=1)))
    return np.clip(pixels, 0, 1).astype(np.float32, copy=False)
