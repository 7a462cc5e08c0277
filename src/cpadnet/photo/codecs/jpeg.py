"""JPEG. libvips decodes it, and Pillow, which takes any quantisation tables, encodes it."""

import io
import re
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyvips
from PIL import Image, JpegImagePlugin

from cpadnet.photo import iptc, segments, vips
from cpadnet.photo.exif import EMBEDDED_JPEG, LABEL
from cpadnet.photo.frame import Frame, packed
from cpadnet.photo.metadata import Packets
from cpadnet.photo.segments import APP0, APP1, APP11, APP13, APP14, COM, EOI, ISO_GAIN_MAP, SOI, Segment
from cpadnet.photo.source import RefusalError
from cpadnet.photo.tags import Tags
from cpadnet.photo.vips import Data

_QUALITY = 95
# The sum of the brightness table at quality 90. Much coarser ones round a result back into its old blocks.
_LEAST_TABLE_SUM = 736
_STRIP_ROWS = 128  # a multiple of eight rows of blocks, after which the restart markers' numbers repeat
_FRAME_HEADERS = (0xC0, 0xC1, 0xC2, 0xC9, 0xCA)
_DAMAGE = re.compile(r"premature end|bad Huffman|bad arithmetic|instead of RST")
_GAIN_MAP = re.compile(rb"hdr-gain-map|HDRGainMap|hdrgainmap|" + ISO_GAIN_MAP)
# What phones and editors append to the picture, by a mark that it holds.
_TRAILERS = {
    rb"ftyp(?<=\0\0\0.ftyp)[ -~]{4}": "motion clip",
    rb"DualShot_DepthMap": "depth map",
    rb"AXS[!*].{8}\Z": "AFCP metadata",
    rb"\xa1\xb2\xc3\xd4\Z": "FotoStation metadata",
    rb"cbipcbbl": "Photo Mechanic metadata",
    rb"CANON OPTIONAL DATA\0": "Canon's editing recipe",
}
_REWRITTEN = (
    LABEL[:5],
    segments.XMP,
    segments.MORE_XMP,
    segments.ICC,
    segments.MPF,
    b"JFIF",
    b"JFXX",
    b"FPXR",
)


@dataclass(frozen=True)
class Coding:
    tables: list[list[int]]
    subsampling: int
    others: list[Segment]


def decode(data: Data, tags: Tags) -> Frame:
    found = list(segments.read(data))
    head = [segment for segment, _ in found]
    end = data.find(EOI, found[-1][1])
    if end < 0:
        raise RefusalError("the file is truncated")
    image, samples = _decompress(data)
    gain_maps, dropped = _extras(data, found, end)
    others = _other_segments(head)
    records, resources = iptc.split(segments.joined(head, segments.PHOTOSHOP))
    unit, across, down = struct.unpack_from(">2xBHH", segments.joined(head, b"JFIF\0") + bytes(7))
    scale = {1: 1, 2: 2.54}.get(unit)
    return Frame(
        samples,
        8,
        cmyk=image.bands == 4,
        icc=vips.field(image, "icc-profile-data"),
        dpi=(across * scale, down * scale) if scale else None,
        iptc=records,
        resources=resources,
        extended_xmp=segments.extended_xmp(head),
        gain_maps=gain_maps,
        coding=Coding(*_quantisation(head), others),
        dropped=dropped,
        native=("gain map",) * bool(gain_maps) + ("comment",) * any(s.marker == COM for s in others),
    )


def preview(data: Data, size: int) -> Frame:
    header = vips.load(data, "jpeg", fail_on="none")
    short, long = sorted((header.width, header.height))
    shrink = next((factor for factor in (8, 4, 2) if short >= factor and long >= factor * size), 1)
    image, samples = _decompress(data, shrink=shrink)
    return Frame(samples, 8, cmyk=image.bands == 4, icc=vips.field(image, "icc-profile-data"))


def encode(frame: Frame, packets: Packets, quality: int | None) -> bytes:
    coding: Coding | None = frame.coding
    options: dict[str, Any] = {"quality": quality or _QUALITY, "subsampling": 0}
    if coding and not frame.cmyk:
        options["subsampling"] = coding.subsampling
    if coding and not quality:
        options |= {"quality": -1, "qtables": _no_coarser(coding.tables)}
    picture = _compress(frame.samples, options)

    head = [Segment(APP1, LABEL + packets.exif)] if packets.exif else []
    if not frame.cmyk and (frame.dpi or not head):
        density = [min(65535, max(1, round(dpi))) for dpi in frame.dpi or (1, 1)]
        head.insert(0, Segment(APP0, b"JFIF\0\1\1" + struct.pack(">BHH2x", bool(frame.dpi), *density)))
    head += segments.for_xmp(packets.xmp) + segments.for_icc(frame.icc or b"")
    head += segments.for_photoshop(iptc.resource(packets.iptc) + packets.resources)
    gain_maps = [_bare(each) if packets.stripped else each for each in frame.gain_maps]
    for segment in coding.others if coding else ():
        if gain_maps if segment.body.startswith(ISO_GAIN_MAP) else not packets.stripped:
            head.append(segment)
    start = SOI + b"".join(map(bytes, head))
    if gain_maps:
        start += bytes(segments.for_pictures(len(start), sum(map(len, picture)), list(map(len, gain_maps))))
    return b"".join((start, *picture, *gain_maps))


