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
    source = pyvips.Source.new_from_memory(data)
    options = {"access": "sequential", "fail_on": "error"} | options
    return pyvips.Operation.call(f"{_LOADERS.get(kind, kind)}load_source", source, **options)


def field(image: pyvips.Image, name: str, default: Any = None) -> Any:
    return image.get(name) if image.get_typeof(name) else default


def bit_depth(image: pyvips.Image) -> int:
    """Bits a sample. Palettes and depths below 8 count as the 8 that they are decoded to."""
    return max(8, field(image, "bits-per-sample", 8))


def from_array(samples: "np.ndarray") -> pyvips.Image:
    height, width, bands = samples.shape
    packed = samples if samples.flags.c_contiguous else samples.copy()
    kind = {1: "uchar", 2: "ushort", 4: "float"}[samples.itemsize]
    image = pyvips.Image.new_from_memory(packed.data, width, height, bands, kind)
    spaces = ("grey16", "rgb16") if kind == "ushort" else ("b-w", "srgb")
    return image.copy(interpretation=spaces[bands > 2])


def to_array(image: pyvips.Image) -> "np.ndarray":
    return image.numpy().reshape(image.height, image.width, image.bands)
