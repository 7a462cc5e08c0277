"""Camera RAW files, developed by LibRaw."""

import io

import numpy as np
import rawpy

from cpadnet.photo import icc
from cpadnet.photo.frame import Frame
from cpadnet.photo.source import RefusalError
from cpadnet.photo.vips import Data


def size(data: Data) -> tuple[int, int] | None:
    try:
        with rawpy.RawPy() as raw:
            raw.open_buffer(io.BytesIO(data))
            sizes = raw.sizes
    except rawpy.LibRawError:
        return None
    return (sizes.height, sizes.width) if sizes.flip & 4 else (sizes.width, sizes.height)


def decode(data: Data) -> Frame:
    with rawpy.imread(io.BytesIO(data)) as raw:
        samples = raw.postprocess(
            use_camera_wb=True,
            no_auto_bright=True,
            output_bps=16,
            output_color=rawpy.ColorSpace.Rec2020,
            gamma=(2.4, 12.92),
        )
    return Frame(samples, 16, icc=icc.build("Rec. 2020, sRGB tone curve", icc.REC_2020, icc.SRGB_CURVE))
