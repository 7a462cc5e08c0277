"""PNG. libvips codes the pixels; the other chunks are handled here, since it rewrites EXIF."""

import io
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import pyvips

from cpadnet.photo import icc, vips
from cpadnet.photo.frame import Frame
from cpadnet.photo.metadata import Packets
from cpadnet.photo.tags import Tags
from cpadnet.photo.vips import Data

_HEADER_END = 33  # the signature and IHDR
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
    file = io.BytesIO()
    target = pyvips.TargetCustom()
    target.on_write(file.write)
    # Unfiltered rows at level 6, the default, are both slower and larger.
    image = vips.from_array(frame.samples)
    image.pngsave_target(target, compression=2, filter="paeth", bitdepth=frame.bit_depth, keep="none")
    body = file.getbuffer()
    pixels_start = bytes(body[:1024]).index(b"IDAT", _HEADER_END) - 4
    chunks = b"".join(_chunk(kind, content) for kind, content in _metadata(frame, packets))
    return b"".join((body[:_HEADER_END], chunks, body[pixels_start:]))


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


def _chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
