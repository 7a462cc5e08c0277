"""Choosing which metadata a result keeps, and serialising it."""

import json
import re
import struct
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import Any

import exiv2

from cpadnet.photo.formats import FORMATS
from cpadnet.photo.frame import Frame
from cpadnet.photo.info import RECORD_VERSION, Header
from cpadnet.photo.tags import LOCK, Tags

# Of the first directory only these describe the picture. The rest describe how the input stored it.
_DESCRIPTIVE = re.compile(
    r"Exif\.Image\.(Make|Model|Software|DateTime.*|Artist|Copyright|ImageDescription|DocumentName|PageName"
    r"|HostComputer|Rating.*|XP.*|[XY]Resolution|ResolutionUnit|ImageID|PrintImageMatching|CameraSerialNumber"
    r"|LensInfo|TimeZoneOffset|ImageNumber|ImageHistory|Exposure.*|FNumber|ISOSpeedRatings|Flash|FocalLength"
    r"|\w*ApertureValue|ShutterSpeedValue|BrightnessValue|MeteringMode|LightSource|SubjectDistance"
    r"|Model(PixelScale|Tiepoint|Transformation)Tag|Geo\w+Tag)"
)
_STORAGE = re.compile(
    r"Exif\.(Image\d*|SubImage\d+|SubThumb\d+|Thumbnail|PanasonicRaw|MpfInfo|NikonPreview|SamsungPreview)\.|"
    r"Exif\.\w+\.(Preview(Image)?(Data|Start|Length|Offset|Valid|Size)?|Thumbnail(Image|Offset|Length)?)$"
)
_STALE_XMP = re.compile(r"Xmp\.(cpadnet\.|xmp\.Thumbnails|GImage\.|GDepth\.|GAudio\.|tiff\.Orientation)")


@dataclass(frozen=True)
class Packets:
    """`exif` is a TIFF structure, and `iptc` is bare IIM records. A codec adds to `lost` what it leaves out."""

    exif: bytes = b""
    xmp: bytes = b""
    iptc: bytes = b""
    stripped: bool = False
    lost: list[str] = field(default_factory=list)


def pack(
    header: Header, frame: Frame, kind: str, orientation: int, record: dict[str, Any] | None, *, strip: bool
) -> Packets:
    tags = header.tags
    with LOCK:
        exif, xmp = exiv2.ExifData(), exiv2.XmpData()
        if not strip:
            for datum in tags.exif:
                if _DESCRIPTIVE.fullmatch(datum.key()) or not _STORAGE.match(datum.key()):
                    exif.add(datum)
            for datum in tags.xmp:
                if not _STALE_XMP.match(datum.key()):
                    xmp.add(datum)
        if orientation != 1 or exif.count():
            exif["Exif.Image.Orientation"] = exiv2.UShortValue(orientation)
        if record is not None:
            xmp["Xmp.cpadnet.Version"] = str(RECORD_VERSION)
            xmp["Xmp.cpadnet.Record"] = json.dumps(_public(record, strip), sort_keys=True)
        iptc = b"" if strip or not FORMATS[kind].iptc else _iptc_bytes(tags)
        return Packets(_exif_bytes(exif), _xmp_bytes(xmp), iptc, strip)


def _public(record: dict[str, Any], strip: bool) -> dict[str, Any]:
    public = {key: value for key, value in record.items() if not (strip and key == "source")}
    if isinstance(public.get("source"), str):
        public["source"] = PureWindowsPath(public["source"]).name  # splits at either kind of slash
    return public


def _exif_bytes(exif: exiv2.ExifData) -> bytes:
    if exif.empty():
        return b""
    holder = exiv2.ImageFactory.create(exiv2.ImageType.exv)
    holder.setExifData(exif)
    holder.writeMetadata()
    return bytes(holder.data()).partition(b"Exif\0\0")[2][:-2]


def _xmp_bytes(xmp: exiv2.XmpData) -> bytes:
    holder = exiv2.ImageFactory.create(exiv2.ImageType.exv)
    holder.setXmpData(xmp)
    return holder.xmpPacket().encode(errors="surrogateescape")


def _iptc_bytes(tags: Tags) -> bytes:
    records = b""
    for datum in tags.iptc:
        value = bytearray(datum.size())
        datum.value().copy(value, exiv2.ByteOrder.bigEndian)
        records += struct.pack(">3BH", 0x1C, datum.record(), datum.tag(), len(value)) + value
    return records
