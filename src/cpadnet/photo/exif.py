"""The EXIF block of a result: the input's, less its previews and whatever described how it was stored."""

import re
import struct
from contextlib import suppress

import exiv2

from cpadnet.photo import ifd
from cpadnet.photo.tags import LOCK, Tags

LABEL = b"Exif\0\0"
_LONGEST_IN_JPEG = 65527
_LONGEST_TAG = 1 << 18  # some makers keep the sensor data itself in their notes
EMBEDDED_JPEG = re.compile(
    rb"\xff\xd8\xff[\xc0\xc4\xdb\xdd\xe0-\xef\xfe][\0-\x20].*?(\xff\xd9|\Z)", re.DOTALL
)
_STANDARD = ("Image", "Photo", "GPSInfo", "Iop")

# In a TIFF or RAW file's first directory, only these tags describe the picture.
_DESCRIPTIVE = re.compile(
    r"Exif\.Image\.(Make|Model|Software|DateTime.*|Artist|Copyright|ImageDescription|DocumentName|PageName"
    r"|HostComputer|Rating.*|XP.*|[XY]Resolution|ResolutionUnit|ImageID|PrintImageMatching|CameraSerialNumber"
    r"|LensInfo|TimeZoneOffset|ImageNumber|ImageHistory|Exposure.*|FNumber|ISOSpeedRatings|Flash|FocalLength"
    r"|\w*ApertureValue|ShutterSpeedValue|BrightnessValue|MeteringMode|LightSource|SubjectDistance|Orientation"
    r"|ProcessingSoftware|UniqueCameraModel|ExifTag|GPSTag"
    r"|0x(830e|8482|85d8|87af|87b[01]))"  # GeoTIFF
)
_STORAGE = re.compile(r"Exif\.(Image\d*|SubImage\d+|SubThumb\d+|Thumbnail|PanasonicRaw|MpfInfo)\.")
_PREVIEW = re.compile(
    r"Exif\.(\w+Preview\.\w+|\w+\.(Preview(Image)?(Start|Length|Offset|Valid)?|Thumbnail(Image|Offset|Length)?))"
)


def carry(tags: Tags, changes: dict[str, int], *, kind: str, lost: list[str]) -> bytes:
    """`changes` gives new values for those one-number tags, by name, that the input has."""
    with LOCK:
        block = b""
        with suppress(struct.error):  # a block cut short, from which Exiv2 may yet have read something
            block = tags.block and _patched(tags, changes, for_tiff=kind == "tiff")
        if not block or (kind == "jpeg" and len(block) > _LONGEST_IN_JPEG):
            block = _rebuilt(tags, changes, lost, for_jpeg=kind == "jpeg")
    return EMBEDDED_JPEG.sub(lambda found: bytes(len(found[0])) if found[1] else found[0], block)


def only_orientation(orientation: int, order: str = "<") -> bytes:
    directory = ifd.Directory(ifd.empty(order))
    directory.set(274, ifd.SHORT, [orientation])
    return directory.appended_to(ifd.empty(order))


def _patched(tags: Tags, changes: dict[str, int], *, for_tiff: bool) -> bytes:
    """The input's own block, which is the only sure way to keep every maker note."""
    block, wanted = tags.block, set()
    for datum in tags.exif:
        key, tag = datum.key(), datum.tag()
        if _DESCRIPTIVE.fullmatch(key):
            wanted.add(tag)
        value = 0 if _PREVIEW.fullmatch(key) and key.endswith(("Length", "Valid")) else changes.get(key)
        if value is not None and datum.count() == 1:
            block = ifd.replace_number(block, tag, datum.toInt64() % 2**32, value)
    first = ifd.Directory(block)
    block = block[: first.link] + bytes(4) + block[first.link + 4 :]  # cuts off the thumbnail's directory
    if not for_tiff:
        return block
    first.entries = {tag: entry for tag, entry in first.entries.items() if tag in wanted}
    return first.appended_to(block)


def _rebuilt(tags: Tags, changes: dict[str, int], lost: list[str], *, for_jpeg: bool) -> bytes:
    wanted = [
        datum
        for datum in tags.exif
        if _DESCRIPTIVE.fullmatch(key := datum.key())
        or not (_STORAGE.match(key) or _PREVIEW.fullmatch(key) or datum.size() > _LONGEST_TAG)
    ]
    standard = [
        datum for datum in wanted if datum.groupName() in _STANDARD and datum.tagName() != "MakerNote"
    ]
    for data, part in ((wanted, "maker notes"), (standard, "EXIF")):
        with suppress(exiv2.Exiv2Error):  # too long for a JPEG, even without its large unknown tags
            return _serialise(data, changes, tags.big_endian, for_jpeg) if data else b""
        lost.append(part)
    return b""


def _serialise(
    data: list[exiv2.Exifdatum], changes: dict[str, int], big_endian: bool, for_jpeg: bool
) -> bytes:
    """Exiv2 writes EXIF only into a file, so it gets one that has no picture."""
    empty = only_orientation(1, ">" if big_endian else "<")
    holder = exiv2.ImageFactory.create(exiv2.ImageType.exv) if for_jpeg else exiv2.ImageFactory.open(empty)
    holder.setByteOrder(exiv2.ByteOrder.bigEndian if big_endian else exiv2.ByteOrder.littleEndian)
    exif = holder.exifData()
    for datum in data:
        if (value := changes.get(datum.key())) is None:
            exif.add(datum)
        else:
            exif[datum.key()] = exiv2.UShortValue(value) if value < 2**16 else exiv2.ULongValue(value)
    holder.writeMetadata()
    file = bytes(holder.data())
    return file.partition(LABEL)[2][:-2] if for_jpeg else file
