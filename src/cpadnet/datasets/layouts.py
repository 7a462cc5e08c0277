"""Telling a data set's layout from its path."""

from pathlib import Path

from cpadnet.camera import Camera
from cpadnet.datasets import sid, sidd
from cpadnet.datasets.folders import list_folders
from cpadnet.datasets.pairs import Listing, PairSet, Split
from cpadnet.datasets.table import list_table
from cpadnet.errors import DataError
from cpadnet.photo import is_photo


def open_pairs(path: str | Path, split: Split = "test") -> PairSet:
    """The pairs at `path`, each file checked to be there and of its partner's size.

    `split` chooses within SID's or SIDD's folder. A table, list or .mat file is used whole.
    """
    return PairSet(*_listing(Path(path).expanduser(), split))


def list_settings(path: str | Path) -> dict[str, list[Camera]]:
    """The settings of each split at `path`, by the split's name. SID's and SIDD's lists alone are enough."""
    path = Path(path).expanduser()
    if path.name.lower() in (sidd.SCENE_LIST.lower(), sidd.BLOCK_LIST):
        return {path.stem: sidd.list_cameras(path)}
    listings = _listing(path, "train"), _listing(path, "test")
    return {name: [pair.camera for pair in pairs] for name, pairs in listings}


def overlaps(name: str, other: str) -> bool:
    """Whether two data sets, by `PairSet.name`, have pairs in common."""
    return not _parts(name).isdisjoint(_parts(other))


def _parts(name: str) -> set[str]:
    if name.endswith("-train+val"):
        return {name.replace("train+val", part) for part in ("train", "val")}
    return {"sidd-medium" if name == "sidd-small" else name}


def _listing(path: Path, split: Split) -> Listing:
    try:
        listing = _in_folder(path, split) if path.is_dir() else _in_file(path)
    except OSError as error:
        raise DataError(f"{error.filename or path}: cannot be read: {error.strerror}") from error
    if not listing.pairs:
        raise DataError(f"{path}: holds no pairs")
    return listing


def _in_file(path: Path) -> Listing:
    path.stat()  # so that a mistyped name is reported as missing, whatever it looks like
    if is_photo(path):
        raise DataError(f"{path}: is one photo; give a table or folder of noisy and clean pairs")
    if path.suffix.lower() == ".mat":
        return sidd.list_validation(path)
    if path.name.lower() == sidd.SCENE_LIST.lower():
        return sidd.list_scenes(path.with_name("Data"), path)
    if path.suffix.lower() == ".txt" and any(word in path.name.lower() for word in ("sony", "fuji", "_list")):
        return sid.list_rows(path)
    return list_table(path)


def _in_folder(folder: Path, split: Split) -> Listing:
    inside = {path.name.lower(): path for path in folder.iterdir()}
    if "pairs.csv" in inside:
        return list_table(inside["pairs.csv"])
    if "noisy" in inside and "clean" in inside:
        return list_folders(inside["noisy"], inside["clean"])
    if listing := sid.find(folder, split) or sidd.find(folder, split):
        return listing
    raise DataError(f"{folder}: holds no pairs.csv, noisy/ and clean/ folders, or SID or SIDD {split} data")
