"""HEIC, by pillow-heif."""

import io
from contextlib import suppress
from typing import Any

import numpy as np
import pillow_heif

from cpadnet.photo import vips
from cpadnet.photo.codecs import heif
from cpadnet.photo.exif import LABEL
from cpadnet.photo.frame import Frame, packed
from cpadnet.photo.metadata import Packets
from cpadnet.photo.tags import Tags
from cpadnet.photo.vips import Data

_QUALITY, _FINE_QUALITY = 75, 90
_TILE = 2048  # as cameras do, which also bounds the encoder's memory
_HDR_HINTS = ("content_light_level", "mastering_display_colour_volume", "ambient_viewing_environment")


def decode(data: Data, tags: Tags) -> Frame:
    file = pillow_heif.open_heif(io.BytesIO(data), convert_hdr_to_8bit=False)
    info, samples = file.info, _samples(file)
    coding = heif.Coding(
        lossless=heif.nclx(data)[2] == 0,
        fine=heif.is_fine(data, samples),
        chroma=info.get("chroma", 420),
        extra={key: info[key] for key in _HDR_HINTS if key in info},
    )
    return _frame(samples, info, coding=coding, dropped=heif.dropped(data, len(file)))


def preview(data: Data, size: int) -> Frame | None:
    file = pillow_heif.open_heif(io.BytesIO(data))
    for side, index in sorted((side, index) for index, side in enumerate(file.info["thumbnails"])):
        if side >= size:
            with suppress(RuntimeError, ValueError):  # some are JPEG, which this libheif lacks
                return _frame(_samples(file[file.primary_index].get_thumbnail(index)), file.info)
    return None


def encode(frame: Frame, packets: Packets, quality: int | None) -> bytes:
    coding, lossless = frame.coding or heif.Coding(chroma=420), heif.is_lossless(frame, quality)
    height, width, bands = frame.samples.shape
    primaries, transfer = frame.cicp or ((2, 2) if frame.icc else (1, 13))  # 2: see the profile
    file = io.BytesIO()
    pillow_heif.encode(
        ("L", "LA", "RGB", "RGBA")[bands - 1] + ";16" * (frame.bit_depth > 8),
        (width, height),
        packed(heif.narrow(frame.samples, frame.bit_depth)).data.cast("B"),
        file,
        quality=-1 if lossless else quality or (_FINE_QUALITY if coding.fine else _QUALITY),
        chroma=444 if lossless else coding.chroma,
        bit_depth=frame.bit_depth,
        tile_size=_TILE if max(width, height) > 4096 else 0,
        enc_params={"preset": "ultrafast", "x265:pools": str(vips.threads())},
        icc_profile=None if frame.cicp else frame.icc,
        color_primaries=primaries,
        transfer_characteristics=transfer,
        matrix_coefficients=0 if lossless and bands > 2 else 9 if primaries == 9 else 6,
        full_range_flag=1,
        exif=LABEL + packets.exif if packets.exif else None,
        xmp=bytes(packets.xmp) or None,
        **coding.extra,
    )
    return file.getvalue()


def _samples(picture: Any) -> np.ndarray:
    return np.atleast_3d(np.array(picture))[:, : picture.size[0]]


def _frame(samples: np.ndarray, info: dict[str, Any], **more: Any) -> Frame:
    nclx = info.get("nclx_profile")
    cicp = (nclx["color_primaries"], nclx["transfer_characteristics"]) if nclx else None
    depth = info["bit_depth"] if samples.itemsize > 1 else 8
    return Frame(heif.widen(samples, depth), depth, icc=info.get("icc_profile") or None, cicp=cicp, **more)
