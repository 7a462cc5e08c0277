"""A file's EXIF, XMP and IPTC, read by Exiv2."""

import io
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import exiv2

from cpadnet.photo.vips import Data

NAMESPACE = "urn:cpadnet:xmp:1/"

# Exiv2 and its XMP toolkit keep unguarded global tables. Hold this around every call into them.
LOCK = threading.RLock()

exiv2.LogMsg.setLevel(exiv2.LogMsg.Level.mute)
exiv2.XmpParser.initialize()
exiv2.XmpProperties.registerNs(NAMESPACE, "cpadnet")


class Tags:
    """Damaged metadata reads as far as it goes: it never stops a picture from being denoised."""

    def __init__(self, data: Data, kind: str) -> None:
        self.exif, self.xmp, self.iptc = exiv2.ExifData(), exiv2.XmpData(), exiv2.IptcData()
        self.comment = ""
        self.size = (0, 0)
        self.damaged = False
        with LOCK:
            try:
                self._read(_big_tiff_tags(data) if kind == "tiff" and b"+" in data[2:4] else data)
            except (exiv2.Exiv2Error, ValueError, OverflowError, RuntimeError):
                self.damaged = True

    def _read(self, data: Data) -> None:
        image = exiv2.ImageFactory.open(data)  # never a path, which Exiv2 may take for a URL
        try:
            image.readMetadata()
        finally:
            self.exif, self.xmp, self.iptc = copies(image)
            self.comment = image.comment()
            self.size = (image.pixelWidth(), image.pixelHeight())

    def text(self, *keys: str) -> str | None:
        """The first of these keys to have a value, such as `Exif.Image.Model` or `Xmp.tiff.Model`."""
        with LOCK:
            for key in keys:
                with suppress(exiv2.Exiv2Error):  # an XMP prefix that no file has declared yet
                    table, name = (self.xmp, exiv2.XmpKey) if key[0] == "X" else (self.exif, exiv2.ExifKey)
                    datum = table.findKey(name(key))
                    if datum != table.end() and (value := datum.toString().partition("\0")[0].strip()):
                        return value
        return None

    def interpreted(self, finder: Callable[[Any], Any]) -> str | None:
        """What one of Exiv2's finders, which know the maker notes, says in words."""
        with LOCK:
            datum = finder(self.exif)
            return datum.print(self.exif) if datum else None


def copies(image: exiv2.Image) -> tuple[exiv2.ExifData, exiv2.XmpData, exiv2.IptcData]:
    """An image's metadata, detached from the file's bytes."""
    holder = exiv2.ImageFactory.create(exiv2.ImageType.exv)
    holder.setMetadata(image)
    return holder.exifData(), holder.xmpData(), holder.iptcData()


def _big_tiff_tags(data: Data) -> bytes:
    """A BigTIFF's metadata as a classic TIFF without pixels, which Exiv2 can open."""
    from PIL import Image

    exif = Image.Exif()
    exif.load_from_fp(io.BytesIO(data) if isinstance(data, bytes) else data)
    for tag in (273, 279, 324, 325, 330):  # where the strips, tiles and reduced pictures lie
        exif.pop(tag, None)
    exif.bigtiff = False
    return exif.tobytes()[6:]
