"""A file's EXIF, XMP and IPTC, read by Exiv2."""

import io
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import exiv2

from cpadnet.photo.vips import Data

NAMESPACE = "urn:cpadnet:xmp:1/"
_ERRORS = (exiv2.Exiv2Error, ValueError, OverflowError, RuntimeError)

# Exiv2 and its XMP toolkit keep unguarded global tables. Hold this around every call into them.
LOCK = threading.RLock()

exiv2.LogMsg.setLevel(exiv2.LogMsg.Level.mute)
exiv2.XmpParser.initialize()
exiv2.XmpProperties.registerNs(NAMESPACE, "cpadnet")


class Tags:
    """Damaged metadata reads as far as it goes: it never stops a picture from being denoised."""

    def __init__(self, data: Data, kind: str) -> None:
        self.exif, self.xmp, self.iptc = exiv2.ExifData(), exiv2.XmpData(), exiv2.IptcData()
        self.block = b""  # the EXIF as it is in the file, if it is in one piece
        self.packet = b""  # the XMP, likewise
        self.size = (0, 0)
        self.damaged = False
        with LOCK:
            try:
                self._read(_big_tiff_tags(data) if kind == "tiff" and b"+" in data[2:4] else data)
            except _ERRORS:
                self.damaged = True

    def _read(self, data: Data) -> None:
        image = exiv2.ImageFactory.open(data)  # never a path, which Exiv2 may take for a URL
        try:
            image.readMetadata()
        finally:
            holder = exiv2.ImageFactory.create(exiv2.ImageType.exv)  # outlives the file's bytes
            holder.setExifData(image.exifData())
            holder.setXmpData(image.xmpData())
            holder.setIptcData(image.iptcData())
            self.exif, self.xmp, self.iptc = holder.exifData(), holder.xmpData(), holder.iptcData()
            self.size = (image.pixelWidth(), image.pixelHeight())
            image.writeXmpFromPacket(True)
            self.packet = self.binary("Exif.Image.XMLPacket") or image.xmpPacket().encode(
                errors="surrogateescape"
            )

    def keep_originals(self, block: bytes, packet: bytes) -> None:
        """Take the EXIF and XMP that the picture's own decoder found, which Exiv2 may have missed."""
        self.packet = packet or self.packet
        if start := re.search(rb"II\*\0|MM\0\*", block[:32]):
            self.block = block[start.start() :]
            with LOCK:
                if self.exif.empty():
                    self.exif = Tags(self.block, "tiff").exif

    def has(self, key: str) -> bool:
        with LOCK:
            return self.exif.findKey(exiv2.ExifKey(key)) != self.exif.end()

    def binary(self, key: str) -> bytes:
        with LOCK:
            return value_bytes(self.exif[key]) if self.has(key) else b""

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


def value_bytes(datum: exiv2.Metadatum) -> bytes:
    value = bytearray(datum.size())
    if value:
        datum.value().copy(value, exiv2.ByteOrder.bigEndian)
    return bytes(value)


def _big_tiff_tags(data: Data) -> bytes:
    """A BigTIFF's metadata as a classic TIFF without pixels, which Exiv2 can open."""
    from PIL import Image

    exif = Image.Exif()
    exif.load_from_fp(io.BytesIO(data) if isinstance(data, bytes) else data)
    for tag in (273, 279, 324, 325, 330):  # where the strips, tiles and reduced pictures lie
        exif.pop(tag, None)
    exif.bigtiff = False
    return exif.tobytes()[6:]
