"""See-in-the-Dark: `Sony_train_list.txt` and its like, beside `Sony/short/` and `Sony/long/`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from cpadnet.camera import Camera, parse_f_number, parse_iso, parse_shutter
from cpadnet.datasets.pairs import Listing, Pair, Split
from cpadnet.datasets.pictures import Picture
from cpadnet.datasets.text import read_lines
from cpadnet.errors import DataError, SettingError

_CAMERAS = {"Sony": "Sony a7S II", "Fuji": "Fujifilm X-T2"}
_RAW_SUFFIXES = (".ARW", ".RAF")
_LISTS = {"train": ("train", "val"), "test": ("test",)}
_ROW = re.compile(r"(\S*?(\d+)_\d+_([\d.]+s)\.\w+)\s+(\S+)\s+(ISO\s*\S+)\s+(F\s*\S+)", re.IGNORECASE)


class DevelopedRaw(Picture):
    """A RAW file as the paper develops it, by rawpy's defaults. That is slow, so it is done only once."""

    def shape(self) -> tuple[int, int]:
        with self._opened() as raw:
            sizes = raw.sizes
        return (sizes.width, sizes.height) if sizes.flip & 4 else (sizes.height, sizes.width)

    def decode(self) -> NDArray:
        with self._opened() as raw:
            return raw.postprocess()

    def read(self) -> NDArray:
        return self.read_window(0, 0, *self.shape())

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        import rawpy

        try:
            with rawpy.imread(str(self.path)) as raw:
                yield raw
        except rawpy.LibRawError as error:
            raise DataError(f"{self.path}: cannot be read: damaged or not a RAW file") from error


def find(folder: Path, split: Split) -> Listing | None:
    """The split's pairs, if `folder` holds one camera's lists or is that camera's folder beside them."""
    subsets = [subset for subset in _CAMERAS if any(folder.glob(f"{subset}_*_list.txt"))]
    if len(subsets) > 1:
        raise DataError(f"{folder}: holds both SID cameras; give {folder / 'Sony'} or {folder / 'Fuji'}")
    if not subsets:
        folder, subsets = folder.absolute().parent, [folder.absolute().name]
        if subsets[0] not in _CAMERAS or not any(folder.glob(f"{subsets[0]}_*_list.txt")):
            return None
    lists = [folder / f"{subsets[0]}_{part}_list.txt" for part in _LISTS[split]]
    pairs = [pair for path in lists for pair in list_rows(path).pairs]
    return Listing(f"sid-{subsets[0].lower()}-{'+'.join(_LISTS[split])}", pairs)


def list_rows(path: Path) -> Listing:
    """One list, whose rows are `./Sony/short/00001_00_0.04s.ARW ./Sony/long/00001_00_10s.ARW ISO200 F8`."""
    pairs = []
    for number, line in read_lines(path):
        try:
            pairs.append(_pair(path.parent, line.replace("\\", "/")))
        except SettingError as error:
            raise DataError(f"{path}, line {number}: {error}") from error
    return Listing("sid-" + path.stem.lower().removesuffix("_list").replace("_", "-"), pairs)


def _pair(folder: Path, line: str) -> Pair:
    row = _ROW.fullmatch(line)
    if not row:
        raise SettingError(
            "not a SID row, such as `short/00001_00_0.04s.ARW long/00001_00_10s.ARW ISO200 F8`"
        )
    short, scene, shutter, long, iso, f_number = row.groups()
    name = next((name for subset, name in _CAMERAS.items() if subset.lower() in short.lower()), None)
    camera = Camera(parse_iso(iso), parse_shutter(shutter), parse_f_number(f_number), name, processed=False)
    return Pair(_picture(folder / short), _picture(folder / long), camera, scene)


def _picture(listed: Path) -> Picture:
    """SID's lists name RAW files and the paper's name PNGs; either list serves either kind of tree."""
    others = (listed.with_suffix(suffix) for suffix in (listed.suffix, ".png", ".PNG", *_RAW_SUFFIXES))
    path = next((path for path in others if path.exists()), listed)
    return DevelopedRaw(path) if path.suffix.upper() in _RAW_SUFFIXES else Picture(path)
