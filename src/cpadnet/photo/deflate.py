"""Deflating a picture's strips on every core, for PNG and TIFF."""

import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from cpadnet.photo import vips
from cpadnet.photo.frame import strips


def compressor(*, header: bool) -> zlib._Compress:
    """A photo holds few repeats, so looking only for runs is about as small, and several times as fast."""
    return zlib.compressobj(wbits=15 if header else -15, memLevel=9, strategy=zlib.Z_RLE)


def map_strips[T](function: Callable[[slice], T], samples: np.ndarray) -> Iterator[T]:
    with ThreadPoolExecutor(vips.threads()) as pool:
        yield from pool.map(function, strips(samples))
