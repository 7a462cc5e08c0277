"""IPTC records, and the Photoshop resources that JPEG keeps them among."""

import struct

import exiv2

from cpadnet.photo.tags import LOCK, Tags, value_bytes

_IPTC = 0x0404
# Thumbnails, and second copies of the profile, EXIF and XMP.
_STALE = (_IPTC, 0x0409, 0x040C, 0x040F, 0x0422, 0x0423, 0x0424)


def records(tags: Tags) -> bytes:
    result = b""
    with LOCK:
        for datum in tags.iptc:
            if len(value := value_bytes(datum)) < 2**15:
                result += struct.pack(">3BH", 0x1C, datum.record(), datum.tag(), len(value)) + value
    return result


def as_xmp(tags: Tags) -> bytes:
    """The same fields under their XMP names, for formats that have no place for IPTC."""
    with LOCK:
        sidecar = exiv2.ImageFactory.create(exiv2.ImageType.xmp)
        sidecar.setIptcData(tags.iptc)
        sidecar.writeMetadata()
        return bytes(sidecar.data())


def resource(iptc: bytes) -> bytes:
    return iptc and struct.pack(">4sHHI", b"8BIM", _IPTC, 0, len(iptc)) + iptc + bytes(len(iptc) % 2)


def other_resources(resources: bytes) -> bytes:
    """Paths, guides, print settings and the like."""
    kept, start = b"", 0
    while resources.startswith(b"8BIM", start) and start + 12 <= len(resources):
        named = start + 6 + (resources[start + 6] + 2 & ~1)
        size = int.from_bytes(resources[named : named + 4])
        end = named + 4 + size + size % 2
        if int.from_bytes(resources[start + 4 : start + 6]) not in _STALE and end <= len(resources) + 1:
            kept += resources[start:end].ljust(end - start, b"\0")
        start = end
    return kept
