"""WebP. libvips decodes it, and Pillow, which leaves EXIF as it is given, encodes it."""

import io
from dataclasses import dataclass

from PIL import Image

from cpadnet.photo import vips
from cpadnet.photo.frame import Frame, packed
from cpadnet.photo.metadata import Packets
from cpadnet.photo.tags import Tags
from cpadnet.photo.vips import Data

_QUALITY = 95
_FINE_BITS_PER_PIXEL = 1.5  # an input with more than this may be finer than _QUALITY


@dataclass(frozen=True)
class Coding:
    lossless: bool = False
    quality: int = _QUALITY


def decode(data: Data, tags: Tags) -> Frame:
    image = vips.load(data, "webp")
    fine = 8 * len(data) > _FINE_BITS_PER_PIXEL * image.width * image.height
    return Frame(
        vips.to_array(image),
        8,
        icc=vips.field(image, "icc-profile-data"),
        coding=Coding(_is_lossless(data), 100 if fine else _QUALITY),
        dropped=("further frames",) if vips.field(image, "n-pages", 1) > 1 else (),
    )


def encode(frame: Frame, packets: Packets, quality: int | None) -> bytes:
    coding = Coding(quality == 100, quality) if quality else frame.coding or Coding()
    file = io.BytesIO()
    Image.fromarray(packed(frame.samples)).save(
        file,
        "WEBP",
        lossless=coding.lossless,
        quality=25 if coding.lossless else coding.quality,  # without loss, this is effort
        method=0 if coding.lossless else 2,
        exact=True,
        icc_profile=frame.icc,
        exif=packets.exif,
        xmp=bytes(packets.xmp),
    )
    return file.getvalue()


def _is_lossless(data: Data) -> bool:
    position = 12
    while position < len(data) and (kind := data[position : position + 4]) not in (b"VP8 ", b"VP8L"):
        size = 16 if kind == b"ANMF" else int.from_bytes(data[position + 4 : position + 8], "little")
        position += 8 + size + size % 2
    return data[position : position + 4] == b"VP8L"
