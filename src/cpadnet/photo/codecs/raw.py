"""Camera RAW files, developed by LibRaw."""

import io
import os
import re
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

import numpy as np
import pyvips
import rawpy
from numpy.typing import NDArray

from cpadnet.photo import icc
from cpadnet.photo.codecs import codec
from cpadnet.photo.frame import Frame, upright
from cpadnet.photo.source import RefusalError
from cpadnet.photo.tags import Tags
from cpadnet.photo.vips import Data

_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)  # EXIF's, for each of LibRaw's flips
_STDERR_LOCK = threading.Lock()


@dataclass(frozen=True)
class Mosaic:
    """A Bayer sensor's own data, in 0..1, and the camera's JPEG of it. Neither is turned upright."""

    samples: NDArray[np.float32]
    red_site: tuple[int, int]
    white_balance: tuple[float, float, float]
    jpeg: bytes


def size(data: Data) -> tuple[int, int] | None:
    """Width and height as displayed, or None if LibRaw cannot open the file."""
    with suppress(rawpy.LibRawError), _opened(data) as raw:
        sizes = raw.sizes
        return (sizes.height, sizes.width) if sizes.flip & 4 else (sizes.width, sizes.height)
    return None


def decode(data: Data, tags: Tags) -> Frame:
    """Upright 16-bit Rec. 2020 with the sRGB curve, at the camera's white balance and exposure."""
    with _unpacked(data, tags) as raw:
        pattern = raw.raw_pattern
        # On X-Trans, LibRaw takes AHD to mean three slow passes of its own method, and PPG to mean one.
        x_trans = pattern is not None and len(pattern) == 6
        samples = raw.postprocess(
            demosaic_algorithm=rawpy.DemosaicAlgorithm.PPG if x_trans else rawpy.DemosaicAlgorithm.AHD,
            use_camera_wb=True,
            no_auto_bright=True,
            output_color=rawpy.ColorSpace.Rec2020,
            gamma=(2.4, 12.92),
            output_bps=16,
        )
    grey = samples.shape[2] == 1
    return Frame(samples, 16, icc=icc.build("Rec. 2020, sRGB curve", icc.REC_2020, icc.SRGB_CURVE, grey=grey))


def preview(data: Data, size: int) -> Frame | None:
    """The camera's own embedded JPEG, if it is large enough."""
    with suppress(rawpy.LibRawError, pyvips.Error, RefusalError), _opened(data) as raw:
        orientation, frame = _ORIENTATIONS[raw.sizes.flip & 7], codec("jpeg").preview(_jpeg_inside(raw), size)
        if 2 * max(frame.samples.shape) >= size:
            return replace(frame, samples=upright(frame.samples, orientation))
    return None


def mosaic(data: Data, tags: Tags) -> Mosaic:
    with _unpacked(data, tags) as raw:
        pattern = raw.raw_pattern
        if pattern is None or pattern.shape != (2, 2) or raw.color_desc != b"RGBG":
            raise RefusalError("its sensor has no Bayer pattern")
        black = float(np.mean(raw.black_level_per_channel))
        samples = (raw.raw_image_visible.astype(np.float32) - black) / (raw.white_level - black)
        row, column = np.argwhere(raw.raw_colors_visible[:2, :2] == 0)[0]
        red, green, blue = raw.camera_whitebalance[:3]
    with _opened(data) as raw:  # Once it has unpacked a buffer, LibRaw garbles the JPEG.
        return Mosaic(samples, (row, column), (red / green, 1.0, blue / green), _jpeg_inside(raw))


def _jpeg_inside(raw: rawpy.RawPy) -> bytes:
    with suppress(rawpy.LibRawError):
        if (embedded := raw.extract_thumb()).format == rawpy.ThumbFormat.JPEG:
            return bytes(embedded.data)
    raise RefusalError("there is no JPEG inside it")


def _least_length(tags: Tags) -> float:
    """Where the sensor data ends. Several of LibRaw's decoders run past the end of a file without a word."""
    ends = [0.0, *map(tags.pixels_end, tags.sensor_directories())]
    names = ("RawDataOffset", "SensorWidth", "SensorHeight", "0x002d")
    panasonic = [value for name in names for value in tags.numbers(f"Exif.PanasonicRaw.{name}")]
    if len(panasonic) == 4 and panasonic[3] < 8:  # its earlier codings take at least 16 bytes for 14 pixels
        ends.append(panasonic[0] + 1.1 * panasonic[1] * panasonic[2])
    return max(ends)


@contextmanager
def _opened(data: Data) -> Iterator[rawpy.RawPy]:
    with rawpy.RawPy() as raw:
        raw.open_buffer(io.BytesIO(data))
        yield raw


@contextmanager
def _unpacked(data: Data, tags: Tags) -> Iterator[rawpy.RawPy]:
    if len(data) < _least_length(tags):
        raise RefusalError("the file is truncated")
    try:
        with _opened(data) as raw:
            with _quiet():
                raw.unpack()
            yield raw
    except rawpy.LibRawError as error:
        raise RefusalError(
            "its sensor data is truncated, damaged, or of a kind that LibRaw cannot read"
        ) from error


@contextmanager
def _quiet() -> Iterator[None]:
    """LibRaw prints its complaints as well as raising them, and rawpy has no way to stop it.

    So standard error is held back meanwhile, and whatever other threads wrote is then passed on.
    """
    with _STDERR_LOCK, tempfile.TemporaryFile() as held:
        original = os.dup(2)
        os.dup2(held.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)
            held.seek(0)
            os.write(2, re.sub(rb"unknown file: .*\n", b"", held.read()))
