"""What passes between the codecs and the rest: samples as a file stores them, and serialised metadata."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

_STRIP_PIXELS = 1 << 18


@dataclass(frozen=True)
class Frame:
    """H x W x bands of uint8, uint16 or float32, at full scale whatever `bit_depth` is.

    The bands are grey, RGB or CMYK (amounts of ink), and then any alpha.
    """

    samples: np.ndarray
    bit_depth: int
    cmyk: bool = False
    icc: bytes | None = None
    cicp: tuple[int, int] | None = None  # ITU-T H.273 primaries and transfer, as HEIF and PNG declare them
    implied_icc: bytes | None = None  # stands for colour that the file declares without a profile
    dpi: tuple[float, float] | None = None
    iptc: bytes = b""
    resources: bytes = b""  # Photoshop's, less the IPTC
    extended_xmp: bytes = b""
    gain_maps: tuple[bytes, ...] = ()  # each a JPEG file, laid out as the samples are
    coding: Any = None  # a codec's note to itself, for writing the same format again
    dropped: tuple[str, ...] = ()  # parts of the file that no output can hold
    native: tuple[str, ...] = ()  # parts that only the same format can hold

    @property
    def colours(self) -> int:
        """How many bands are not alpha."""
        return 4 if self.cmyk else 1 if self.samples.shape[2] < 3 else 3

    @property
    def profile(self) -> bytes | None:
        """The ICC profile that describes the samples; None for sRGB."""
        return self.icc or self.implied_icc


def full_scale(dtype: np.dtype) -> int:
    return 1 if dtype.kind == "f" else np.iinfo(dtype).max


def cast(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Floats, already on the scale of `dtype`, rounded and clipped into it."""
    if dtype.kind != "f":
        values = np.fmin(np.fmax(np.rint(values), 0), full_scale(dtype))
    return values.astype(dtype, copy=False)


def strips(samples: np.ndarray) -> Iterator[slice]:
    """Runs of rows small enough that arithmetic on one stays in the cache and costs no memory to speak of."""
    height, width = samples.shape[:2]
    rows = max(1, _STRIP_PIXELS // width)
    return (slice(top, top + rows) for top in range(0, height, rows))


def upright(samples: np.ndarray, orientation: int) -> np.ndarray:
    """A view of stored samples as they are displayed under an EXIF orientation."""
    turned = samples.swapaxes(0, 1) if orientation > 4 else samples
    return turned[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def as_stored(samples: np.ndarray, orientation: int) -> np.ndarray:
    """The inverse of `upright`."""
    return upright(samples, {6: 8, 8: 6}.get(orientation, orientation))


def packed(samples: np.ndarray) -> np.ndarray:
    """Contiguous samples. Copying a turned picture a band at a time is several times faster than at once."""
    if samples.flags.c_contiguous:
        return samples
    result = np.empty(samples.shape, samples.dtype)
    for rows in strips(samples):
        for band in range(samples.shape[2]):
            result[rows, :, band] = samples[rows, :, band]
    return result
