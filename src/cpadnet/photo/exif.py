"""The EXIF block of a result: the input's, less its previews and whatever described how it was stored."""

import re
import struct
from contextlib import suppress

import exiv2

from cpadnet.photo import ifd
from cpadnet.photo.tags import LOCK, Tags

LABEL = b"Exif\0\0"
LONGEST_IN_JPEG = 65527
EMBEDDED_JPEG = re.compile(rb"\xff\xd8\xff[\xc0\xc4\xdb\xdd\xe0-\xef\xfe][\0-\x20].*?\xff\xd9", re.DOTALL)
_ORIENTATION = 274

# In a TIFF or RAW file's first directory, only these tags describe the picture.
_DESCRIPTIVE = re.compile(
    r"Exif\.Image\.(Make|Model|Software|DateTime.*|Artist|Copyright|ImageDescription|DocumentName|PageName"
    r"|HostComputer|Rating.*|XP.*|[XY]Resolution|ResolutionUnit|ImageID|PrintImageMatching|CameraSerialNumber"
    r"|LensInfo|TimeZoneOffset|ImageNumber|ImageHistory|Exposure.*|FNumber|ISOSpeedRatings|Flash|FocalLength"
    r"|\w*ApertureValue|ShutterSpeedValue|BrightnessValue|MeteringMode|LightSource|SubjectDistance|Orientation"
    r"|ProcessingSoftware|UniqueCameraModel|ExifTag|GPSTag|0x(830e|8482|85d8|87af|87b[01]))"  # the last are GeoTIFF
)
_STORAGE = re.compile(
    r"Exif\.(Image\d*|SubImage\d+|SubThumb\d+|Thumbnail|PanasonicRaw|MpfInfo|Fujifilm\.0xf0|Canon\.0x40(02|05))"
)
_PREVIEW = re.compile(
    r"Exif\.(\w+Preview\.\w+|\w+\.(Preview(Image)?(Start|Length|Offset|Valid)?|Thumbnail(Image|Offset|Length)?))"
)


def carry(tags: Tags, changes: dict[str, int], *, kind: str, lost: list[str]) -> bytes:
    """`changes` gives new values for those one-number tags, by name, that the input has."""
    with LOCK:
        with suppress(struct.error):  # a block cut short, from which Exiv2 may yet have read something
            block = tags.block and _patched(tags, changes, for_tiff=kind == "tiff")
            if block and (kind != "jpeg" or len(block) <= LONGEST_IN_JPEG):
                return block
        return _rebuilt(tags, changes, lost)


def only_orientation(orientation: int) -> bytes:
    return b"II*\0" + struct.pack("<IHHHIII", 8, 1, _ORIENTATION, ifd.SHORT, 1, orientation, 0)


def _patched(tags: Tags, changes: dict[str, int], *, for_tiff: bool) -> bytes:
    """The input's own block, which is the only sure way to keep every maker note."""
    block, unwanted = tags.block, set()
    for datum in tags.exif:
        key, tag = datum.key(), datum.tag()
        if key.startswith("Exif.Image.") and not _DESCRIPTIVE.fullmatch(key):
            unwanted.add(tag)
        value = 0 if _PREVIEW.fullmatch(key) and key.endswith(("Length", "Valid")) else changes.get(key)
        if value is not None and datum.count() == 1:
            block = ifd.replace_number(block, tag, datum.toInt64() % 2**32, value)
    first = ifd.Directory(block)
    link = bytes(4)  # to the thumbnail's directory
    block = block[: first.link] + link + block[first.link + 4 :]
    block = EMBEDDED_JPEG.sub(lambda preview: bytes(len(preview[0])), block)
    if not for_tiff:
        return block
    first.entries = {tag: entry for tag, entry in first.entries.items() if tag not in unwanted}
    tail, pointer = first.serialise(len(block))
    return block[:4] + pointer + block[8:] + tail


def _rebuilt(tags: Tags, changes: dict[str, int], lost: list[str]) -> bytes:
    exif = exiv2.ExifData()
    for datum in tags.exif:
        key = datum.key()
        if _DESCRIPTIVE.fullmatch(key) or not (_STORAGE.match(key) or _PREVIEW.fullmatch(key)):
            exif.add(datum)
    for key, value in changes.items():
        if exif.findKey(exiv2.ExifKey(key)) != exif.end():
            exif[key] = exiv2.UShortValue(value) if value < 2**16 else exiv2.ULongValue(value)
    for attempt, groups in (("maker notes", ("Image", "Photo", "GPSInfo", "Iop")), ("EXIF", ())):
        with suppress(exiv2.Exiv2Error):  # too long for one JPEG segment, even without its large unknown tags
            return _serialise(exif)
        lost.append(attempt)
        standard = exiv2.ExifData()
        for datum in exif:
            if datum.groupName() in groups and datum.tagName() != "MakerNote":
                standard.add(datum)
        exif = standard
    return b""


def _serialise(exif: exiv2.ExifData) -> bytes:
    holder = exiv2.ImageFactory.create(exiv2.ImageType.exv)  # a JPEG's segments, without a picture
    holder.setExifData(exif)
    holder.writeMetadata()
    return bytes(holder.data()).partition(b"Exif\0\0")[2][:-2]
