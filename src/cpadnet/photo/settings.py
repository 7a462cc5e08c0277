"""The shot's settings, from wherever a camera or an editor has put them."""

import re
from fractions import Fraction

import exiv2

from cpadnet.camera import Camera
from cpadnet.photo.tags import Tags

_ISO_FULL = 65535  # the most that the standard tag holds: the true value is elsewhere, or unknown
_EDITORS = re.compile(
    r"adobe|photoshop|lightroom|darktable|rawtherapee|capture ?(one|nx)|dxo|gimp|affinity|luminar|on1|silkypix"
    r"|digital photo professional|nx studio|imaging edge|(om|olympus) workspace|acdsee|pixelmator|magick"
    r"|dcraw|libraw|aperture|topaz|snapseed|paint",
    re.IGNORECASE,
)


def read_camera(tags: Tags, kind: str) -> Camera:
    """The first plausible value of each setting wins, so zeros and placeholders fall through."""
    name = tags.text("Exif.Image.Model", "Xmp.tiff.Model", "Exif.Image.UniqueCameraModel")
    shutter = _numbers(tags, "ExposureTime") + _apex(tags, "ShutterSpeedValue", -1)
    aperture = _numbers(tags, "FNumber") + _apex(tags, "ApertureValue", 0.5)
    return Camera(
        iso=_first([value for value in _isos(tags) if value != _ISO_FULL], 1, 1e7),
        exposure_s=_first(shutter + _parse(tags.interpreted(exiv2.exposureTime)), 1e-6, 1e5),
        f_number=_first(aperture + _parse(tags.interpreted(exiv2.fNumber)), 0.5, 512),
        name=name and name.encode(errors="surrogateescape").decode(errors="replace"),
        processed=_processed(tags, kind, name),
    )


def _isos(tags: Tags) -> list[float]:
    extended = ("ISOSpeed", "RecommendedExposureIndex", "StandardOutputSensitivity")
    return [
        *_numbers(tags, "ISOSpeedRatings"),
        *_parse(tags.text("Xmp.exifEX.PhotographicSensitivity")),
        *(value for tag in extended for value in _numbers(tags, tag)),
        *_parse(tags.interpreted(exiv2.isoSpeed)),
    ]


def _processed(tags: Tags, kind: str, name: str | None) -> bool | None:
    if kind == "raw":
        return False
    software = tags.text("Exif.Image.Software", "Xmp.xmp.CreatorTool") or ""
    edited = _EDITORS.search(software) or tags.text("Xmp.crs.RawFileName", "Xmp.cpadnet.Version")
    return True if kind in ("jpeg", "heic") and name and not edited else None


def _numbers(tags: Tags, tag: str) -> list[float]:
    groups = ("Exif.Photo", "Exif.Image", "Xmp.exif", "Xmp.exifEX")
    return [value for group in groups for value in _parse(tags.text(f"{group}.{tag}"))]


def _apex(tags: Tags, tag: str, power: float) -> list[float]:
    """APEX values count stops. Zero would be 1 s or f/1, but is far more often a blank."""
    return [2 ** (power * stops) for stops in _numbers(tags, tag) if 0 < abs(stops) < 32]


def _parse(text: str | None) -> list[float]:
    """The numbers in `200 0`, `1/60 s` or `F2.8`. Exiv2 brackets a value that it cannot interpret."""
    if not text or not re.match(r"F?-?\d", text):
        return []
    found = re.findall(r"(-?\d{1,12}(?:\.\d+)?)(?:/(\d{1,12}))?", text)
    return [float(Fraction(top) / int(bottom or 1)) for top, bottom in found if int(bottom or 1)]


def _first(values: list[float], low: float, high: float) -> float | None:
    return next((value for value in values if low <= value <= high), None)
