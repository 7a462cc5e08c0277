"""Tiles for the screen. The network's results are kept, so that only a change of dial or model reruns it."""

import io
import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from cpadnet.controls import Controls
from cpadnet.denoiser import Denoiser
from cpadnet.photo import Photo, read_photo, thumbnail, to_display, vips
from cpadnet.runtime.protocol import Pixels, Region
from cpadnet.runtime.tiling import Job, Tile, overlap
from cpadnet.web.cache import Cache

Box = tuple[int, int, int, int]
"""Left, top, width and height."""

_STRIP_ROWS = 512  # a multiple of every reduction
_MOST_TILE_BYTES = 1 << 30
_BYTES_IN_VIEW = 32  # a pixel: its normal and strong results in float32, and some to spare


class Previews:
    """Everything that the server remembers of pictures, in caches that are bounded in bytes."""

    def __init__(self) -> None:
        self.thumbnails: Cache[bytes] = Cache(16 << 20, len)
        self.photos: Cache[Photo] = Cache(160 << 20, lambda photo: photo.pixels.nbytes)
        # Apart, or the full-size tiles of one large photo would push out the small ones made from them.
        self.full: Cache[tuple[Region, Pixels]] = Cache(128 << 20, lambda kept: kept[1].nbytes)
        self.reduced: Cache[Pixels] = Cache(128 << 20)
        self._job: tuple[Hashable, Job] | None = None

    def thumbnail(self, path: Path, size: int) -> bytes:
        return self.thumbnails.get((_version(path), size), lambda: _jpeg(thumbnail(path, size)))

    def open(
        self, path: Path, denoiser: Denoiser, controls: Controls, reduction: int, within: Box | None
    ) -> Preview:
        denoiser.check_strength(controls)
        version = _version(path)
        photo = self.photos.get(version, lambda: read_photo(path))
        key = version, denoiser, controls.override
        # A job is reused for its survey of the whole picture, which takes the paper's networks seconds.
        latest = self._job
        if latest is None or latest[0] != key:
            latest = self._job = key, denoiser.prepare(photo.pixels, photo.info.camera, controls.override)
        pixels = photo.pixels
        if reduction > 1:
            pixels = self.reduced.get((version, reduction), partial(_shrink, pixels, reduction))
        return Preview(self, key, photo, latest[1], controls, reduction, pixels, within)


@dataclass(frozen=True)
class Preview:
    """One photo under one set of controls. `pixels` and the tiles are `reduction` times smaller each way.

    Blending is linear, so zoomed out it is done on shrunken results, at a fraction of the cost. Zoomed in,
    tiles may be cut to what lies `within` a box of the photo.
    """

    previews: Previews
    key: Hashable
    photo: Photo
    job: Job
    controls: Controls
    reduction: int
    pixels: Pixels
    within: Box | None

    def boxes(self) -> list[Box]:
        """The export's own tiles."""
        cores = (tile.core for tile in self.job.tiles)
        return [(x.start, y.start, x.stop - x.start, y.stop - y.start) for y, x in cores]

    def has(self, index: int) -> bool:
        """Whether there is such a tile, and some of it is wanted."""
        return index < len(self.job.tiles) and (
            not self.within or all(span.start < span.stop for span in self._core(index))
        )

    def make_room(self, tiles: list[int]) -> None:
        """Let the cache grow to a large screen's view, or each move of a slider would rerun the network."""
        cache = self.previews.full if self.reduction == 1 else self.previews.reduced
        pixels = sum(self.pixels[self._whole(index)].size // 3 for index in tiles)
        cache.limit = max(cache.limit, min(pixels * _BYTES_IN_VIEW, _MOST_TILE_BYTES))

    def before(self, index: int) -> bytes:
        return self._rgba(self.pixels[self._core(index)])

    def after(self, index: int) -> bytes:
        core, size = self._core(index), self.pixels.shape
        if not self.controls.needs_normal(core, size):
            return self.before(index)
        strong = self._result(index, True) if self.controls.needs_strong(core, size) else None
        return self._rgba(self.controls.blend(self.pixels, core, self._result(index, False), strong))

    def _whole(self, index: int) -> Region:
        rows, columns = (
            slice(math.ceil(span.start / self.reduction), math.ceil(span.stop / self.reduction))
            for span in self.job.tiles[index].core
        )
        return rows, columns

    def _core(self, index: int) -> Region:
        if not self.within:
            return self._whole(index)
        left, top, width, height = self.within
        return overlap(self._whole(index), (slice(top, top + height), slice(left, left + width)))

    def _result(self, index: int, strong: bool) -> Pixels:
        whole = self.job.tiles[index].core
        if self.reduction == 1:
            return self._full_size(index, strong, self._core(index))
        top, left = (-span.start % self.reduction for span in whole)
        return self.previews.reduced.get(
            (self.key, index, strong, self.reduction),
            lambda: _shrink(self._full_size(index, strong, whole)[top:, left:], self.reduction),
        )

    def _full_size(self, index: int, strong: bool, core: Region) -> Pixels:
        """The network is run on a tile at most twice: for the part first asked for, and for all of it."""
        tile, cache, key = self.job.tiles[index], self.previews.full, (self.key, index, strong)

        def run(tile: Tile) -> tuple[Region, Pixels]:
            return tile.core, self.job.result(tile, strong)

        first = key if key in cache else (key, "part")
        kept, result = cache.get(first, partial(run, self.job.part(tile, core) if first != key else tile))
        if overlap(kept, core) != core:
            kept, result = cache.get(key, partial(run, tile))
        (top, left), (rows, columns) = (span.start for span in kept), core
        return result[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]

    def _rgba(self, pixels: Pixels) -> bytes:
        """As a canvas takes them. Over loopback, sending these costs less than any compression."""
        return Image.fromarray(to_display(self.photo, pixels)).tobytes("raw", "RGBX")


def _version(path: Path) -> Hashable:
    """Changes when an editor rewrites the file."""
    status = path.stat()
    return path, status.st_mtime_ns, status.st_size


def _shrink(pixels: Pixels, by: int) -> Pixels:
    """The mean of each `by` x `by` block. In strips, since a rotated view has to be copied."""
    strips = (pixels[top : top + _STRIP_ROWS] for top in range(0, len(pixels), _STRIP_ROWS))
    shrunk = (vips.from_array(strip).shrink(by, by, ceil=True) for strip in strips)
    return np.concatenate([vips.to_array(image) for image in shrunk])


def _jpeg(pixels: Pixels) -> bytes:
    picture = io.BytesIO()
    Image.fromarray(pixels).save(picture, "JPEG", quality=85)
    return picture.getvalue()
