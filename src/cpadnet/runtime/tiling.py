"""A picture as overlapping tiles, so that memory does not grow with it."""

import math
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from cpadnet.runtime.protocol import Condition, Pixels, Region, Runner
from cpadnet.runtime.samples import empty_planes, in_range, to_planes

_MARGIN = {"fast": 16, "naf": 32, "restormer": 48}
"""How far, in pixels, a tile's window reaches past its core at least, for no seam to show."""
_WIDER_MARGINS = {0.045: 32, 0.1: 48, 0.2: 64}
"""Under heavy noise a network looks further. The keys are the mean of `_differences`."""
_BORDER = 16
"""Mirrored round a picture that is mostly flat, where the few levels by which a network errs at an edge
would show. Noise hides that error, and mirrored noise looks like detail."""
_PROBES = 64


@dataclass(frozen=True)
class Tile:
    """The network sees `window`, and its result is kept for `core`. Both are rows, then columns."""

    core: Region
    window: Region


def overlap(one: Region, other: Region) -> Region:
    rows, columns = (
        slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(one, other, strict=True)
    )
    return rows, columns


def _differences(pixels: Pixels) -> Pixels:
    """How far some pixels, spread over the picture, are from others nearby, in 0..1."""
    rows, columns = (np.linspace(0, length - 1, _PROBES, dtype=int) for length in pixels.shape[:2])
    here, near = (
        to_planes(in_range(pixels[np.ix_((rows - 3 * k).clip(0), (columns - 2 * k).clip(0))])) for k in (0, 1)
    )
    return np.abs(here - near)


def margin_for(pixels: Pixels, architecture: str) -> int:
    """The margin that this picture needs."""
    roughness = _differences(pixels).mean()
    wider = [margin for least, margin in _WIDER_MARGINS.items() if roughness > least]
    return max([_MARGIN[architecture], *wider])


def grid(height: int, width: int, side: int, margin: int, multiple: int) -> list[Tile]:
    """Tiles in reading order, whose cores cover the picture once. `side` 0 gives a single tile.

    Windows start on multiples of `multiple`, so that they are downsampled as the whole would be, and may
    reach past the bottom and right edges to be a multiple themselves.
    """
    spans = (_spans(length, side, margin, multiple) for length in (height, width))
    return [Tile((row[0], column[0]), (row[1], column[1])) for row, column in product(*spans)]


def _spans(length: int, side: int, margin: int, multiple: int) -> list[tuple[slice, slice]]:
    """Cores and windows along one axis: the fewest that `side` allows, of nearly equal size."""
    units, overlap = math.ceil(length / multiple), math.ceil(2 * margin / multiple)
    longest = max(side // multiple, 2 * overlap) if side else units
    count = 1 if units <= longest else math.ceil((units - overlap) / (longest - overlap))
    step = math.ceil((units - overlap) / count)
    starts = [index * step for index in range(count)]
    edges = [0, *(start * multiple + overlap * multiple // 2 for start in starts[1:]), length]
    return [
        (
            slice(edges[i], edges[i + 1]),
            slice(start * multiple, min(start + step + overlap, units) * multiple),
        )
        for i, start in enumerate(starts)
    ]


class Job:
    """One picture under one setting of the camera's dials: its tiles, and the network's result for each."""

    def __init__(self, runner: Runner, pixels: Pixels, conditions: list[Condition], side: int | None) -> None:
        self.pixels = pixels
        self._margin = margin_for(pixels, runner.spec.architecture)
        self.tiles = grid(
            pixels.shape[0],
            pixels.shape[1],
            runner.tile if side is None else side,
            self._margin,
            runner.spec.multiple,
        )
        ours = runner.spec.encoder and runner.spec.encoder.steerable  # The paper's models run as published.
        flat = ours and np.mean(_differences(pixels) < 0.5 / 255) > 0.5
        self._border = math.lcm(_BORDER, runner.spec.multiple) if flat else 0
        self.workers = runner.workers
        self._runner, self._conditions = runner, conditions
        self._surveys: dict[bool, Any] = {}
        self._surveying = threading.Lock()

    def part(self, tile: Tile, core: Region) -> Tile:
        """The least tile that gives the same pixels as `tile` for `core`, which lies in its own."""
        reach = self._runner.spec.reach
        return tile if reach is None else Tile(core, overlap(self.around(core, reach).window, tile.window))

    def around(self, core: Region, margin: int | None = None) -> Tile:
        """A tile off the grid, for any `core`. By default it has the grid's margin."""
        unit = self._runner.spec.multiple
        reach = math.ceil((self._margin if margin is None else margin) / unit)
        rows, columns = (
            slice(
                max(span.start // unit - reach, 0) * unit,
                min(math.ceil(span.stop / unit) + reach, math.ceil(length / unit)) * unit,
            )
            for span, length in zip(core, self.pixels.shape, strict=False)
        )
        return Tile(core, (rows, columns))

    def result(self, tile: Tile, strong: bool = False, out: Pixels | None = None) -> Pixels:
        """The tile's core, denoised: in `out`, or else as unclipped float32."""
        source = self.pixels[tile.core]
        out = empty_planes(source) if out is None else out
        window, (rows, columns) = self._padded(tile)
        arguments = self._conditions[strong], self.survey(strong), (rows, columns)
        if source.dtype.kind == "u":
            self._runner.run(window, *arguments, out)
        else:
            # Networks know only 0..1. What lies beyond it is set aside, and put back afterwards.
            seen, result = in_range(window), empty_planes(source)
            self._runner.run(seen, *arguments, result)
            out[...] = result + np.where(np.isfinite(source), source - seen[rows, columns], 0)
        return out

    def _padded(self, tile: Tile) -> tuple[Pixels, list[slice]]:
        """The tile's window, mirrored where it passes the picture's edge, and its core's place in that."""
        window, widths, place = self.pixels[tile.window], [], []
        for core, span, length in zip(tile.core, tile.window, self.pixels.shape, strict=False):
            before = self._border * (span.start == 0)
            after = span.stop - length + self._border if span.stop >= length else 0
            widths.append((before, after))
            place.append(slice(core.start - span.start + before, core.stop - span.start + before))
        return np.pad(window, [*widths, (0, 0)], "symmetric") if np.any(widths) else window, place

    def survey(self, strong: bool) -> Any:
        with self._surveying:
            if len(self.tiles) > 1 and strong not in self._surveys:
                self._surveys[strong] = self._runner.survey(self.pixels, self._conditions[strong])
            return self._surveys.get(strong)

    def assemble(self, render: Callable[[Tile, Pixels], object], in_place: bool) -> Pixels:
        """The whole picture, from `render(tile, out)` of every tile, several at once."""
        whole = self.pixels if in_place else np.empty(self.pixels.shape, self.pixels.dtype)

        def work(tile: Tile) -> tuple[Tile, Pixels]:
            out = np.empty_like(whole[tile.core]) if in_place else whole[tile.core]
            render(tile, out)
            return tile, out

        # In place, a core is held back until every window that overlaps it has been read.
        lag = sum(tile.core[0].start == 0 for tile in self.tiles) + 1
        held: deque[tuple[Tile, Pixels]] = deque()
        with ThreadPoolExecutor(self.workers) as pool:
            for finished in pool.map(work, self.tiles):
                if in_place:
                    held.append(finished)
                while len(held) > lag or (held and finished[0] is self.tiles[-1]):
                    tile, out = held.popleft()
                    whole[tile.core] = out
        return whole
