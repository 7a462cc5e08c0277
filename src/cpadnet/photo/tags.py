"""A file's EXIF, XMP and IPTC, read by Exiv2."""

import re
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import exiv2

from cpadnet.photo import ifd
from cpadnet.photo.vips import Data

NAMESPACE = "urn:cpadnet:xmp:1/"
_ERRORS = (exiv2.Exiv2Error, ValueError, OverflowError, RuntimeError, TypeError, struct.error)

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
        self.big_endian = self.damaged = False
        with LOCK:
            try:
                self._read(ifd.from_big_tiff(data) if kind == "tiff" and b"+" in data[2:4] else data)
                self._adopt_converted_notes()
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
            self.big_endian = image.byteOrder() == exiv2.ByteOrder.bigEndian
            self.size = (image.pixelWidth(), image.pixelHeight())
            image.writeXmpFromPacket(True)
            self.packet = self.binary("Exif.Image.XMLPacket") or image.xmpPacket().encode(
                errors="surrogateescape"
            )

    def _adopt_converted_notes(self) -> None:
        """Adobe's DNG converter keeps the camera's maker note in a private tag, with its old offset."""
        private = self.binary("Exif.Image.DNGPrivateData")
        if not private.startswith(b"Adobe\0MakN"):
            return
        size, mark, offset = struct.unpack_from(">I2sI", private, 10)
        order, note = "<" if mark == b"II" else ">", private[20 : 14 + size]
        camera = ifd.empty(order).ljust(min(offset, 1 << 24), b"\0") + note
        directory = ifd.Directory(camera)
        for tag, key in ((0x010F, "Exif.Image.Make"), (0x0110, "Exif.Image.Model")):
            directory.set(tag, ifd.ASCII, (self.text(key) or "").encode(errors="replace") + b"\0")
        directory.set(0x8769, ifd.LONG, [len(camera)])  # to an EXIF directory that holds only the note
        camera += struct.pack(order + "HHHIII", 1, 0x927C, ifd.UNDEFINED, len(note), offset, 0)
        original = Tags(directory.appended_to(camera), "tiff")
        self.big_endian = original.big_endian
        for datum in original.exif:
            if not self.has(datum.key()):
                self.exif.add(datum)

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
            value = self.exif[key].value() if self.has(key) else None
            return bytes(value.data()) if isinstance(value, exiv2.DataValue) else b""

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

    def numbers(self, key: str) -> list[float]:
        return _numbers(self.text(key))

    def sensor_directories(self) -> list[str]:
        """The TIFF directories that hold a mosaic or linear raw data."""
        groups = ("Image", "SubImage1", "SubImage2", "SubImage3")
        return [g for g in groups if self.text(f"Exif.{g}.PhotometricInterpretation") in ("32803", "34892")]

    def pixels_end(self, directory: str) -> float:
        """The offset at which a TIFF directory's last strip or tile ends."""
        ends = [0.0]
        for part in ("Strip", "Tile"):
            starts, sizes = (
                self.numbers(f"Exif.{directory}.{part}{each}") for each in ("Offsets", "ByteCounts")
            )
            ends += [start + size for start, size in zip(starts, sizes, strict=False)]
        return max(ends)

    def interpreted(self, finder: Callable[[Any], Any]) -> list[float]:
        """The numbers that one of Exiv2's finders, which know the maker notes, comes up with."""
        with LOCK, suppress(*_ERRORS):
            return _numbers(datum.print(self.exif)) if (datum := finder(self.exif)) else []
        return []


def _numbers(text: str | None) -> list[float]:
    """Those in `200 0`, `1/60 s` or `F2.8`. Exiv2 brackets a value that it cannot interpret."""
    if not text or not re.match(r"F?-?\d", text):
        return []
    found = re.findall(r"(-?\d{1,12}(?:\.\d+)?)(?:/(\d{1,12}))?", text)
    return [float(top) / int(bottom or 1) for top, bottom in found if int(bottom or 1)]
