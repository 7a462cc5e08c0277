"""Getting at a photo's bytes, and turning any library's complaint about them into one line."""

import mmap
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cpadnet.errors import CpadnetError, PhotoError
from cpadnet.photo.vips import Data

Source = Path | bytes


class RefusalError(Exception):
    """Why a file cannot be read, in words for its owner. `opened` adds the file's name."""


def name_of(source: Source) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else "the photo"


@contextmanager
def opened(source: Source) -> Iterator[Data]:
    """Yield the bytes of `source`. Whatever goes wrong in the block is reported as a fault of that file."""
    name = name_of(source)
    try:
        data = _mapped(Path(source)) if isinstance(source, str | os.PathLike) else bytes(source)
        if not data:
            raise RefusalError("the file is empty")
        yield data
    except CpadnetError:
        raise
    except RefusalError as error:
        raise PhotoError(f"{name}: {error}") from error
    except MemoryError as error:
        raise PhotoError(f"{name}: there is not enough memory to read it") from error
    except Exception as error:  # five C libraries and their bindings each fail in their own types
        if isinstance(error, OSError) and error.strerror:
            raise PhotoError(f"{name}: cannot be read: {error.strerror}") from error
        raise PhotoError(
            f"{name}: is truncated, damaged or of an unsupported kind ({cause(error)})"
        ) from error


def cause(error: Exception) -> str:
    """The last line of a library's error, which follows any warnings."""
    text = getattr(error, "detail", None) or (error.args[-1] if error.args else type(error).__name__)
    text = text.decode(errors="replace") if isinstance(text, bytes) else str(text)
    return text.strip().rpartition("\n")[2]


def _mapped(path: Path) -> Data:
    """Mapping costs only the pages that are read, so a header is cheap however large the file."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise RefusalError("is a folder, not a photo" if path.is_dir() else "is not a regular file")
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if status.st_size else b""
