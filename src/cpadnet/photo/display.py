"""Photos as a screen shows them: previews, thumbnails and masks."""

from dataclasses import replace

import numpy as np

from cpadnet.photo import convert, vips
from cpadnet.photo.codecs import codec
from cpadnet.photo.formats import MAX_PIXELS
from cpadnet.photo.frame import Frame, cast, full_scale, upright
from cpadnet.photo.info import read_header
from cpadnet.photo.read import Photo, check_size, describe_colour, read_photo
from cpadnet.photo.source import Source, opened

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def to_display(photo: Photo, pixels: np.ndarray) -> np.ndarray:
    """Any part of `photo.pixels`, or of a result made from them, as uint8 sRGB."""
    frame = photo.frame
    if photo.curve:
        working = cast(pixels * np.float32(65535 / full_scale(pixels.dtype)), np.dtype(np.uint16))
        pixels = photo.curve.backward(working) / np.float32(full_scale(photo.curve.dtype))
    profile = None if frame.cmyk else frame.profile
    return _screen(Frame(pixels[..., : frame.colours], 8 * pixels.itemsize, icc=profile))


def thumbnail(source: Source, size: int) -> np.ndarray:
    """The photo as upright uint8 sRGB, at most `size` pixels a side, decoding no more of it than it must."""
    with opened(source) as data:
        header = read_header(data, source)
        check_size(header.info, MAX_PIXELS)
        reader = codec(header.info.format)
        frame = reader.preview(data, size) if hasattr(reader, "preview") else None
        frame = frame or reader.decode(data, header.tags)
    if header.info.format != "raw":
        frame = describe_colour(frame, header.tags)
    image = vips.from_array(frame.samples)
    scale = min(1, size / max(image.width, image.height))
    small = vips.to_array(image.resize(max(scale, 1 / image.width), vscale=max(scale, 1 / image.height)))
    return _screen(convert.without_alpha(replace(frame, samples=upright(small, header.orientation))))


def read_mask(source: Source) -> np.ndarray:
    """A picture's brightness as H x W, as displayed, in its own type. Transparent parts count as black."""
    photo = read_photo(source)
    frame = photo.frame
    samples = upright(frame.samples, photo.header.orientation)
    colour = photo.pixels if frame.cmyk else samples[..., : frame.colours]
    grey = colour[..., 0] if frame.colours == 1 else colour @ _LUMA
    if samples.shape[2] > frame.colours:
        grey = grey * (samples[..., frame.colours] / np.float32(full_scale(samples.dtype)))
    return grey if grey.dtype == samples.dtype else cast(grey, samples.dtype)


def _screen(frame: Frame) -> np.ndarray:
    return np.ascontiguousarray(convert.to_srgb(convert.to_depth(frame, 8)).samples)
