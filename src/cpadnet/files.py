"""Writing a file so that it appears whole or not at all, and telling files apart."""

import errno
import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from cpadnet.errors import DiskFullError, OutputError

_HEAD_BYTES = 1 << 18


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`, which takes its place if the block ends without an error."""
    partial = path.with_name(f".cpadnet-{secrets.token_hex(6)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        kind = DiskFullError if error.errno in (errno.ENOSPC, errno.EDQUOT) else OutputError
        raise kind(f"{path}: cannot be written: {error.strerror or error}") from error


def write_bytes(path: Path, data: bytes, *, replace: bool = True) -> None:
    """Write a whole file or nothing. One that it replaces hands on its permissions and owner.

    On Linux the file has no name until it is complete, so that not even `kill -9` leaves a part.
    """
    with atomic(path) as partial:
        nameless = _open_nameless(path.parent)
        with nameless or partial.open("wb") as file:
            existing = path.is_file()
            if existing:
                _inherit(path, _proc_path(file) if nameless else partial)
            file.write(data)
            file.flush()
            if existing:
                os.fsync(file.fileno())  # or a power cut could take the old contents and the new
            if not replace and os.path.lexists(path):
                raise FileExistsError(errno.EEXIST, "it already exists")
            if nameless:
                # The descriptor makes Python call linkat, which follows /proc's link; it is not read.
                os.link(_proc_path(file), partial, src_dir_fd=file.fileno())


def _open_nameless(folder: Path) -> BinaryIO | None:
    """A file in `folder` that vanishes with the process, where the system and the disk have them."""
    if hasattr(os, "O_TMPFILE") and Path("/proc/self/fd").is_dir():
        with suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None


def _proc_path(file: BinaryIO) -> Path:
    return Path(f"/proc/self/fd/{file.fileno()}")


def _inherit(old: Path, new: Path) -> None:
    """Copy what the disk allows: memory cards keep no permissions, and only root gives files away."""
    status = old.stat()
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(new, -1, status.st_gid)
            os.chown(new, status.st_uid, -1)
    with suppress(OSError):
        shutil.copystat(old, new)  # the write that follows renews the time


def file_id(path: Path) -> object:
    """A value that is equal for every name of one file or folder: links, letter case. None if absent."""
    try:
        status = path.stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.normcase(path.resolve())


def is_folder(path: Path) -> bool:
    """Unlike `Path.is_dir`, False and no error for a name that is forbidden or too long."""
    return os.path.isdir(path)  # noqa: PTH112


def same_file(one: Path, other: Path) -> bool:
    identity = file_id(one)
    return identity is not None and identity == file_id(other)


def fingerprint(data: bytes) -> dict[str, Any]:
    """What a result records of its source's contents, for `has_fingerprint`."""
    return {"size": len(data), "head": _digest(data[:_HEAD_BYTES]), "hash": _digest(data)}


def has_fingerprint(path: Path, recorded: dict[str, Any], since: float) -> bool:
    """Whether a file has the recorded contents. Only its head is read, unless it changed after `since`."""
    try:
        with path.open("rb") as file:
            status, head = os.fstat(file.fileno()), file.read(_HEAD_BYTES)
            if (status.st_size, _digest(head)) != (recorded.get("size"), recorded.get("head")):
                return False
            untouched = max(status.st_mtime, status.st_ctime) < since
            return untouched or _digest(head + file.read()) == recorded.get("hash")
    except OSError:
        return False


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]
