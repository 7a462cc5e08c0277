"""A `pairs.csv`, as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from cpadnet.camera import Camera, parse_f_number, parse_iso, parse_shutter
from cpadnet.datasets.pairs import Listing, Pair
from cpadnet.datasets.pictures import Picture
from cpadnet.datasets.text import read_text
from cpadnet.errors import DataError, SettingError
from cpadnet.photo import is_raw

# Headings are compared in lower case and without spaces or punctuation.
_HEADINGS = {
    "noisy": "noisy(file|path|image)?",
    "clean": "clean(file|path|image)?|gt|groundtruth",
    "iso": "iso(speed|value)?",
    "exposure_s": "(exposure(time)?|shutter(speed)?)(s|sec|seconds)",
    "shutter": "exposure(time)?|shutter(speed)?",
    "f_number": "f|fnumber|fstop|aperture",
    "camera": "camera(model|name)?",
    "scene": "scene",
}
_SETTINGS = {"iso", "exposure_s", "shutter", "f_number"}
_LIKE_A_SETTING = {"iso": "iso", "exposure_s": "expos|shutter", "f_number": "apert|fn[ou]|fstop"}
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
        processed=False if is_raw(noisy.path) else None,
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
            header = [_column(cell, _HEADINGS, re.fullmatch) for cell in cells]
            if "noisy" in header and "clean" in header:
                _check_header(path, cells, header)
                return _by_column(path, header, rows)
    raise DataError(f"{path}: no header row with the columns noisy and clean")


def _column(heading: str, patterns: dict[str, str], match: Callable[[str, str], object]) -> str | None:
    squeezed = re.sub(r"[\W_]", "", heading.casefold())
    return next((column for column, pattern in patterns.items() if match(pattern, squeezed)), None)


def _check_header(path: Path, headings: list[str], header: list[str | None]) -> None:
    """Other columns are passed over, but not one that seems to hold a setting that would then be unknown."""
    given = ["exposure_s" if column == "shutter" else column for column in header]
    for heading, column in zip(headings, given, strict=True):
        if column and given.count(column) > 1:
            raise DataError(f"{path}: more than one column gives {column}")
        if (meant := _column(heading, _LIKE_A_SETTING, re.match)) and meant not in given:
            raise DataError(f"{path}: unknown column {heading!r}; the setting's column is named {meant}")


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
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise DataError(f"{path}, line {line}: more cells than the header has; is a comma not in quotes?")
        if any(cells):
            padded = cells + [""] * len(header)
            yield line, {column: cell for column, cell in zip(header, padded, strict=False) if column}
