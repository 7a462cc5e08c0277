"""A shot's settings, and reading them as photographers type them."""

import math
import re
from dataclasses import dataclass
from numbers import Real

from cpadnet.errors import SettingError

_NUMBER = r"(\d+(?:[.,]\d*)?(?:e[-+]?\d+)?|[.,]\d+)"
_SECONDS = r"(s|secs?|seconds?|\"|''|\u2033|\u201d)"
_LONGEST_BARE_EXPOSURE_S = 1.0


@dataclass(frozen=True)
class Camera:
    """How a photo was shot. None means unknown.

    `processed` is True for a camera's own JPEG or HEIC, which has been through its noise reduction
    and sharpening, and False for a plainly developed RAW file.
    """

    iso: float | None = None
    exposure_s: float | None = None
    f_number: float | None = None
    name: str | None = None
    processed: bool | None = None

    def __post_init__(self) -> None:
        for field in ("iso", "exposure_s", "f_number"):
            value = getattr(self, field)
            if value is not None and not (isinstance(value, Real) and 0 < float(value) < math.inf):
                raise SettingError(f"{field} must be a positive number, or None if unknown, not {value!r}")

    def __str__(self) -> str:
        return ", ".join(
            (
                f"ISO {self.iso:.0f}" if self.iso else "ISO unknown",
                f"{format_shutter(self.exposure_s)} s" if self.exposure_s else "shutter unknown",
                f"f/{self.f_number:.3g}" if self.f_number else "F-number unknown",
            )
        )


def format_shutter(exposure_s: float) -> str:
    """Seconds as a shutter dial shows them, without the unit: 1/250, 0.4 or 2."""
    return f"1/{1 / exposure_s:.0f}" if exposure_s < 0.29 else f"{exposure_s:.3g}"


def parse_iso(text: str) -> float:
    """Read `3200`, `ISO3200`, `ISO 12,800` or `12 800`."""
    digits = re.sub(r"^iso[-:]?", "", _squeeze(text))
    if re.fullmatch(r"[1-9]\d{0,2}([.,']\d{3})+", digits):
        digits = re.sub(r"\D", "", digits)
    return _positive(digits, text, "an ISO, such as 3200")


def parse_shutter(text: str, *, bare_seconds: bool = False) -> float:
    """Read `1/250`, `1/250s`, `0.004`, `4ms`, `2s` or `2"` as seconds.

    Cameras show 1/250 s as `250`, so a bare number above 1 is refused, unless `bare_seconds` says
    that the unit is known, as under a column named `exposure_s`.
    """
    expected = 'a shutter speed, such as 1/250, 0.004 or 2"'
    squeezed = re.sub(r'^(\d+)"(\d+)$', r'\1.\2"', _squeeze(text))  # Canon shows 0.3 s as 0"3
    match = re.fullmatch(rf"{_NUMBER}(?:[/\u2044]{_NUMBER}(?:th)?)?(?:(ms)|{_SECONDS})?", squeezed)
    if not match:
        raise SettingError(f"{text!r} is not {expected}")
    top, bottom, milliseconds, unit = match.groups()
    seconds = _positive(top, text, expected)
    if bottom:
        seconds /= _positive(re.sub(r"[.,](?=\d{3}$)", "", bottom), text, expected)
    elif seconds > _LONGEST_BARE_EXPOSURE_S and not (unit or milliseconds or bare_seconds):
        raise SettingError(f"shutter speed {text!r} is ambiguous: write 1/{top} or {top}s")
    return seconds / 1000 if milliseconds else seconds


def parse_f_number(text: str) -> float:
    """Read `2.8`, `f/2.8`, `F2,8` or `1:2.8`."""
    digits = re.sub(r"^([f\u0192][/:]?|1:)", "", _squeeze(text))
    return _positive(digits, text, "an F-number, such as 2.8 or f/2.8")


def _squeeze(text: str) -> str:
    return "".join(text.lower().split())


def _positive(digits: str, typed: str, expected: str) -> float:
    value = float(digits.replace(",", ".")) if re.fullmatch(_NUMBER, digits) else 0.0
    if not 0 < value < math.inf:
        raise SettingError(f"{typed!r} is not {expected}")
    return value
