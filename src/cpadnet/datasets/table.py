"""A `pairs.csv`, as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from cpadnet.camera import Camera, parse_f_number, parse_iso, parse_shutter
from cpadnet.datasets.pairs import Pair, PairSet
from cpadnet.datasets.pictures import Picture
from cpadnet.errors import DataError, SettingError

_COLUMNS = {
    "noisy": "noisy",
    "clean": "clean",
    "iso": "iso",
    "exposures": "exposure_s",
    "fnumber": "f_number",
    "camera": "camera",
    "scene": "scene",
}


def open_table(path: Path) -> PairSet:
    pairs = []
    for line, row in _rows(path):
        try:
            camera = Camera(
                parse_iso(row["iso"]) if row.get("iso") else None,
                parse_shutter(row["exposure_s"], bare_seconds=True) if row.get("exposure_s") else None,
                parse_f_number(row["f_number"]) if row.get("f_number") else None,
                row.get("camera") or None,
            )
        except SettingError as error:
            raise DataError(f"{path}, line {line}: {error}") from error
        noisy, clean = (Picture(path.parent / row[side]) for side in ("noisy", "clean"))
        pairs.append(Pair(noisy, clean, camera, row.get("scene") or row["clean"]))
    return PairSet(path.resolve().parent.name, pairs)


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    reader = csv.reader(io.StringIO(path.read_text("utf-8-sig")))
    header = [_COLUMNS.get(re.sub(r"[\W_]", "", cell.casefold()), "") for cell in next(reader)]
    for cells in reader:
        yield reader.line_num, dict(zip(header, cells, strict=False))
