"""Decoded pictures on disk, in tiles, so that a patch costs a few short reads and no decode.

An entry is a NumPy file of (rows, columns, TILE, TILE, 3), in a folder named after its source's path.
Its own name holds the source's size and time, so a changed source is decoded again.
"""

import hashlib
import os
import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cpadnet.errors import DataError
from cpadnet.files import atomic

TILE = 64
_FORMAT_VERSION = 1
# Threads that want one file, such as the blocks of a .mat, wait for one decode of it.
_LOCKS = [threading.Lock() for _ in range(256)]


def folder() -> Path:
    """Outside the data's own folder, which may be read-only."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cpadnet"
    return Path(os.environ.get("CPADNET_CACHE") or default) / "pairs"


def entry(source: Path, decoder: str, decode: Callable[[], NDArray]) -> Path:
    """The entry for `source`, made if need be. Processes that race write the same bytes, atomically."""
    try:
        status = source.stat()
    except OSError as error:
        raise DataError(f"{source}: cannot be read: {error.strerror}") from error
    home = folder() / hashlib.sha256(os.fsencode(source.resolve()) + decoder.encode()).hexdigest()[:32]
    path = home / f"{_FORMAT_VERSION}-{status.st_size}-{status.st_mtime_ns}.npy"
    with _LOCKS[hash(home) % len(_LOCKS)]:
        if not _is_whole(path):
            _write(path, decode())
            for stale in set(home.glob("*.npy")) - {path}:
                stale.unlink(missing_ok=True)
    return path


def read_window(path: Path, top: int, left: int, height: int, width: int) -> NDArray:
    """The file is mapped only for this read, so memory does not grow with the number of entries."""
    rows = slice(top // TILE, -(-(top + height) // TILE))
    columns = slice(left // TILE, -(-(left + width) // TILE))
    tiles = np.load(path, mmap_mode="r")[rows, columns]
    joined = tiles.swapaxes(1, 2).reshape(len(tiles) * TILE, -1, 3)
    return np.array(joined[top % TILE :, left % TILE :][:height, :width])


def _is_whole(path: Path) -> bool:
    """A power failure can cut even a renamed file short."""
    try:
        np.load(path, mmap_mode="r")
    except OSError, EOFError, ValueError:
        return False
    return True


def _write(path: Path, pixels: NDArray) -> None:
    """A row of tiles at a time, so that no second copy of the picture is held."""
    height, width, _ = pixels.shape
    shape = -(-height // TILE), -(-width // TILE), TILE, TILE, 3
    header = {"descr": pixels.dtype.str, "fortran_order": False, "shape": shape}
    with atomic(path) as partial, partial.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for top in range(0, height, TILE):
            strip = pixels[top : top + TILE]
            strip = np.pad(strip, [(0, TILE - len(strip)), (0, -width % TILE), (0, 0)])
            file.write(strip.reshape(TILE, -1, TILE, 3).swapaxes(0, 1).tobytes())
