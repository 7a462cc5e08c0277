"""A photo denoiser that is told, and steered by, ISO, shutter speed and F-number."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cpadnet.camera import Camera
from cpadnet.errors import CpadnetError, DataError, ModelError, OutputError, PhotoError, SettingError

if TYPE_CHECKING:
    from cpadnet.denoiser import Denoiser

__version__ = "0.9.3"
__all__ = [
    "Camera",
    "CpadnetError",
    "DataError",
    "Denoiser",
    "ModelError",
    "OutputError",
    "PhotoError",
    "SettingError",
]

# Loaded on first use, so that `--help` starts fast and training needs no photo library or runtime.
_LAZY = {"Denoiser": "cpadnet.denoiser"}


def __getattr__(name: str) -> Any:
    if name in _LAZY:
        return getattr(import_module(_LAZY[name]), name)
    raise AttributeError(f"module 'cpadnet' has no attribute {name!r}")
