"""Time reading and writing each format, beside the same library at its default settings.

python benchmarks/formats.py PHOTO [RAW...]     # PHOTO supplies the pixels; RAW files are only read
python benchmarks/formats.py PHOTO --megapixels 240 --whole     # `cpadnet denoise`: time and peak memory
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pillow_heif
import rawpy

from cpadnet.photo import SaveOptions, encode_photo, read_photo, vips


def default_heic(image):
    file = io.BytesIO()
    pillow_heif.encode("RGB", (image.width, image.height), image.write_to_memory(), file)
    return file.getvalue()


# Name: our format, whether it has 16 bits, and the library left to its defaults.
CASES = {
    "JPEG": ("jpeg", False, lambda image: image.jpegsave_buffer(Q=95)),
    "PNG": ("png", False, lambda image: image.pngsave_buffer()),
    "PNG, 16-bit": ("png", True, lambda image: image.pngsave_buffer()),
    "TIFF, 16-bit": ("tiff", True, lambda image: image.tiffsave_buffer()),
    "TIFF, 16-bit, deflate": ("tiff", True, lambda image: image.tiffsave_buffer(compression="deflate")),
    "WebP": ("webp", False, lambda image: image.webpsave_buffer()),
    "HEIC": ("heic", False, default_heic),
    "AVIF": ("avif", False, lambda image: image.heifsave_buffer(compression="av1")),
}


def timed(function):
    start = time.perf_counter()
    result = function()
    return result, time.perf_counter() - start


def picture(path, megapixels, deep):
    """The photo, cut or repeated to a size. At 16 bits, noise fills the low byte as in a real file."""
    image = vips.from_array(read_photo(path).pixels)
    height = round((megapixels * 1e6 / 1.5) ** 0.5)
    image = image.embed(0, 0, height * 3 // 2, height, extend="repeat")
    if deep:
        noise = np.random.default_rng(0).integers(0, 256, (image.height, image.width, 3), np.uint16)
        image = vips.from_array(vips.to_array(image).astype(np.uint16) * 256 + noise)
    return image


def codecs(arguments):
    print(f"{'ms a megapixel':24}{'read':>7}{'write':>7}{'default':>9}{'ratio':>7}{'size ratio':>12}")
    for name, (kind, deep, default) in CASES.items():
        source = picture(arguments.photo, arguments.megapixels, deep).copy_memory()
        theirs, their_time = timed(partial(default, source))
        read_photo(theirs)  # loads the codec
        photo, read_time = timed(partial(read_photo, theirs))
        ours, our_time = timed(partial(encode_photo, photo, photo.pixels, SaveOptions(kind)))
        read, write, other = (
            1000 * each / arguments.megapixels for each in (read_time, our_time, their_time)
        )
        size = len(ours.data) / len(theirs)
        print(f"{name:24}{read:7.0f}{write:7.0f}{other:9.0f}{other / write:6.1f}x{size:11.2f}x")
    for path in arguments.raws:
        read_photo(path)
        photo, our_time = timed(partial(read_photo, path))
        _, their_time = timed(lambda path=path: rawpy.imread(str(path)).postprocess(output_bps=16))
        read, other = (1e9 * each / photo.pixels[..., 0].size for each in (our_time, their_time))
        print(f"{path.name:24}{read:7.0f}{'':7}{other:9.0f}{other / read:6.1f}x")


def whole(arguments):
    for megapixels in (arguments.megapixels / 10, arguments.megapixels):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "large").with_suffix(arguments.whole)
            picture(arguments.photo, megapixels, False).write_to_file(path, keep="none")
            process = subprocess.Popen([sys.executable, "-m", "cpadnet", "denoise", path])
            (_, _, usage), seconds = timed(partial(os.wait4, process.pid, 0))
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        wall, cpu = (1000 * each / megapixels for each in (seconds, usage.ru_utime + usage.ru_stime))
        print(f"{megapixels:g} MP: {wall:.0f} ms a megapixel ({cpu:.0f} of processor time), {peak:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("photo", type=Path)
    parser.add_argument("raws", type=Path, nargs="*")
    parser.add_argument("--megapixels", type=float, default=12)
    parser.add_argument("--whole", nargs="?", const=".jpg", metavar="SUFFIX")
    arguments = parser.parse_args()
    (whole if arguments.whole else codecs)(arguments)
