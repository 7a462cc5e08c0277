"""Deflating a picture's strips on every core, for PNG and TIFF."""

import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from cpadnet.photo import vips
from cpadnet.photo.frame import strips

T = TypeVar("T")


def compressor(samples: np.ndarray, *, header: bool) -> "zlib._Compress":
    """Above 8 bits a photo holds few repeats, so looking only for runs is as small and several times as fast."""
    strategy = zlib.Z_DEFAULT_STRATEGY if samples.itemsize == 1 else zlib.Z_RLE
    return zlib.compressobj(2, wbits=15 if header else -15, memLevel=9, strategy=strategy)


def map_strips(function: Callable[[slice], T], samples: np.ndarray) -> Iterator[T]:
    with ThreadPoolExecutor(vips.threads()) as pool:
        yield from pool.map(function, strips(samples))
