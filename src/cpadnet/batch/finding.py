"""Which files are photos, by their names alone."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cpadnet.files import file_id, is_folder
from cpadnet.photo import is_photo, is_raw

# Folders of previews and deleted files, which network drives and editors keep among the photos.
_NOT_THE_USERS = ("@eadir", "#recycle", "$recycle.bin", ".lrdata", ".photoslibrary")


@dataclass(frozen=True)
class Found:
    """A photo and its place under the folder that was searched, or a folder that could not be."""

    source: Path
    subfolder: Path = Path()
    fault: str | None = None


def find_photos(paths: Iterable[Path], *, recursive: bool = False) -> list[Found]:
    """The named files and the photos in the named folders, each once, in a fixed order."""
    unique: dict[tuple[object, str], Found] = {}
    for path in paths:
        for found in _search(path, Path(), recursive) if is_folder(path) else [Found(path)]:
            unique.setdefault((file_id(found.source.parent) or found.source, found.source.name), found)
    return list(unique.values())


def unwanted_twins(photos: Sequence[Path], only: Literal["raw", "jpeg"]) -> set[Path]:
    """Of each RAW file and the camera's rendering of the same name beside it, the one that is not `only`."""
    others = {photo for photo in photos if is_raw(photo) != (only == "raw")}
    wanted = {_shot(photo) for photo in photos if photo not in others}
    return {photo for photo in others if _shot(photo) in wanted}


def _shot(photo: Path) -> tuple[Path, str]:
    return photo.parent, photo.stem.casefold()


def _search(folder: Path, subfolder: Path, recursive: bool) -> Iterator[Found]:
    try:
        with os.scandir(folder) as listing:
            entries = sorted((each for each in listing if each.name[0] != "."), key=lambda each: each.name)
    except OSError as error:
        yield Found(folder, subfolder, f"{folder}: cannot be read: {error.strerror}")
        return
    for entry in entries:
        path = folder / entry.name
        if not entry.is_dir(follow_symlinks=False):
            if is_photo(path):
                yield Found(path, subfolder)
        elif recursive and not entry.name.casefold().endswith(_NOT_THE_USERS):
            yield from _search(path, subfolder / entry.name, recursive)
