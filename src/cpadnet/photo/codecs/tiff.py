"""TIFF. libvips decodes it.

No library writes 16-bit or float colour together with EXIF, and adding EXIF afterwards costs two more
copies of the file. But an EXIF block is already a TIFF file without pixels, so we append the strips to it.
"""

import io
import zlib
from dataclasses import dataclass

import numpy as np

from cpadnet.photo import ifd, vips
from cpadnet.photo.frame import Frame, strips
from cpadnet.photo.ifd import BYTE, LONG, SHORT, UNDEFINED
from cpadnet.photo.metadata import Packets
from cpadnet.photo.vips import Data


def decode(data: Data) -> Frame:
    image = vips.load(data, "tiff", unlimited=True)
    profile = vips.field(image, "icc-profile-data")
    return Frame(
        vips.to_array(image), vips.bit_depth(image), cmyk=image.interpretation == "cmyk", icc=profile
    )


def encode(frame: Frame, packets: Packets, quality: int | None) -> bytes:
    samples = frame.samples
    height, width, bands = samples.shape
    file = io.BytesIO()
    file.write(packets.exif or ifd.EMPTY)
    directory = ifd.Directory(file.getvalue())
    starts, sizes = [], []
    for rows in strips(samples):
        file.write(bytes(file.tell() % 2))
        starts.append(file.tell())
        sizes.append(
            file.write(np.ascontiguousarray(samples[rows], samples.dtype.newbyteorder(directory.order)))
        )
    for tag, kind, values in (
        (256, LONG, [width]),
        (257, LONG, [height]),
        (258, SHORT, [8 * samples.itemsize] * bands),
        (259, SHORT, [1]),
        (262, SHORT, [{1: 1, 3: 2, 4: 5}[frame.colours]]),
        (273, LONG, starts),
        (277, SHORT, [bands]),
        (278, LONG, [min(height, next(strips(samples)).stop)]),
        (279, LONG, sizes),
        (284, SHORT, [1]),
        (338, SHORT, [2] * (bands - frame.colours)),
        (339, SHORT, [3] * bands if samples.dtype.kind == "f" else []),
        (700, BYTE, packets.xmp),
        (33723, LONG, packets.iptc + bytes(-len(packets.iptc) % 4)),
        (34675, UNDEFINED, frame.icc),
    ):
        if values:
            directory.set(tag, kind, values)
    pointer, tail = directory.serialise(file.tell())
    file.write(tail)
    file.seek(4)
    file.write(pointer)
    return file.getvalue()
