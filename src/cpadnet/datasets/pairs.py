"""Noisy and clean pictures with their settings, whatever layout they came in."""

import random
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cpadnet.camera import Camera
from cpadnet.cores import usable_cores
from cpadnet.datasets.pictures import Picture
from cpadnet.errors import CpadnetError, DataError

Split = Literal["train", "test"]

_FAULTS_NAMED = 5
_MAX_DECODERS = 8


@dataclass(frozen=True)
class Pair:
    """Pairs of one `scene` show the same things, and so belong on the same side of a validation split."""

    noisy: Picture
    clean: Picture
    camera: Camera
    scene: str


class Listing(NamedTuple):
    """The pairs that a layout names. Their files have not been checked."""

    name: str
    pairs: list[Pair]


class PairSet:
    """A checked list of pairs. It holds no pixels, and can be sent to other processes.

    Pictures are H x W x 3 RGB, both uint8 or both uint16. `name` is what a model's `trained_on` lists.
    """

    def __init__(self, name: str, pairs: Sequence[Pair]) -> None:
        self.name = name
        self.pairs = tuple(pairs)
        shapes: dict[Picture, tuple[int, int]] = {}
        faults = []
        for picture in self._pictures():
            try:
                if not picture.path.is_file():
                    raise DataError(f"{picture.path}: no such file")
                shapes[picture] = picture.shape()
            except CpadnetError as error:
                faults.append(str(error))
        for pair in self.pairs:
            noisy, clean = shapes.get(pair.noisy), shapes.get(pair.clean)
            if noisy and clean and noisy != clean:
                faults.append(
                    f"{pair.noisy.path} is {noisy[1]} x {noisy[0]} "
                    f"but {pair.clean.path} is {clean[1]} x {clean[0]}"
                )
        raise_faults(faults)
        self._shapes = [shapes[pair.noisy] for pair in self.pairs]

    def __len__(self) -> int:
        return len(self.pairs)

    def shape(self, index: int) -> tuple[int, int]:
        return self._shapes[index]

    def read(self, index: int) -> tuple[NDArray, NDArray]:
        """The whole of (noisy, clean)."""
        pair = self.pairs[index]
        return _same_depth(pair.noisy.read(), pair.clean.read())

    def read_patch(self, index: int, top: int, left: int, size: int) -> tuple[NDArray, NDArray]:
        """A square of (noisy, clean), from the cache on disk."""
        pair, (height, width) = self.pairs[index], self.shape(index)
        if not (0 <= top <= height - size and 0 <= left <= width - size):
            raise DataError(
                f"{pair.noisy.path}: a {size} px patch at {left}, {top} does not fit in {width} x {height}"
            )
        window = top, left, size, size
        return _same_depth(pair.noisy.read_window(*window), pair.clean.read_window(*window))

    def prepare(self, progress: Callable[[int, int], object] = lambda done, total: None) -> None:
        """Fill the cache now, so that a damaged file is named before training and not during it."""
        # One picture a file, in an order of this process's own, so that several processes share the work.
        pictures = list({picture.path: picture for picture in self._pictures()}.values())
        random.SystemRandom().shuffle(pictures)
        with ThreadPoolExecutor(min(usable_cores(), _MAX_DECODERS)) as pool:
            for done, _ in enumerate(pool.map(Picture.cached, pictures), 1):
                progress(done, len(pictures))

    def _pictures(self) -> Iterable[Picture]:
        return dict.fromkeys(picture for pair in self.pairs for picture in (pair.noisy, pair.clean))


def raise_faults(faults: Iterable[str]) -> None:
    """Name the first few faults in one error, if there are any."""
    if distinct := list(dict.fromkeys(faults)):
        more = f"; and {len(distinct) - _FAULTS_NAMED} more" if len(distinct) > _FAULTS_NAMED else ""
        raise DataError("; ".join(distinct[:_FAULTS_NAMED]) + more)


def _same_depth(noisy: NDArray, clean: NDArray) -> tuple[NDArray, NDArray]:
    if noisy.dtype == clean.dtype:
        return noisy, clean
    widen = np.uint16(257)
    return (noisy * widen, clean) if noisy.dtype == np.uint8 else (noisy, clean * widen)
