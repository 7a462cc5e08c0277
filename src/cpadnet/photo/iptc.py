"""IPTC records, and the Photoshop resources that JPEG keeps them among."""

import struct

import exiv2

from cpadnet.photo import segments
from cpadnet.photo.tags import LOCK, Tags

_IPTC = 0x0404
# Thumbnails, and second copies of the profile, EXIF and XMP.
_STALE = (0x0409, 0x040C, 0x040F, 0x0422, 0x0423, 0x0424)


def records(tags: Tags) -> bytes:
    """What Exiv2 read, for files whose codec does not hand the records over as they are."""
    with LOCK:
        holder = exiv2.ImageFactory.create(exiv2.ImageType.exv)  # a JPEG's segments, without a picture
        holder.setIptcData(tags.iptc)
        holder.writeMetadata()
        found = [segment for segment, _ in segments.read(bytes(holder.data())[5:])]
    return split(segments.joined(found, segments.PHOTOSHOP))[0]


def as_xmp(tags: Tags) -> bytes:
    """The same fields under their XMP names, for formats that have no place for IPTC."""
    with LOCK:
        sidecar = exiv2.ImageFactory.create(exiv2.ImageType.xmp)
        sidecar.setIptcData(tags.iptc)
        created = [each.toString() for each in tags.iptc if each.tagName() in ("DateCreated", "TimeCreated")]
        if created:  # which Exiv2 does not convert
            sidecar.xmpData()["Xmp.photoshop.DateCreated"] = "T".join(created)
        sidecar.writeMetadata()
        packet = bytes(sidecar.data())
    return packet if b"RDF" in packet else b""  # none of the fields had an XMP name


def resource(iptc: bytes) -> bytes:
    return iptc and struct.pack(">4sHHI", b"8BIM", _IPTC, 0, len(iptc)) + iptc + bytes(len(iptc) % 2)


def split(resources: bytes) -> tuple[bytes, bytes]:
    """The IPTC records, and the other resources worth keeping: paths, guides, print settings and the like."""
    iptc, others, start = b"", b"", 0
    while resources.startswith(b"8BIM", start) and start + 12 <= len(resources):
        kind = int.from_bytes(resources[start + 4 : start + 6])
        body = start + 10 + (resources[start + 6] + 2 & ~1)  # after a name of even length and the size
        end = body + int.from_bytes(resources[body - 4 : body])
        if kind == _IPTC:
            iptc += resources[body:end]
        elif kind not in _STALE and end <= len(resources):
            others += resources[start:end] + bytes(end % 2)
        start = end + end % 2
    return iptc, others
