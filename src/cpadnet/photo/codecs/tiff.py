"""TIFF. libvips decodes it.

No library writes 16-bit or float colour together with EXIF, and adding EXIF afterwards costs two more
copies of the file. But an EXIF block is already a TIFF file without pixels, so we append the strips to it.
"""

import io
from dataclasses import dataclass

import numpy as np
import pyvips

from cpadnet.photo import deflate, ifd, iptc, vips
from cpadnet.photo.frame import Frame, full_scale, packed, strips
from cpadnet.photo.ifd import BYTE, LONG, RATIONAL, SHORT, UNDEFINED
from cpadnet.photo.metadata import Packets
from cpadnet.photo.source import RefusalError
from cpadnet.photo.tags import Tags
from cpadnet.photo.vips import Data

_X_RESOLUTION, _Y_RESOLUTION, _RESOLUTION_UNIT = 282, 283, 296
_CHANNEL, _PREMULTIPLIED_ALPHA, _ALPHA = 0, 1, 2
_FROM_YCBCR = [[1, 0, 1.402], [1, -0.344136, -0.714136], [1, 1.772, 0]]


@dataclass(frozen=True)
class Coding:
    compressed: bool = False
    extra: int = _ALPHA  # what the first band after the colours is


def decode(data: Data, tags: Tags) -> Frame:
    if len(data) < tags.pixels_end("Image"):
        raise RefusalError("the file is truncated")
    image = vips.load(data, "tiff", fail_on=_strictness(data, tags))
    dropped = []
    if vips.field(image, "n-pages", 1) > 1 and tags.text("Exif.Thumbnail.NewSubfileType") != "1":
        dropped.append("further pages")
    if tags.has("Exif.Image.0x935c"):
        dropped.append("layers")
    if image.interpretation in ("labs", "labq"):
        dropped.append("Lab colour")
        image = image.colourspace("lab").icc_export(output_profile="p3", depth=16)
    compression = tags.text("Exif.Image.Compression")
    if tags.text("Exif.Image.PhotometricInterpretation") == "6" and compression != "7" and image.bands == 3:
        image = ((image - [0, 128, 128]).recomb(_FROM_YCBCR) + 0.5).cast(
            "uchar"
        )  # libvips leaves it as it is
    if image.format not in ("uchar", "ushort", "float"):
        raise RefusalError("its samples are signed or 32-bit whole numbers; save it at 16 bits or as floats")
    records, resources = iptc.split(vips.field(image, "photoshop-data", b""))
    extra = tags.numbers("Exif.Image.ExtraSamples") or [_ALPHA]
    return Frame(
        vips.to_array(image),
        vips.bit_depth(image),
        cmyk=image.interpretation == "cmyk",
        icc=vips.field(image, "icc-profile-data"),
        iptc=vips.field(image, "iptc-data", records),
        resources=resources,
        coding=Coding(compression not in ("1", None), min(int(extra[0]), _ALPHA)),
        dropped=tuple(dropped),
    )


def encode(frame: Frame, packets: Packets, quality: int | None) -> bytes:
    samples, coding = frame.samples, frame.coding or Coding()
    height, width, bands = samples.shape
    floats, extra = samples.dtype.kind == "f", bands - frame.colours
    if extra and coding.extra == _PREMULTIPLIED_ALPHA:
        samples = _premultiplied(samples, frame.colours)
    file = io.BytesIO()
    file.write(packets.exif or ifd.empty())
    directory = ifd.Directory(packets.exif or ifd.empty())
    starts, sizes = _write_strips(file, samples, directory.order, coding.compressed)
    if _X_RESOLUTION not in directory.entries:
        for tag, dpi in zip((_X_RESOLUTION, _Y_RESOLUTION), frame.dpi or (72, 72), strict=True):
            directory.set(tag, RATIONAL, [round(dpi * 10), 10])
        directory.set(_RESOLUTION_UNIT, SHORT, [2])
    for tag, kind, values in (
        (256, LONG, [width]),
        (257, LONG, [height]),
        (258, SHORT, [8 * samples.itemsize] * bands),
        (259, SHORT, [8 if coding.compressed else 1]),  # Compression: deflate or none
        (262, SHORT, [{1: 1, 3: 2, 4: 5}[frame.colours]]),  # PhotometricInterpretation
        (273, LONG, starts),
        (277, SHORT, [bands]),
        (278, LONG, [min(height, next(strips(samples)).stop)]),
        (279, LONG, sizes),
        (284, SHORT, [1]),  # PlanarConfiguration: interleaved
        (317, SHORT, [2] if coding.compressed and not floats else []),  # Predictor
        (338, SHORT, [coding.extra, *[_CHANNEL] * extra][:extra]),  # ExtraSamples
        (339, SHORT, [3] * bands if floats else []),  # SampleFormat
        (700, BYTE, bytes(packets.xmp)),
        (33723, UNDEFINED, packets.iptc),
        (34377, BYTE, packets.resources),
        (34675, UNDEFINED, frame.icc),
    ):
        if values:
            directory.set(tag, kind, values)
    tail, pointer = directory.serialise(file.tell())
    file.write(tail)
    file.seek(4)
    file.write(pointer)
    return file.getvalue()


def _strictness(data: Data, tags: Tags) -> str:
    """Damaged tiles pass unless libvips fails on warnings. But it counts those about harmless tags too."""
    for name, allowed in (("Orientation", range(1, 9)), ("ResolutionUnit", range(1, 4))):
        if any(value not in allowed for value in tags.numbers(f"Exif.Image.{name}")):
            return "none"
    try:
        vips.load(data, "tiff", fail_on="warning").crop(0, 0, 1, 1).write_to_memory()
    except pyvips.Error:
        return "error"
    return "warning"


def _premultiplied(samples: np.ndarray, colours: int) -> np.ndarray:
    """Undoes libvips's division, which rounds down. At 16 bits a translucent sample may move one level."""
    result = samples.copy()
    for rows in strips(samples):
        product = samples[rows, :, :colours] * (samples[rows, :, colours, None] / full_scale(samples.dtype))
        result[rows, :, :colours] = product if samples.dtype.kind == "f" else np.ceil(product - 0.002)
    return result


def _write_strips(
    file: io.BytesIO, samples: np.ndarray, order: str, compress: bool
) -> tuple[list[int], list[int]]:
    """Returns where each strip starts, and its size."""

    def code(rows: slice) -> bytes | memoryview:
        strip = packed(samples[rows])
        if compress and strip.dtype.kind != "f":
            strip = np.concatenate([strip[:, :1], strip[:, 1:] - strip[:, :-1]], axis=1)
        data = strip.astype(order + strip.dtype.char, copy=False).data
        if not compress:
            return data
        compressor = deflate.compressor(header=True)
        return compressor.compress(data) + compressor.flush()

    starts, sizes = [], []
    for data in deflate.map_strips(code, samples) if compress else map(code, strips(samples)):
        file.write(bytes(-file.tell() % 4))
        starts.append(file.tell())
        sizes.append(file.write(data))
    return starts, sizes
