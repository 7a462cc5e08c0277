"""AVIF, by libvips, since Pillow stops at 8 bits."""

import struct

import pyvips

from cpadnet.photo import ifd, vips
from cpadnet.photo.codecs import heif
from cpadnet.photo.exif import LABEL
from cpadnet.photo.frame import Frame
from cpadnet.photo.metadata import Packets
from cpadnet.photo.tags import Tags
from cpadnet.photo.vips import Data

_QUALITY, _FINE_QUALITY = 90, 97
_PLACEHOLDER = b"room for the EXIF block"


def decode(data: Data, tags: Tags) -> Frame:
    image = vips.load(data, "avif")
    depth, meta = vips.bit_depth(image), heif.top_boxes(data)[b"meta"]
    samples = heif.widen(vips.to_array(image), depth)
    profile, (primaries, transfer, matrix) = vips.field(image, "icc-profile-data"), heif.nclx(data)
    subsampled = meta[meta.index(b"av1C") + 6] & 0b1100 == 0b1100
    return Frame(
        samples,
        depth,
        icc=profile,
        cicp=None if profile or (primaries, transfer) == (2, 2) else (primaries, transfer),
        coding=heif.Coding(matrix == 0, heif.is_fine(data, samples), 420 if subsampled else 444),
        dropped=heif.dropped(data, vips.field(image, "n-pages", 1)),
    )


def encode(frame: Frame, packets: Packets, quality: int | None) -> bytes:
    coding, lossless = frame.coding or heif.Coding(), heif.is_lossless(frame, quality)
    image = vips.from_array(heif.narrow(frame.samples, frame.bit_depth))
    fields = {
        "icc-profile-data": None if frame.cicp else frame.icc,
        "xmp-data": bytes(packets.xmp),
        "exif-data": _room_for(packets.exif),
    }
    for name, value in fields.items():
        if value:
            image.set_type(pyvips.GValue.blob_type, name, value)
    data = image.heifsave_buffer(
        compression="av1",
        Q=quality or (_FINE_QUALITY if coding.fine else _QUALITY),
        lossless=lossless,
        bitdepth=frame.bit_depth,
        subsample_mode="on" if coding.chroma == 420 and not lossless else "off",
        effort=0,
        keep="all" if packets.exif else "icc:xmp",
    )
    if packets.exif:
        start = data.rindex(LABEL + b"II*\0", 0, data.index(_PLACEHOLDER)) + len(LABEL)
        data = data[:start] + packets.exif + data[start + len(packets.exif) :]
    if frame.cicp:  # libvips has no option for these
        points = struct.pack(">2H", *frame.cicp)
        data = heif.NCLX.sub(lambda box: box[0][:12] + points + box[0][16:], data, count=1)
    return data


def _room_for(exif: bytes) -> bytes:
    """libvips rewrites EXIF and breaks maker notes. So it gets filler, which the real block replaces."""
    if not exif:
        return b""
    directory = ifd.Directory(ifd.empty())
    directory.set(0xC4A5, ifd.UNDEFINED, _PLACEHOLDER + bytes(len(exif)))  # any tag that libvips keeps
    return LABEL + directory.appended_to(ifd.empty())
