"""Small mosaics that stand for a whole picture, from which its pooled statistics are measured once.

The paper's networks pool over everything they are shown. Left to pool for themselves, neighbouring
tiles would be denoised differently, and the whole picture does not fit in memory.
"""

import numpy as np
from numpy.typing import NDArray

from cpadnet.runtime.protocol import Pixels
from cpadnet.runtime.samples import in_range

SIDE = 512
_PIECE = 128
_ALIGN = 16  # pieces keep their place in JPEG's blocks and in the network's pixel shuffles
_PHASES = ((1 / 8, 3 / 8), (5 / 8, 7 / 8), (3 / 8, 5 / 8), (7 / 8, 1 / 8))
_PIXELS_A_SAMPLE = 4 * SIDE**2


def samples(pixels: Pixels, multiple: int) -> list[Pixels]:
    """One to four mosaics of one shape, at most `SIDE` a side. Average the statistics that they give.

    Each is spread evenly over the picture. They depend on the picture alone, not on how it is tiled.
    """
    height, width = pixels.shape[:2]
    count = -(-height * width // _PIXELS_A_SAMPLE)
    phases = _PHASES[:count] if count > 1 else ((0.5, 0.5),)
    return [
        in_range(pixels[np.ix_(_lines(height, down, multiple), _lines(width, across, multiple))])
        for down, across in phases
    ]


def _lines(length: int, phase: float, multiple: int) -> NDArray[np.intp]:
    """Which rows, or columns, to take: a piece from each equal band, `phase` of the way through it."""
    if length <= SIDE:
        return np.arange(length + -length % multiple).clip(max=length - 1)
    band = length * _PIECE / SIDE
    starts = (np.arange(SIDE // _PIECE) * band + phase * (band - _PIECE)).astype(np.intp)
    return ((starts - starts % _ALIGN)[:, None] + np.arange(_PIECE)).ravel()
