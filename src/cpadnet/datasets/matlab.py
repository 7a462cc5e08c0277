"""The one uint8 array of a MATLAB 5 file, which is all that SIDD's hold. The base install has no SciPy."""

import math
import struct
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cpadnet.errors import DataError

_UINT8, _COMPRESSED = 2, 15
_FILE_HEADER_BYTES = 128
_ENOUGH_FOR_SHAPE = 4096


def read_shape(path: Path) -> tuple[int, ...]:
    return _read(path, _ENOUGH_FOR_SHAPE)[0]


def read_array(path: Path) -> NDArray[np.uint8]:
    shape, values = _read(path, -1)
    if len(values) != math.prod(shape):
        raise DataError(f"{path}: cut short; download it again")
    return np.frombuffer(values, np.uint8).reshape(shape, order="F")


def _read(path: Path, limit: int) -> tuple[tuple[int, ...], memoryview]:
    try:
        with path.open("rb") as file:
            version = file.read(_FILE_HEADER_BYTES)[-4:]
            kind, matrix, _ = _element(memoryview(file.read(limit)))
        if kind == _COMPRESSED:
            _, matrix, _ = _element(memoryview(zlib.decompressobj().decompress(matrix)))
        _, _flags, matrix = _element(matrix)
        _, dimensions, matrix = _element(matrix)
        _, _name, matrix = _element(matrix)
        kind, values, _ = _element(matrix)
        if version == b"\x00\x01IM" and kind == _UINT8:
            return tuple(np.frombuffer(dimensions, "<i4").tolist()), values
    except OSError as error:
        raise DataError(f"{path}: cannot be read: {error.strerror}") from error
    except struct.error, zlib.error, ValueError:
        pass
    raise DataError(f"{path}: damaged, or not a MATLAB 5 file of 8-bit sRGB blocks")


def _element(data: memoryview) -> tuple[int, memoryview, memoryview]:
    """The first element's type and contents, and what follows it."""
    kind, size = struct.unpack_from("<II", data)
    if short_size := kind >> 16:
        return kind & 0xFFFF, data[4 : 4 + short_size], data[8:]
    return kind, data[8 : 8 + size], data[8 + size + -size % 8 :]
