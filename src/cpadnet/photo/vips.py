"""libvips, set up once, and moving pictures between it and NumPy without copying them."""

import logging
from mmap import mmap
from typing import TYPE_CHECKING, Any

import pyvips

if TYPE_CHECKING:
    import numpy as np

Data = bytes | mmap

# Each file is read once, so cached operations would only keep whole pictures alive.
pyvips.cache_set_max(0)
logging.getLogger("pyvips").addHandler(logging.NullHandler())

_LOADERS = {"avif": "heif", "heic": "heif"}


def load(data: Data, kind: str, **options: Any) -> pyvips.Image:
    """Read the header; pixels are decoded when asked for, and missing ones are an error."""
    pyvips.vips_lib.vips_error_clear()  # or an earlier file's warnings would be told of this one
    source = pyvips.Source.new_from_memory(data)
    options = {"access": "sequential", "fail_on": "error"} | options
    if kind != "webp":
        options["unlimited"] = True  # the limits that matter are ours; libvips's refuse real photos' metadata
    return pyvips.Operation.call(f"{_LOADERS.get(kind, kind)}load_source", source, **options)


def threads() -> int:
    """How many threads a codec may use: every core, unless VIPS_CONCURRENCY says less."""
    return pyvips.concurrency_get()


def field(image: pyvips.Image, name: str, default: Any = None) -> Any:
    return image.get(name) if image.get_typeof(name) else default


def bit_depth(image: pyvips.Image) -> int:
    """Bits a sample. Palettes and depths below 8 count as the 8 that they are decoded to."""
    whole = {"uchar": 8, "char": 8, "ushort": 16, "short": 16}.get(image.format, 32)
    return field(image, "bits-per-sample", whole) if image.get_typeof("heif-compression") else whole


def from_array(samples: np.ndarray) -> pyvips.Image:
    from cpadnet.photo.frame import packed  # with NumPy, which reading a header does without

    height, width, bands = samples.shape
    kind = {1: "uchar", 2: "ushort", 4: "float"}[samples.itemsize]
    image = pyvips.Image.new_from_memory(packed(samples).data, width, height, bands, kind)
    spaces = ("grey16", "rgb16") if kind == "ushort" else ("b-w", "srgb")
    return image.copy(interpretation=spaces[bands > 2])


def to_array(image: pyvips.Image) -> np.ndarray:
    return image.numpy().reshape(image.height, image.width, image.bands)
