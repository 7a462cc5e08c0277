"""What a user asks beyond the photo's own settings: overrides, strength, luma, chroma and a mask."""

import hashlib
import math
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cpadnet.camera import Camera
from cpadnet.errors import SettingError
from cpadnet.runtime.protocol import Condition, Pixels, Region
from cpadnet.runtime.samples import store, to_planes, white
from cpadnet.vector import STRONG_PUSH, Encoder

MAX_STRENGTH = 2.0

Amount = float | NDArray[np.float32]


def overridden(shot: Camera | None, override: Camera | None) -> Camera:
    """The shot, with every setting that the override gives in place of its own."""
    given = {name: value for name, value in asdict(override or Camera()).items() if value is not None}
    return replace(shot or Camera(), **given)


def conditions(encoder: Encoder | None, shot: Camera | None, override: Camera | None) -> list[Condition]:
    """The network's condition for the normal result, then for the strong one if the model has that."""
    dials = overridden(shot, override)
    if encoder is None or not encoder.steerable:
        return [encoder.encode(dials) if encoder else None]
    # An override fills a setting that is unknown. One that differs from a known setting counts as the
    # stops of ISO that the shot would have needed with it.
    taken = replace(overridden(override, shot), name=dials.name, processed=dials.processed)
    push = (
        _stops(dials.iso, taken.iso)
        - _stops(dials.exposure_s, taken.exposure_s)
        + 2 * _stops(dials.f_number, taken.f_number)
    )
    return [
        encoder.encode(replace(taken, iso=taken.iso and taken.iso * 2**stops), stops)
        for stops in (push, push + STRONG_PUSH)
    ]


def _stops(dialled: float | None, taken: float | None) -> float:
    return min(max(math.log2(dialled) - math.log2(taken), -40), 40) if dialled and taken else 0.0


@dataclass(frozen=True, eq=False)
class Controls:
    """Strength x mask x luma or chroma is one amount a pixel: 0 is the input, 1 normal and 2 strong.

    The mask is grey, from black (0) to white (1). It is stretched to the photo, whose shape it must have.
    """

    override: Camera | None = None
    strength: float = 1.0
    luma: float = 1.0
    chroma: float = 1.0
    mask: Pixels | None = None

    def __post_init__(self) -> None:
        for name in ("strength", "luma", "chroma"):
            value = getattr(self, name)
            if not (isinstance(value, Real) and 0 <= float(value) <= MAX_STRENGTH):
                raise SettingError(f"{name} must be a number from 0 to {MAX_STRENGTH:g}, not {value!r}")
        if not isinstance(self.override, Camera | None):
            raise SettingError(f"override must be a Camera, not {self.override!r}")
        mask = self.mask
        if mask is not None and not (
            isinstance(mask, np.ndarray)
            and mask.ndim == 2
            and mask.size
            and (
                mask.dtype in (np.uint8, np.uint16)
                or (mask.dtype.kind in "bif" and 0 <= mask.min() <= mask.max() <= 1)
            )
        ):
            raise SettingError("mask must be a grey H x W array: uint8, uint16, bool, or floats from 0 to 1")

    @property
    def peak(self) -> float:
        """The amount where the mask is white."""
        return self.strength * max(self.luma, self.chroma)

    @property
    def plain(self) -> bool:
        """Whether the normal result is wanted as it is."""
        return self.mask is None and self.strength * self.luma == self.strength * self.chroma == 1

    @cached_property
    def description(self) -> dict[str, Any]:
        """Whatever differs from the defaults, as JSON values; the mask by its SHA-256."""
        entries = {
            name: value for name, value in asdict(self.override or Camera()).items() if value is not None
        }
        entries |= {
            name: getattr(self, name) for name in ("strength", "luma", "chroma") if getattr(self, name) != 1
        }
        entries = {
            name: value if isinstance(value, str | bool) else float(value) for name, value in entries.items()
        }
        if self.mask is not None:
            digest = hashlib.sha256(f"{self.mask.shape} {self.mask.dtype}".encode())
            digest.update(np.ascontiguousarray(self.mask).data)
            entries["mask_sha256"] = digest.hexdigest()
        return entries

    def check_size(self, size: tuple[int, ...]) -> None:
        """Refuse a mask that is not a copy of the picture's shape at some scale, give or take a pixel."""
        if self.mask is not None:
            (height, width), (rows, columns) = size[:2], self.mask.shape
            if abs(rows * width - columns * height) > max(height, width, rows, columns):
                raise SettingError(f"the mask is {columns} x {rows}, not the shape of {width} x {height}")

    def needs_strong(self, core: Region, size: tuple[int, ...]) -> bool:
        return self.peak > 1 and self.peak * float(np.max(self._coverage(core, size))) > 1

    def needs_normal(self, core: Region, size: tuple[int, ...]) -> bool:
        return self.peak > 0 and bool(np.any(self._coverage(core, size)))

    def blend(self, pixels: Pixels, core: Region, normal: Pixels, strong: Pixels | None = None) -> Pixels:
        """The `core` of `pixels`, taken towards its float32 results as far as the controls say."""
        source, result = pixels[core], normal.transpose(2, 0, 1)
        if not self.plain:
            coverage = self.strength * self._coverage(core, pixels.shape)
            luma, chroma = coverage * self.luma, coverage * self.chroma
            start = to_planes(source)
            if source.dtype.kind == "f":
                start = np.where(np.isfinite(start), start, result)
            result = start + _part(result - start, luma, chroma)
            if strong is not None:
                result += _part((strong - normal).transpose(2, 0, 1), luma - 1, chroma - 1)
        out = np.empty(source.shape, source.dtype)
        store(result, out)
        return out

    def _coverage(self, core: Region, size: tuple[int, ...]) -> Amount:
        """The mask over `core`, in 0..1, enlarged or reduced bilinearly."""
        if self.mask is None:
            return 1.0
        if self.mask.shape == size[:2]:
            return np.divide(self.mask[core], white(self.mask), dtype=np.float32)
        (above, below, down), (left, right, across) = map(
            _neighbours, core, size[:2], self.mask.shape, strict=True
        )
        band = self.mask[:, left[0] : right[-1] + 1]
        top, bottom = (np.divide(band[rows], white(band), dtype=np.float32) for rows in (above, below))
        band = top + (bottom - top) * down[:, None]
        first, second = band[:, left - left[0]], band[:, right - left[0]]
        return first + (second - first) * across


def _neighbours(span: slice, length: int, mask_length: int) -> tuple[Pixels, Pixels, Pixels]:
    """For each place in `span`: the mask's places on either side of it, and the share of the second."""
    place = np.clip((np.arange(span.start, span.stop) + 0.5) * mask_length / length - 0.5, 0, mask_length - 1)
    return np.floor(place).astype(int), np.ceil(place).astype(int), (place % 1).astype(np.float32)


def _part(change: Pixels, luma: Amount, chroma: Amount) -> Pixels:
    """The change, 3 x h x w, with its brightness and its colour each scaled, by an amount held to 0..1."""
    luma, chroma = (np.clip(amount, 0, 1, dtype=np.float32) for amount in (luma, chroma))
    if np.array_equal(luma, chroma):
        return change * luma
    red, green, blue = change
    return change * chroma + (0.299 * red + 0.587 * green + 0.114 * blue) * (luma - chroma)  # BT.601
