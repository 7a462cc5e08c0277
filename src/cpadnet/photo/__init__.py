"""Reading and writing photos with their colour and metadata. Every function is safe to call from threads."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cpadnet.photo.formats import FORMATS, MAX_PIXELS, SaveOptions, is_photo, is_raw, output_suffix

if TYPE_CHECKING:
    from cpadnet.photo.display import read_mask, thumbnail, to_display
    from cpadnet.photo.info import PhotoInfo, read_info, read_record
    from cpadnet.photo.read import Photo, read_photo
    from cpadnet.photo.write import Encoded, encode_photo

__all__ = [
    "FORMATS",
    "MAX_PIXELS",
    "Encoded",
    "Photo",
    "PhotoInfo",
    "SaveOptions",
    "encode_photo",
    "is_photo",
    "is_raw",
    "output_suffix",
    "read_info",
    "read_mask",
    "read_photo",
    "read_record",
    "thumbnail",
    "to_display",
]

# Loaded on first use, so that naming files needs no photo library and reading a header needs no NumPy.
_LAZY = {
    "display": ("read_mask", "thumbnail", "to_display"),
    "info": ("PhotoInfo", "read_info", "read_record"),
    "read": ("Photo", "read_photo"),
    "write": ("Encoded", "encode_photo"),
}


def __getattr__(name: str) -> Any:
    for module, names in _LAZY.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
