"""PNG. libvips decodes it. It is written here, since libvips rewrites EXIF and deflates on one core."""

import io
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from cpadnet.photo import deflate, icc, vips
from cpadnet.photo.frame import Frame, packed
from cpadnet.photo.metadata import Packets
from cpadnet.photo.tags import Tags
from cpadnet.photo.vips import Data

_COLOUR = (b"gAMA", b"cHRM", b"sRGB", b"mDCV", b"cLLI")
_TEXT = (b"tEXt", b"zTXt", b"iTXt")
_XMP = b"XML:com.adobe.xmp"


@dataclass(frozen=True)
class Coding:
    colour: dict[bytes, bytes]
    text: list[tuple[bytes, bytes]]


def decode(data: Data, tags: Tags) -> Frame:
    image = vips.load(data, "png")
    samples = vips.to_array(image)
    listed = list(_chunks(data))
    chunks = dict(listed)
    text = [
        (k, body) for k, body in listed if k in _TEXT and not body.startswith((_XMP, b"Raw profile type"))
    ]
    cicp = (chunks[b"cICP"][0], chunks[b"cICP"][1]) if b"cICP" in chunks else None
    across, down, metric = struct.unpack(">IIB", chunks.get(b"pHYs", bytes(9)))
    return Frame(
        samples,
        vips.bit_depth(image),
        icc=vips.field(image, "icc-profile-data"),
        cicp=cicp,
        implied_icc=None if cicp else _implied_profile(chunks, grey=image.bands < 3),
        dpi=(across * 0.0254, down * 0.0254) if metric else None,
        coding=Coding({kind: chunks[kind] for kind in _COLOUR if kind in chunks}, text),
        dropped=("further frames",) if b"acTL" in chunks else (),
        native=("text notes",) if text else (),
    )


def encode(frame: Frame, packets: Packets, quality: int | None) -> bytes:
    samples = frame.samples
    height, width, bands = samples.shape
    file = io.BytesIO()
    file.write(b"\x89PNG\r\n\x1a\n")
    header = struct.pack(">IIBB3x", width, height, frame.bit_depth, (0, 4, 2, 6)[bands - 1])
    for kind, body in chain(
        [(b"IHDR", header)], _metadata(frame, packets), _pixels(samples), [(b"IEND", b"")]
    ):
        file.write(struct.pack(">I4s", len(body), kind) + body + struct.pack(">I", zlib.crc32(kind + body)))
    return file.getvalue()


def _pixels(samples: np.ndarray) -> Iterator[tuple[bytes, bytes]]:
    """One zlib stream, made of strips that are deflated apart and each end on a whole byte."""

    def code(rows: slice) -> tuple[np.ndarray, bytes]:
        filtered, compressor = _filtered(samples, rows), deflate.compressor(header=False)
        return filtered, compressor.compress(filtered.data) + compressor.flush(zlib.Z_SYNC_FLUSH)

    start, checksum = b"\x78\x5e", 1
    for filtered, data in deflate.map_strips(code, samples):
        yield b"IDAT", start + data
        start, checksum = b"", zlib.adler32(filtered.data, checksum)
    yield b"IDAT", b"\3\0" + struct.pack(">I", checksum)  # an empty last block


def _filtered(samples: np.ndarray, rows: slice) -> np.ndarray:
    """Each byte less the mean of those to its left and above it, behind the number of that filter."""
    strip = packed(samples[max(rows.start - 1, 0) : rows.stop]).astype(">" + samples.dtype.char, copy=False)
    step = strip[0, 0].nbytes
    padded = np.pad(strip.view(np.uint8).reshape(len(strip), -1), ((int(rows.start == 0), 0), (step, 0)))
    left, above = padded[1:, :-step], padded[:-1, step:]
    mean = (left & above) + ((left ^ above) >> 1)
    return np.pad(padded[1:, step:] - mean, ((0, 0), (1, 0)), constant_values=3)


def _metadata(frame: Frame, packets: Packets) -> Iterator[tuple[bytes, bytes]]:
    if frame.cicp:
        yield b"cICP", bytes((*frame.cicp, 0, 1))
    if frame.icc:
        yield b"iCCP", b"ICC profile\0\0" + zlib.compress(frame.icc)
    if frame.coding:
        superseded = (b"gAMA", b"cHRM", b"sRGB") if frame.icc else ()
        yield from (chunk for chunk in frame.coding.colour.items() if chunk[0] not in superseded)
        yield from () if packets.stripped else frame.coding.text
    if frame.dpi:
        yield b"pHYs", struct.pack(">IIB", *(min(round(dpi / 0.0254), 2**31 - 1) for dpi in frame.dpi), 1)
    if packets.exif:
        yield b"eXIf", packets.exif
    if xmp := bytes(packets.xmp):
        yield b"iTXt", _XMP + bytes(5) + xmp
    if packets.iptc:
        profile = f"\niptc\n{len(packets.iptc):8}\n{packets.iptc.hex()}\n"
        yield b"zTXt", b"Raw profile type iptc\0\0" + zlib.compress(profile.encode())


def _implied_profile(chunks: dict[bytes, bytes], *, grey: bool) -> bytes | None:
    """What gAMA and cHRM declare, unless it is as good as sRGB."""
    if b"sRGB" in chunks or b"iCCP" in chunks:
        return None
    gamma = 100_000 / (int.from_bytes(chunks.get(b"gAMA", b"")) or 45455)
    points = [value / 100_000 for value in struct.unpack(">8I", chunks.get(b"cHRM", bytes(32)))]
    primaries = (*points[2:], *points[:2]) if all(points) else icc.SRGB
    if abs(gamma - 2.2) < 0.05 and all(abs(a - b) < 0.002 for a, b in zip(primaries, icc.SRGB, strict=True)):
        return None
    return icc.build(f"Gamma {gamma:.2g}", primaries, icc.gamma_curve(gamma), grey=grey)


def _chunks(data: Data) -> Iterator[tuple[bytes, bytes]]:
    """Every chunk but the pixels."""
    position, kind = 8, b""
    while kind != b"IEND" and position + 12 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, position)
        if kind not in (b"IDAT", b"fdAT"):
            yield kind, data[position + 8 : position + 8 + size]
        position += size + 12
