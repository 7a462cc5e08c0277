"""One module a format.

Each has `decode(data, tags) -> Frame`. Those that we write have `encode(frame, packets, quality) -> bytes`,
and those that can decode a small picture cheaply have `preview(data, size) -> Frame | None`.
"""

from importlib import import_module
from types import ModuleType


def codec(kind: str) -> ModuleType:
    """Imported on first use, so that a file pays only for its own library."""
    return import_module(f"{__name__}.{kind}")
