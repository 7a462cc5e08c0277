"""Encoding a denoised photo with everything that came with it."""

import struct
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyvips

from cpadnet.errors import OutputError, SettingError
from cpadnet.photo import convert, icc
from cpadnet.photo.codecs import codec
from cpadnet.photo.formats import FORMATS, SaveOptions
from cpadnet.photo.frame import Frame, as_stored, full_scale, strips, upright
from cpadnet.photo.metadata import pack
from cpadnet.photo.read import Photo
from cpadnet.photo.source import cause
from cpadnet.photo.tone import from_network


@dataclass(frozen=True)
class Encoded:
    """A whole file, and the names of whatever the input had that it lacks."""

    data: bytes
    lost: tuple[str, ...] = ()


def encode_photo(
    photo: Photo, pixels: np.ndarray, options: SaveOptions, record: dict[str, Any] | None = None
) -> Encoded:
    """Encode `pixels`, a changed copy of `photo.pixels`, as `photo` was encoded or as `options` say.

    `record` goes into the XMP as JSON and comes back as `PhotoInfo.record`. The `name` of its `source`
    loses any folders, and is left out with `strip_metadata`.
    """
    if pixels.shape != photo.pixels.shape:
        raise SettingError(f"{photo.name}: the result's shape is {pixels.shape}, not {photo.pixels.shape}")
    kind, bit_depth = output_format(photo, options)
    orientation = photo.header.orientation
    before, after = as_stored(photo.pixels, orientation), as_stored(pixels, orientation)
    frame = replace(photo.frame, samples=from_network(photo.frame, photo.curve, before, after))
    lost = list(frame.dropped)
    if kind != photo.info.format:
        # Many viewers ignore an orientation tag outside JPEG, so a converted picture is stored upright.
        lost += frame.native
        frame = replace(frame, samples=upright(frame.samples, orientation), icc=frame.profile, coding=None)
        orientation = 1
    elif options.strip_metadata:
        frame = replace(frame, icc=frame.profile)
    frame = _fit(frame, kind, bit_depth, lost)
    packets = pack(photo.header, frame, kind, orientation, record, strip=options.strip_metadata)
    try:
        data = codec(kind).encode(frame, packets, options.quality)
    except (pyvips.Error, OSError, ValueError, RuntimeError, struct.error) as error:
        raise OutputError(f"{photo.name}: cannot be encoded as {kind}: {cause(error)}") from error
    return Encoded(data, tuple(dict.fromkeys(lost + packets.lost)))


def output_format(photo: Photo, options: SaveOptions) -> tuple[str, int]:
    """The format and bit depth to write. Raises if the photo cannot be written so."""
    info = photo.info
    kind = options.format or ("tiff" if info.format == "raw" else info.format)
    depths, longest = FORMATS[kind].bit_depths, FORMATS[kind].longest_side
    if max(info.width, info.height) > longest:
        raise OutputError(f"{photo.name}: {kind} holds {longest} pixels a side at most; choose tiff or png")
    if options.bit_depth and options.bit_depth not in depths:
        choices = " or ".join(map(str, depths))
        raise SettingError(
            f"{photo.name}: {kind} holds {choices} bits, not {options.bit_depth}; choose a format"
        )
    # Few decoders take 12-bit HEIC or AVIF, so only a 12-bit input gets it unasked.
    usual = [depth for depth in depths if depth != 12 or info.bit_depth == 12]
    return kind, options.bit_depth or next((depth for depth in usual if depth >= info.bit_depth), usual[-1])


def _fit(frame: Frame, kind: str, bit_depth: int, lost: list[str]) -> Frame:
    samples, colours = frame.samples, frame.colours
    if not FORMATS[kind].alpha and samples.shape[2] > colours:
        if samples[..., colours].min() < full_scale(samples.dtype):
            lost.append("transparency")
        frame = convert.without_alpha(frame)
    if kind != "tiff" and frame.samples.shape[2] > colours + 1:
        lost.append("extra channels")
        frame = replace(frame, samples=frame.samples[..., : colours + 1])
    if (
        samples.dtype.kind == "f"
        and bit_depth < 32
        and any((samples[s] > 1.002).any() for s in strips(samples))
    ):
        lost.append("values above white")
    if frame.cmyk and not FORMATS[kind].cmyk:
        lost.append("CMYK inks")
        frame = convert.to_srgb(frame)
    if colours == 1 and kind in ("webp", "avif"):
        frame = convert.grey_to_rgb(frame)
    frame = convert.to_depth(frame, bit_depth)
    return replace(frame, cicp=frame.cicp or icc.hdr_cicp(frame.icc))