def _decompress(data: Data, **options: int) -> tuple[pyvips.Image, np.ndarray]:
    """libjpeg only warns of damage, and fills in grey. But it also warns of quirks that many phones have."""
    try:
        image = vips.load(data, "jpeg", fail_on="warning", **options)
        return image, vips.to_array(image)
    except pyvips.Error as error:
        if _DAMAGE.search(error.detail):
            raise
    image = vips.load(data, "jpeg", **options)
    samples = vips.to_array(image)
    if (samples[-1, -16:] == 128).all():  # only the first warning is told, and this is how a later one shows
        raise RefusalError("the file is truncated or damaged")
    return image, samples


def _compress(samples: np.ndarray, options: dict[str, Any]) -> list[bytes]:
    """Everything after the metadata, in pieces.

    Pillow would copy the whole picture at four bytes a pixel. So it codes strips, joined by restart markers.
    """
    height, width, bands = samples.shape
    pieces = []
    for top in range(0, height, _STRIP_ROWS):
        strip, file = packed(samples[top : top + _STRIP_ROWS]), io.BytesIO()
        image = Image.frombytes({1: "L", 3: "RGB", 4: "CMYK"}[bands], (width, len(strip)), strip.data)
        image.save(file, "JPEG", restart_marker_rows=1, **options)
        data = file.getvalue()
        found = list(segments.read(data))
        if top == 0:
            for (marker, body), _ in found:
                whole = body[:1] + struct.pack(">H", height) + body[3:] if marker in _FRAME_HEADERS else body
                pieces += [bytes(Segment(marker, whole))] if marker != APP0 else []
        pieces += [data[found[-1][1] : -2], b"\xff\xd7"]
    return [*pieces[:-1], EOI]


def _quantisation(head: list[Segment]) -> tuple[list[list[int]], int]:
    """Each component's table, and the nearest subsampling that Pillow has and that is no coarser."""
    coding = (bytes(segment) for segment in head if segment.marker < APP0)
    header = JpegImagePlugin.JpegImageFile(io.BytesIO(SOI + b"".join(coding)))
    tables = [header.quantization[table] for *_, table in header.layer]
    (_, across, down, _), *colours = header.layer
    halved_across = bool(colours) and all(across >= 2 * each[1] for each in colours)
    halved_down = halved_across and all(down >= 2 * each[2] for each in colours)
    return tables[:2] if tables[1:2] == tables[2:] else tables, halved_across + halved_down


def _no_coarser(tables: list[list[int]]) -> list[list[int]]:
    """The input's own tables, or for a coarse input those divided by a whole number."""
    divisor = max(1, round(sum(tables[0]) / _LEAST_TABLE_SUM))
    return [[min(255, max(1, round(step / divisor))) for step in table] for table in tables]


def _extras(
    data: Data, found: list[tuple[Segment, int]], end: int
) -> tuple[tuple[bytes, ...], tuple[str, ...]]:
    """The gain maps, and the names of all else that hangs on the picture."""
    gain_maps, dropped = [], []
    for segment, segment_end in found:
        if segment.marker == APP11 and b"c2pa" in segment.body[:64]:
            dropped.append("content credentials")
        if segment.body.startswith(segments.MPF):
            for picture in segments.further_pictures(data, segment, segment_end):
                about = b"".join(each.body for each, _ in segments.read(picture))
                if _GAIN_MAP.search(about):
                    gain_maps.append(picture)
                else:
                    dropped.append("depth map" if b"depth" in about.lower() else "further pictures")
    if not gain_maps and any(_GAIN_MAP.search(segment.body) for segment, _ in found):
        dropped.append("gain map")
    trailer = data[end:]
    dropped += [name for mark, name in _TRAILERS.items() if re.search(mark, trailer, re.DOTALL)]
    if any(segment.body.startswith(b"FPXR") and b"WAVEfmt " in segment.body for segment, _ in found):
        dropped.append("sound clip")
    return tuple(gain_maps), tuple(dropped)


def _other_segments(head: list[Segment]) -> list[Segment]:
    """Comments and makers' own segments, but none of a kind that holds a preview."""
    others = [
        segment
        for segment in head
        if segment.marker >= APP0
        and segment.marker not in (APP11, APP13, APP14)
        and not segment.body.startswith(_REWRITTEN)
    ]
    previews = {segment.marker for segment in others if EMBEDDED_JPEG.search(segment.body)}
    return [segment for segment in others if segment.marker not in previews]


def _bare(picture: bytes) -> bytes:
    """A gain map with any EXIF and comment blanked. Its length stays, since the photo's XMP gives it."""
    for (marker, body), end in list(segments.read(picture)):
        if marker in (COM, APP13) or body.startswith(LABEL):
            picture = picture[: end - len(body)] + bytes(len(body)) + picture[end:]
    return picture
