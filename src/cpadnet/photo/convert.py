"""Fitting a frame to what a format can hold, while keeping its look."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyvips

from cpadnet.photo import icc, vips
from cpadnet.photo.frame import Frame, cast, full_scale, strips
from cpadnet.photo.tone import to_gamma


def to_depth(frame: Frame, bit_depth: int) -> Frame:
    """Linear light would band in fewer than 16 bits, so on its way there it takes the sRGB curve."""
    dtype = np.dtype({8: np.uint8, 32: np.float32}.get(bit_depth, np.uint16))
    colours, scale = frame.colours, np.float32(full_scale(frame.samples.dtype))
    curved = bit_depth < min(16, frame.bit_depth) and bool(frame.profile and icc.is_linear(frame.profile))
    if dtype == frame.samples.dtype and not curved:
        return replace(frame, bit_depth=bit_depth)

    def convert(samples: np.ndarray) -> np.ndarray:
        values = samples / scale
        if curved:
            values[..., :colours] = to_gamma(values[..., :colours])
        return values * full_scale(dtype)

    if curved:
        profile = icc.with_curve(frame.profile, "sRGB tone curve", icc.SRGB_CURVE, grey=colours == 1)
        frame = replace(frame, icc=profile, implied_icc=None, cicp=None)
    elif bit_depth == 32 and not frame.profile and not frame.cmyk:  # floats with no profile pass for linear
        frame = replace(frame, icc=icc.build("sRGB", icc.SRGB, icc.SRGB_CURVE, grey=colours == 1))
    samples = _map(frame.samples, convert, frame.samples.shape[2], dtype)
    return replace(frame, samples=samples, bit_depth=bit_depth)


def without_alpha(frame: Frame) -> Frame:
    """The picture over white."""
    colours, scale = frame.colours, np.float32(full_scale(frame.samples.dtype))
    if frame.samples.shape[2] == colours:
        return frame
    paper = 0 if frame.cmyk else scale

    def flatten(samples: np.ndarray) -> np.ndarray:
        opacity = samples[..., colours, None] / scale
        return samples[..., :colours] * opacity + paper * (1 - opacity)

    return replace(frame, samples=_map(frame.samples, flatten, colours, frame.samples.dtype))


def grey_to_rgb(frame: Frame) -> Frame:
    samples = frame.samples[..., [0, 0, 0, *range(1, frame.samples.shape[2])]]
    return replace(
        frame, samples=samples, icc=frame.profile and icc.grey_as_rgb(frame.profile), implied_icc=None
    )


def to_srgb(frame: Frame) -> Frame:
    """RGB in sRGB, at 8 or 16 bits, with any alpha. A profile that does not fit the picture is ignored."""
    frame = to_depth(frame, 16) if frame.samples.dtype.kind == "f" else frame
    frame = grey_to_rgb(frame) if frame.colours == 1 else frame
    samples = frame.samples
    if frame.profile or frame.cmyk:
        own = samples[..., : frame.colours]
        try:
            colour = _transformed(own, frame.profile)
        except pyvips.Error:
            colour = _transformed(own, None)
        samples = np.dstack([colour, samples[..., frame.colours :]])
    return replace(frame, samples=samples, cmyk=False, icc=None, implied_icc=None, cicp=None)


def _transformed(samples: np.ndarray, profile: bytes | None) -> np.ndarray:
    cmyk = samples.shape[2] == 4
    image = vips.from_array(samples)
    image = image.copy(interpretation="cmyk") if cmyk else image
    if profile:
        image.set_type(pyvips.GValue.blob_type, "icc-profile-data", profile)
    depth = 8 * samples.itemsize
    return vips.to_array(
        image.icc_transform("srgb", embedded=True, depth=depth, black_point_compensation=cmyk)
    )


def _map(
    samples: np.ndarray, function: Callable[[np.ndarray], np.ndarray], bands: int, dtype: np.dtype
) -> np.ndarray:
    result = np.empty((*samples.shape[:2], bands), dtype)
    for rows in strips(samples):
        result[rows] = cast(function(samples[rows]), dtype)
    return result
