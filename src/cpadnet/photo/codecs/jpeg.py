"""JPEG. libvips decodes it, and Pillow, which takes any quantisation tables, encodes it."""

import io
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image, JpegImagePlugin

from cpadnet.photo import vips
from cpadnet.photo.frame import Frame
from cpadnet.photo.metadata import Packets
from cpadnet.photo.vips import Data

_QUALITY = 95
_STRIP_ROWS = 128  # a multiple of eight rows of blocks, after which the restart markers' numbers repeat


@dataclass(frozen=True)
class Coding:
    tables: list[list[int]]
    subsampling: int


def decode(data: Data) -> Frame:
    image = vips.load(data, "jpeg", unlimited=True)
    header = JpegImagePlugin.JpegImageFile(io.BytesIO(data))
    coding = Coding(list(header.quantization.values()), max(0, JpegImagePlugin.get_sampling(header)))
    profile = vips.field(image, "icc-profile-data")
    return Frame(vips.to_array(image), 8, cmyk=image.bands == 4, icc=profile, coding=coding)


def encode(frame: Frame, packets: Packets, quality: int | None) -> bytes:
    coding = frame.coding
    options: dict[str, Any] = {"subsampling": coding.subsampling if coding else 0}
    options |= {"qtables": coding.tables} if coding and not quality else {"quality": quality or _QUALITY}
    body = _compress(
        frame.samples,
        options
        | {"icc_profile": frame.icc, "exif": packets.exif and b"Exif\0\0" + packets.exif, "xmp": packets.xmp},
    )
    return body


def _compress(samples: np.ndarray, options: dict[str, Any]) -> bytes:
    mode = {1: "L", 3: "RGB", 4: "CMYK"}[samples.shape[2]]
    file = io.BytesIO()
    Image.frombytes(mode, samples.shape[1::-1], samples.tobytes()).save(file, "JPEG", **options)
    return file.getvalue()
