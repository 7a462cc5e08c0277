"""The photos that the page may open: its folder's, and dropped ones. Requests name them by id alone."""

import hashlib
import os
import re
from collections.abc import AsyncIterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from cpadnet import files
from cpadnet.batch import find_photos
from cpadnet.errors import PhotoError
from cpadnet.photo import is_photo

MAX_UPLOAD = 512 << 20
_ID_LENGTH = 24


@dataclass(frozen=True)
class Entry:
    """The id is a hash of the photo's path or, for a dropped one, of its name and contents."""

    id: str
    path: Path
    dropped: bool = False


def readable(text: str) -> str:
    """Fit for JSON, though a file name in it may hold bytes that are not text."""
    return text.encode(errors="replace").decode()


class Library:
    """`scratch` holds the dropped photos, for as long as the server runs."""

    def __init__(self, folder: Path | None, scratch: Path) -> None:
        self.folder = folder and folder.resolve()
        self._scratch = scratch
        self._listed: dict[str, Entry] = {}
        self._dropped: dict[str, Entry] = {}

    def scan(self) -> list[Entry]:
        """Look at the folder afresh, by names alone. Returns `entries()`."""
        paths = []
        for found in find_photos([self.folder] if self.folder else []):
            if found.fault:
                raise PhotoError(found.fault)
            if not found.source.is_symlink() or self.contains(found.source):
                paths.append(found.source)
        ids = (hashlib.sha256(os.fsencode(path)).hexdigest()[:_ID_LENGTH] for path in paths)
        self._listed = {key: Entry(key, path) for key, path in zip(ids, paths, strict=True)}
        return self.entries()

    def entries(self) -> list[Entry]:
        return [*self._listed.values(), *self._dropped.values()]

    def contains(self, path: Path) -> bool:
        """Whether a path is in the folder once its links have been followed."""
        return self.folder is not None and Path(os.path.realpath(path)).is_relative_to(self.folder)

    def find(self, photo_id: str) -> Entry:
        """A photo that may be read now: a file may have become a link since the folder was listed."""
        entry = self._listed.get(photo_id) or self._dropped.get(photo_id)
        if entry is None:
            raise PhotoError("this photo is no longer in the folder; reload the page")
        if not (entry.dropped or self.contains(entry.path)):
            raise PhotoError(f"{entry.path}: is a link to a file outside the folder")
        if not entry.path.is_file():
            raise PhotoError(f"{entry.path}: no such file")
        return entry

    def shorten(self, message: str) -> str:
        """A message without the folders that the page's user takes for granted."""
        folders = [self.folder, *(entry.path.parent for entry in list(self._dropped.values()))]
        for folder in filter(None, folders):
            message = message.replace(f"{folder}{os.sep}", "")
        return readable(message)

    async def add(self, name: str, contents: AsyncIterable[bytes]) -> Entry:
        """Keep a dropped photo under its own name. Dropped again another day, it has the same id."""
        name = re.sub(r"[/\\:\0]", "_", name)
        if not is_photo(Path(name)):
            raise PhotoError(f"{name}: not a kind of photo that cpadnet reads")
        digest = hashlib.sha256(name.encode() + b"\0")
        with TemporaryDirectory(dir=self._scratch) as arriving:
            with files.atomic(Path(arriving, name)) as partial, partial.open("wb") as file:
                async for chunk in contents:
                    digest.update(chunk)
                    file.write(chunk)
            key = digest.hexdigest()[:_ID_LENGTH]
            if key not in self._dropped:
                (self._scratch / key).mkdir()
                self._dropped[key] = Entry(key, Path(arriving, name).rename(self._scratch / key / name), True)
        return self._dropped[key]
