"""Choosing which metadata a result keeps."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from cpadnet.photo import exif, iptc
from cpadnet.photo.formats import FORMATS
from cpadnet.photo.frame import Frame
from cpadnet.photo.info import RECORD_VERSION, Header
from cpadnet.photo.tags import NAMESPACE
from cpadnet.photo.xmp import Xmp

_CONTAINER = r"photos/1\.0/container/Directory$"
_GAIN_MAP = rf"/hdr-gain-map/|{_CONTAINER}"
_STALE = (
    rf"^{NAMESPACE}|/xap/1\.0/Thumbnails$|/HasExtendedXMP$|photos/1\.0/(image|depthmap|audio)/|photos/dd/"
    r"|photos/1\.0/camera/(MotionPhoto|MicroVideo)"
)
_LAYOUT = (
    r"/tiff/1\.0/(Orientation|Image(Width|Length)|BitsPerSample|Compression|Photometric|SamplesPerPixel)"
)
_FORMAT = r"/dc/elements/1\.1/format$|/SidecarForExtension$|/exif/1\.0/Pixel[XY]Dimension$"
_DEVELOP = r"/camera-raw-(saved-|defaults-)?settings/|//darktable\.sf\.net/(?!colorlabels)|bibblelabs\.com"
_OTHER_PICTURES = {
    r"photos/1\.0/depthmap/Data$|photos/dd/": "depth map",
    r"photos/1\.0/image/Data$": "further pictures",
    r"photos/1\.0/audio/Data$": "sound clip",
}


@dataclass
class Packets:
    """`exif` is a TIFF structure and `iptc` is bare records. `resources` are Photoshop's, less the IPTC.

    `stripped` tells a codec to leave out the metadata that only it knows of.
    """

    xmp: Xmp
    exif: bytes = b""
    iptc: bytes = b""
    resources: bytes = b""
    stripped: bool = False
    lost: list[str] = field(default_factory=list)


def pack(
    header: Header, frame: Frame, kind: str, orientation: int, record: dict[str, Any] | None, *, strip: bool
) -> Packets:
    """The metadata for `frame`, about to be written as `kind` under an EXIF orientation."""
    tags, lost = header.tags, list[str]()
    packets = Packets(_carried_xmp(header, frame, kind, lost), stripped=strip, lost=lost)
    if strip:
        packets.xmp.remove(_GAIN_MAP, others=True)
        packets.exif = exif.only_orientation(orientation) if orientation != 1 else b""
    else:
        packets.exif = exif.carry(tags, _changes(header, frame, kind, orientation), kind=kind, lost=lost)
        packets.resources = frame.resources
        records = frame.iptc or iptc.records(tags)
        packets.iptc = records if FORMATS[kind].iptc else b""
        if records and not packets.iptc:
            _merge(packets.xmp, iptc.as_xmp(tags), lost)
        if tags.damaged:
            lost.append("unreadable metadata")
    if record is not None:
        text = json.dumps(_public(record, strip), sort_keys=True, separators=(",", ":"))
        packets.xmp.add("cpadnet", NAMESPACE, {"Version": str(RECORD_VERSION), "Record": text})
    return packets


def _carried_xmp(header: Header, frame: Frame, kind: str, lost: list[str]) -> Xmp:
    xmp = Xmp()
    _merge(xmp, header.tags.packet, lost)
    _merge(xmp, frame.extended_xmp, lost)
    lost += [name for pattern, name in _OTHER_PICTURES.items() if xmp.remove(pattern)]
    xmp.remove(_STALE)
    if frame.gain_maps and kind == "jpeg":
        xmp.remove_items(_CONTAINER, unless=r'[">](Primary|GainMap)["<]')
    else:
        xmp.remove(_GAIN_MAP)
    if kind != header.info.format:
        xmp.remove(f"{_LAYOUT}|{_FORMAT}")
    elif kind in ("heic", "avif"):
        xmp.remove(_LAYOUT)
    # An export that does not say whether its settings are in its pixels would have them applied again.
    exported = xmp.value("/RawFileName$") and not xmp.value("/AlreadyApplied$")
    if header.info.format == "raw" or exported:
        xmp.remove(_DEVELOP)
    return xmp


def _merge(xmp: Xmp, packet: bytes, lost: list[str]) -> None:
    try:
        xmp.merge(Xmp(packet))
    except ExpatError, ValueError:
        lost.append("unreadable metadata")


def _changes(header: Header, frame: Frame, kind: str, orientation: int) -> dict[str, int]:
    changes = {"Exif.Image.Orientation": orientation}
    if kind != header.info.format or kind in ("heic", "avif"):
        height, width = frame.samples.shape[:2]
        changes |= {"Exif.Photo.PixelXDimension": width, "Exif.Photo.PixelYDimension": height}
        changes |= {"Exif.Image.ImageWidth": width, "Exif.Image.ImageLength": height}
    if header.info.format == "raw":
        changes["Exif.Photo.ColorSpace"] = 0xFFFF  # not sRGB: see the profile
    return changes


def _public(record: dict[str, Any], strip: bool) -> dict[str, Any]:
    source = record.get("source")
    if not isinstance(source, dict) or "name" not in source:
        return record
    name = {} if strip else {"name": Path(source["name"]).name}
    return record | {"source": {key: value for key, value in source.items() if key != "name"} | name}
