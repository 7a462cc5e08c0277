"""What HEIC and AVIF share: their container, and how their coding is kept."""

import re
import struct
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cpadnet.photo.frame import Frame, full_scale, strips
from cpadnet.photo.vips import Data

NCLX = re.compile(rb"\0\0\0\x13colrnclx(.{6})", re.DOTALL)  # primaries, transfer and matrix follow
_FINE_BITS_PER_PIXEL = 2  # an input with more than this may be finer than a codec's usual quality
_EXTRAS = {
    rb"hdrgainmap|infe.{8,10}tmap": "gain map",
    rb"auxid:2|auxiliary:depth": "depth map",
    rb":aux:\w*matte": "portrait mattes",
}


@dataclass(frozen=True)
class Coding:
    lossless: bool = False
    fine: bool = False
    chroma: int = 444
    extra: dict[str, Any] = field(default_factory=dict)


def top_boxes(data: Data) -> dict[bytes, bytes]:
    """The contents of `meta`, and the names of the others."""
    boxes, position = {}, 0
    while position + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, position)
        if size == 1:
            size = int.from_bytes(data[position + 8 : position + 16])
        boxes[kind] = data[position : position + size] if kind == b"meta" else b""
        position += size if size >= 8 else len(data)
    return boxes


def nclx(data: Data) -> tuple[int, ...]:
    """The first primaries, transfer and matrix that the file declares. 2 means unspecified."""
    found = NCLX.search(top_boxes(data).get(b"meta", b""))
    return struct.unpack(">3H", found[1]) if found else (2, 2, 2)


def dropped(data: Data, pictures: int) -> tuple[str, ...]:
    boxes = top_boxes(data)
    names = [name for mark, name in _EXTRAS.items() if re.search(mark, boxes.get(b"meta", b""), re.DOTALL)]
    if pictures > 1 + ("gain map" in names):
        names.append("further pictures")
    if boxes.keys() & {b"moov", b"mpvd"}:
        names.append("motion clip")
    return tuple(names)


def is_fine(data: Data, samples: np.ndarray) -> bool:
    return 8 * len(data) > _FINE_BITS_PER_PIXEL * samples[..., 0].size


def is_lossless(frame: Frame, quality: int | None) -> bool:
    """These encoders treat alpha as they do colour, so only lossless coding leaves it untouched."""
    if quality:
        return quality == 100
    alpha = frame.samples[..., frame.colours :]
    return bool(frame.coding and frame.coding.lossless) or bool((alpha < full_scale(alpha.dtype)).any())


def widen(samples: np.ndarray, bit_depth: int) -> np.ndarray:
    """Decoders shift 10 or 12 bits up to 16. Repeating the top bits below them makes white 65535."""
    if bit_depth > 8:
        for rows in strips(samples):
            samples[rows] |= samples[rows] >> bit_depth
    return samples


def narrow(samples: np.ndarray, bit_depth: int) -> np.ndarray:
    """Encoders cut the low bits off, so round first."""
    if bit_depth == 8:
        return samples
    table = np.rint(np.linspace(0, 2**bit_depth - 1, 65536)).astype(np.uint16) << 16 - bit_depth
    result = np.empty(samples.shape, np.uint16)
    for rows in strips(samples):
        result[rows] = table.take(samples[rows])
    return result
