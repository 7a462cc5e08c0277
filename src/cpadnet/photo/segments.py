"""What a JPEG file holds besides its picture: marker segments, and further pictures behind the first."""

import hashlib
import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from cpadnet.photo import ifd
from cpadnet.photo.vips import Data
from cpadnet.photo.xmp import Xmp

SOI, EOI = b"\xff\xd8", b"\xff\xd9"
APP0, APP1, APP2, APP11, APP13, APP14, COM, SOS = 0xE0, 0xE1, 0xE2, 0xEB, 0xED, 0xEE, 0xFE, 0xDA
ICC, MPF, PHOTOSHOP = b"ICC_PROFILE\0", b"MPF\0", b"Photoshop 3.0\0"
XMP, MORE_XMP = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"
ISO_GAIN_MAP = b"urn:iso:std:iso:ts:21496:-1\0"
_ROOM = 65400  # in one segment, after its label
_MARKER = re.compile(rb"\xff([^\0\xff\x01\xd0-\xd9])(..)", re.DOTALL)
_MP_ENTRY = 0xB002


class Segment(NamedTuple):
    marker: int
    body: bytes

    def __bytes__(self) -> bytes:
        return struct.pack(">BBH", 0xFF, self.marker, len(self.body) + 2) + self.body


def read(data: Data) -> Iterator[tuple[Segment, int]]:
    """Each segment up to the first scan's header, with the offset at which it ends."""
    end, marker = 2, 0
    while marker != SOS and (found := _MARKER.search(data, end)):
        marker, end = found[1][0], found.end() + max(0, int.from_bytes(found[2]) - 2)
        yield Segment(marker, data[found.end() : end]), end


def joined(segments: Iterable[Segment], label: bytes, skip: int = 0) -> bytes:
    """The contents of the segments with a label, in order of the `skip` bytes that follow it."""
    bodies = [segment.body[len(label) :] for segment in segments if segment.body.startswith(label)]
    return b"".join(body[skip:] for body in sorted(bodies, key=lambda body: body[:skip]))


def extended_xmp(segments: list[Segment]) -> bytes:
    """The rest of an XMP packet that one segment could not hold."""
    named = re.search(rb"HasExtendedXMP\W+(\w{32})", joined(segments, XMP))
    return joined(segments, MORE_XMP + named[1], 8) if named else b""


def for_icc(profile: bytes) -> list[Segment]:
    parts = _parts(profile)
    return [Segment(APP2, ICC + bytes((n, len(parts))) + part) for n, part in enumerate(parts.values(), 1)]


def for_photoshop(resources: bytes) -> list[Segment]:
    return [Segment(APP13, PHOTOSHOP + part) for part in _parts(resources).values()]


def for_xmp(xmp: Xmp) -> list[Segment]:
    """What one segment cannot hold goes on as Adobe's extended XMP."""
    more = []
    if len(bytes(xmp)) > _ROOM:
        rest = bytes(xmp.split(_ROOM - 400))
        digest = hashlib.md5(rest, usedforsecurity=False).hexdigest().upper()
        xmp.add("xmpNote", "http://ns.adobe.com/xmp/note/", {"HasExtendedXMP": digest})
        label = MORE_XMP + digest.encode() + struct.pack(">I", len(rest))
        more = [Segment(APP1, label + struct.pack(">I", at) + part) for at, part in _parts(rest).items()]
    return [Segment(APP1, XMP + packet), *more] if (packet := bytes(xmp)) else []


def further_pictures(data: Data, segment: Segment, end: int) -> Iterator[bytes]:
    """The JPEG files that a Multi-Picture Format index lists, less the first and any previews of it."""
    index, base = segment.body[len(MPF) :], end - len(segment.body) + len(MPF)
    with suppress(struct.error, KeyError):
        directory = ifd.Directory(index)
        _, size, start = struct.unpack(directory.order + "HII", directory.entries[_MP_ENTRY])
        for kind, length, offset in struct.iter_unpack(
            directory.order + "III4x", index[start + 16 : start + size]
        ):
            picture = data[base + offset : base + offset + length]
            if kind >> 16 & 0xFF != 1 and picture.startswith(SOI) and len(picture) == length:
                yield picture


def for_pictures(before: int, after: int, sizes: list[int]) -> Segment:
    """The index of pictures that follow the first, which has so many bytes before and after this segment."""
    count = len(sizes) + 1
    index = b"MM\0*" + struct.pack(">IH", 8, 3)
    index += struct.pack(">HHI4s", 0xB000, ifd.UNDEFINED, 4, b"0100")
    index += struct.pack(">HHII", 0xB001, ifd.LONG, 1, count)
    index += struct.pack(">HHIII", _MP_ENTRY, ifd.UNDEFINED, 16 * count, 50, 0)
    offset = len(index) + 16 * count + after
    index += struct.pack(">III4x", 0x030000, before + 4 + len(MPF) + offset, 0)
    for size in sizes:
        index += struct.pack(">III4x", 0, size, offset)
        offset += size
    return Segment(APP2, MPF + index)


def _parts(data: bytes) -> dict[int, bytes]:
    return {start: data[start : start + _ROOM] for start in range(0, len(data), _ROOM)}
