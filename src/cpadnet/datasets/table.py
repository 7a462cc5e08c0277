"""A `pairs.csv`, as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from cpadnet.camera import Camera, parse_f_number, parse_iso, parse_shutter
from cpadnet.datasets.pairs import Listing, Pair
from cpadnet.datasets.pictures import Picture
from cpadnet.datasets.text import read_text
from cpadnet.errors import DataError, SettingError

# Headings, in lower case and without spaces or punctuation.
_HEADINGS = {
    "noisy": "noisy noisyfile noisypath noisyimage",
    "clean": "clean cleanfile cleanpath cleanimage gt groundtruth",
    "iso": "iso isospeed",
    "exposure_s": "exposures exposuresec exposureseconds exposuretimes",
    "shutter": "shutter shutterspeed exposure exposuretime",
    "f_number": "fnumber aperture fstop",
    "camera": "camera cameramodel",
    "scene": "scene",
}
_COLUMNS = {heading: column for column, headings in _HEADINGS.items() for heading in headings.split()}
_SETTINGS = {"iso", "exposure_s", "shutter", "f_number"}
_UNKNOWN = {"", "-", "\u2013", "\u2014", "?", "na", "n/a", "#n/a", "nan", "none", "null", "unknown"}


def list_table(path: Path) -> Listing:
    pairs = []
    for line, row in _rows(path):
        try:
            pairs.append(_pair(path.parent, row))
        except SettingError as error:
            raise DataError(f"{path}, line {line}: {error}") from error
    folder = path.parent.resolve().name
    return Listing(folder if path.stem.lower() == "pairs" else f"{folder}/{path.stem}", pairs)


def _pair(folder: Path, row: dict[str, str]) -> Pair:
    known = {column: cell for column, cell in row.items() if cell.casefold() not in _UNKNOWN}
    for side in ("noisy", "clean"):
        if side not in known:
            raise SettingError(f"no {side} file is given")
    noisy, clean = (Picture(folder / known[side].replace("\\", "/")) for side in ("noisy", "clean"))
    shutter = known.get("exposure_s") or known.get("shutter")
    camera = Camera(
        parse_iso(known["iso"]) if "iso" in known else None,
        parse_shutter(shutter, bare_seconds="exposure_s" in known) if shutter else None,
        parse_f_number(known["f_number"]) if "f_number" in known else None,
        known.get("camera"),
    )
    if _SETTINGS.isdisjoint(row):
        camera = noisy.camera(camera.name)
    return Pair(noisy, clean, camera, known.get("scene", known["clean"]))


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows under the header, by column. The header is found under any title, and shows the separator."""
    text = read_text(path)
    for separator in ",;\t|":
        rows = _split(path, text, separator)
        for _, cells in rows:
            header = [_COLUMNS.get(re.sub(r"[\W_]", "", cell.casefold())) for cell in cells]
            if "noisy" in header and "clean" in header:
                return _by_column(path, header, rows)
    raise DataError(f"{path}: no header row with the columns noisy and clean")


def _split(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise DataError(f"{path}, line {reader.line_num}: {error}") from error


def _by_column(
    path: Path, header: list[str | None], rows: Iterator[tuple[int, list[str]]]
) -> Iterator[tuple[int, dict[str, str]]]:
    for column in filter(None, header):
        if header.count(column) > 1:
            raise DataError(f"{path}: more than one column gives {column}")
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise DataError(f"{path}, line {line}: more cells than the header has; is a comma not in quotes?")
        if any(cells):
            padded = cells + [""] * len(header)
            yield line, {column: cell for column, cell in zip(header, padded, strict=False) if column}
