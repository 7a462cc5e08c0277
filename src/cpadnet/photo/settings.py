"""The shot's settings, from wherever a camera or an editor has put them."""

import re

import exiv2

from cpadnet.camera import Camera
from cpadnet.photo.tags import Tags

_ISO_FULL = 65535  # the most that the standard tag holds: the true value is elsewhere, or unknown
_EDITORS = re.compile(
    r"adobe|photoshop|lightroom|darktable|rawtherapee|capture ?(one|nx)|dxo|gimp|affinity|luminar|on1"
    r"|digital photo professional|nx studio|imaging edge|(om|olympus) workspace|acdsee|pixelmator|magick"
    r"|silkypix|dcraw|libraw|aperture|topaz|snapseed|paint",
    re.IGNORECASE,
)


def read_camera(tags: Tags, kind: str) -> Camera:
    """The first plausible value of each setting wins, so zeros and placeholders fall through."""
    name = tags.text("Exif.Image.Model", "Xmp.tiff.Model", "Exif.Image.UniqueCameraModel")
    shutter = _numbers(tags, "ExposureTime") + _apex(tags, "ShutterSpeedValue", -1)
    aperture = _numbers(tags, "FNumber") + _apex(tags, "ApertureValue", 0.5)
    return Camera(
        iso=_first([value for value in _isos(tags) if value != _ISO_FULL], 1, 1e7),
        exposure_s=_first(shutter + tags.interpreted(exiv2.exposureTime), 1e-6, 1e5),
        f_number=_first(aperture + tags.interpreted(exiv2.fNumber), 0.5, 512),
        name=name and name.encode(errors="surrogateescape").decode(errors="replace"),
        processed=_processed(tags, kind, name),
    )


def _isos(tags: Tags) -> list[float]:
    extended = ("ISOSpeed", "RecommendedExposureIndex", "StandardOutputSensitivity")
    return [
        *_numbers(tags, "ISOSpeedRatings"),
        *tags.numbers("Xmp.exifEX.PhotographicSensitivity"),
        *(value for tag in extended for value in _numbers(tags, tag)),
        *tags.interpreted(exiv2.isoSpeed),
    ]


def _processed(tags: Tags, kind: str, name: str | None) -> bool | None:
    if kind == "raw":
        return False
    software = tags.text("Exif.Image.Software", "Xmp.xmp.CreatorTool") or ""
    edited = _EDITORS.search(software) or tags.text("Xmp.crs.RawFileName", "Xmp.cpadnet.Version")
    return True if kind in ("jpeg", "heic") and name and not edited else None


def _numbers(tags: Tags, tag: str) -> list[float]:
    groups = ("Exif.Photo", "Exif.Image", "Xmp.exif", "Xmp.exifEX")
    return [value for group in groups for value in tags.numbers(f"{group}.{tag}")]


def _apex(tags: Tags, tag: str, power: float) -> list[float]:
    """APEX values count stops. Zero would be 1 s or f/1, but is far more often a blank."""
    return [2 ** (power * stops) for stops in _numbers(tags, tag) if 0 < abs(stops) < 32]


def _first(values: list[float], low: float, high: float) -> float | None:
    return next((value for value in values if low <= value <= high), None)
