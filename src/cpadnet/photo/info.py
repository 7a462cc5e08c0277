"""What a photo's header says, without decoding it."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from cpadnet.camera import Camera
from cpadnet.errors import PhotoError
from cpadnet.photo import vips
from cpadnet.photo.formats import FORMATS, is_raw, sniff
from cpadnet.photo.settings import read_camera
from cpadnet.photo.source import RefusalError, Source, name_of, opened
from cpadnet.photo.tags import NAMESPACE, Tags
from cpadnet.photo.vips import Data

RECORD_VERSION = 1


@dataclass(frozen=True)
class PhotoInfo:
    """The size is as displayed. A RAW file's size and depth are those that it is developed to.

    `format` is a key of FORMATS or `raw`, by content. `record` is what `encode_photo` stored in the file.
    """

    camera: Camera
    width: int
    height: int
    bit_depth: int
    format: str
    record: dict[str, Any] | None = None


@dataclass(frozen=True)
class Header:
    """`orientation` is the EXIF orientation still to be applied to what the codec decodes."""

    info: PhotoInfo
    tags: Tags
    orientation: int


def read_info(source: Source) -> PhotoInfo:
    with opened(source) as data:
        return read_header(data, source).info


def read_record(source: Source) -> dict[str, Any] | None:
    """`PhotoInfo.record` alone. None also if the file cannot be read."""
    with suppress(PhotoError), opened(source) as data:
        kind = sniff(data[:64])
        if kind in FORMATS and not is_raw(Path(name_of(source))):
            return _record(vips.field(vips.load(data, kind, fail_on="none"), "xmp-data", b""))
    return None


def read_header(data: Data, source: Source) -> Header:
    named_raw = is_raw(Path(name_of(source)))
    kind = sniff(data[:64]) or ("raw" if named_raw else None)
    if kind is None:
        raise RefusalError(f"is not a photo in a format that cpadnet reads ({', '.join(FORMATS)} or RAW)")
    tags = Tags(data, kind)
    if kind == "tiff" and _holds_raw(tags, named_raw):
        kind = "raw"
    orientation = 1
    if kind == "raw":
        from cpadnet.photo.codecs import raw

        (width, height), bit_depth = raw.size(data) or _tagged_size(tags), 16
    else:
        image = vips.load(data, kind, fail_on="none")
        tags.keep_originals(vips.field(image, "exif-data", b""), vips.field(image, "xmp-data", b""))
        width, height, bit_depth = image.width, image.height, vips.bit_depth(image)
        if kind not in ("heic", "avif"):  # their decoder turns the picture as the container says
            orientation = _orientation(tags, vips.field(image, "orientation", 1))
    if orientation > 4:
        width, height = height, width
    info = PhotoInfo(read_camera(tags, kind), width, height, bit_depth, kind, _record(tags.packet))
    return Header(info, tags, orientation)


def _holds_raw(tags: Tags, named_raw: bool) -> bool:
    if tags.has("Exif.Image.DNGVersion") or tags.sensor_directories():
        return True
    return named_raw and bool(tags.text("Exif.Image.Make") or tags.damaged) and not _record(tags.packet)


def _orientation(tags: Tags, fallback: int = 1) -> int:
    text = tags.text("Exif.Image.Orientation") or str(fallback)
    return int(text[0]) if text.split()[0] in set("12345678") else 1


def _tagged_size(tags: Tags) -> tuple[int, int]:
    """For a RAW file that LibRaw cannot open, whose settings are still worth reading."""
    width, height = tags.size
    if not width * height:
        raise RefusalError("is truncated, damaged, or not a RAW format that LibRaw reads")
    return (height, width) if _orientation(tags) > 4 else (width, height)


def _record(packet: bytes) -> dict[str, Any] | None:
    if NAMESPACE.encode() not in packet:
        return None
    from cpadnet.photo.xmp import Xmp

    try:
        record = json.loads(Xmp(packet).value(f"^{NAMESPACE}Record$") or "")
    except ExpatError, ValueError:
        return None
    return record if isinstance(record, dict) else None
