"""One side of a pair: its size from the header, its pixels, and patches of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from cpadnet import photo
from cpadnet.camera import Camera
from cpadnet.datasets import cache
from cpadnet.errors import DataError

_PILLOW_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".webp"}


def read_rgb(path: Path) -> NDArray:
    """A picture file as displayed: H x W x 3, uint8, or uint16 if it is deeper.

    8-bit JPEG, PNG and WebP need only Pillow, so training runs without the photo libraries.
    """
    with _opened_by_pillow(path) as image:
        if image:
            if _header_orientation(image):
                ImageOps.exif_transpose(image, in_place=True)
            image.info.pop("transparency", None)  # or Pillow warns of dropping it
            return np.array(image.convert("RGB"))
    pixels = photo.read_photo(path).pixels
    if pixels.dtype.kind == "f":
        return np.rint(pixels.clip(0, 1) * 65535).astype(np.uint16)
    return np.ascontiguousarray(pixels)


@dataclass(frozen=True)
class Picture:
    """A picture in a file of its own. Subclasses are for files that need another decoder."""

    path: Path

    def shape(self) -> tuple[int, int]:
        """Height and width, without decoding."""
        with _opened_by_pillow(self.path) as image:
            if image:
                turned = _header_orientation(image) in (5, 6, 7, 8)
                return (image.width, image.height) if turned else (image.height, image.width)
        info = photo.read_info(self.path)
        return info.height, info.width

    def camera(self, name: str | None = None) -> Camera:
        """The settings in the file's own metadata, under another `name` if one is given."""
        camera = photo.read_info(self.path).camera
        return replace(camera, name=name or camera.name)

    def decode(self) -> NDArray:
        return read_rgb(self.path)

    def read(self) -> NDArray:
        return self.decode()

    def read_window(self, top: int, left: int, height: int, width: int) -> NDArray:
        return cache.read_window(self.cached(), top, left, height, width)

    def cached(self) -> Path:
        return cache.entry(self.path, type(self).__name__, self.decode)


def _header_orientation(image: Image.Image) -> int | None:
    """PNG's own `getexif` would decode the pixels, to look for EXIF after them, which viewers ignore."""
    return Image.Image.getexif(image).get(ExifTags.Base.Orientation)


@contextmanager
def _opened_by_pillow(path: Path) -> Iterator[Image.Image | None]:
    """None for a file that Pillow cannot read, or would cut from 16 bits to 8."""
    if path.suffix.lower() not in _PILLOW_SUFFIXES:
        yield None
        return
    try:
        with Image.open(path) as image:
            yield None if ";16" in str(image.tile) else image
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or "damaged, too large or not a picture"
        raise DataError(f"{path}: cannot be read: {cause}") from error
