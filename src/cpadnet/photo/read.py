"""Decoding a photo for the network."""

from dataclasses import dataclass, replace

import numpy as np

from cpadnet.photo import icc
from cpadnet.photo.codecs import codec
from cpadnet.photo.formats import MAX_PIXELS
from cpadnet.photo.frame import Frame, upright
from cpadnet.photo.info import Header, PhotoInfo, read_header
from cpadnet.photo.source import RefusalError, Source, name_of, opened
from cpadnet.photo.tags import Tags
from cpadnet.photo.tone import Curve, find_curve, to_network


@dataclass(frozen=True, eq=False)
class Photo:
    """`pixels` is H x W x 3 of uint8 or uint16, gamma-encoded and as displayed. It may be a view.

    A result may be written over it, unless it is read-only because `encode_photo` still needs it.
    The other fields are what `encode_photo` needs to put everything else back.
    """

    pixels: np.ndarray
    name: str
    header: Header
    frame: Frame
    curve: Curve | None

    @property
    def info(self) -> PhotoInfo:
        return self.header.info


def read_photo(source: Source, *, max_pixels: int = MAX_PIXELS) -> Photo:
    """Decode a file or its bytes, by content rather than by name. Raises PhotoError."""
    with opened(source) as data:
        header = read_header(data, source)
        check_size(header.info, max_pixels)
        frame = codec(header.info.format).decode(data, header.tags)
    frame = describe_colour(frame, header.tags)
    curve = find_curve(frame)
    if curve and curve.linear and not frame.profile:
        linear = icc.build("Linear sRGB", icc.SRGB, icc.gamma_curve(1), grey=frame.colours == 1)
        frame = replace(frame, implied_icc=linear)
    pixels = upright(to_network(frame, curve), header.orientation)
    if curve or frame.colours != 3:
        pixels.flags.writeable = False
    header = replace(header, info=replace(header.info, height=pixels.shape[0], width=pixels.shape[1]))
    return Photo(pixels, name_of(source), header, frame, curve)


def check_size(info: PhotoInfo, max_pixels: int) -> None:
    if info.width * info.height > max_pixels:
        raise RefusalError(f"{info.width} x {info.height} is past the limit of {max_pixels:,} pixels")


def describe_colour(frame: Frame, tags: Tags) -> Frame:
    """Give a profile to colour that is declared by code points, or by EXIF alone as cameras do."""
    if frame.profile:
        return frame
    if frame.cicp and (implied := icc.from_cicp(frame.cicp, grey=frame.colours == 1)):
        return replace(frame, implied_icc=implied)
    space, index = tags.text("Exif.Photo.ColorSpace"), tags.text("Exif.Iop.InteroperabilityIndex")
    if frame.colours == 3 and (space == "2" or (space != "1" and index == "R03")):
        adobe = icc.build("Compatible with Adobe RGB (1998)", icc.ADOBE_RGB, icc.gamma_curve(563 / 256))
        return replace(frame, cicp=None, implied_icc=adobe)
    return frame
