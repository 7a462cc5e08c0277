"""Showing any frame to the network as gamma-encoded RGB, and taking back what the network changed.

Only the change is taken back. So a sample that the network leaves alone keeps its exact value, and so does
whatever lay outside the network's range.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cpadnet.photo import icc
from cpadnet.photo.frame import Frame, cast, full_scale, strips

_WORKING = np.dtype(np.uint16)


def to_gamma(light: np.ndarray) -> np.ndarray:
    """The sRGB curve, mirrored below 0."""
    size = np.abs(light)
    return np.copysign(np.where(size <= 0.0031308, 12.92 * size, 1.055 * size ** (1 / 2.4) - 0.055), light)


def to_light(signal: np.ndarray) -> np.ndarray:
    size = np.abs(signal)
    return np.copysign(np.where(size <= 0.04045, size / 12.92, ((size + 0.055) / 1.055) ** 2.4), signal)


@dataclass(frozen=True)
class Curve:
    """Between samples of `dtype` and uint16, whose range spans `black` to `white` of their full scale."""

    dtype: np.dtype
    linear: bool
    black: float = 0.0
    white: float = 1.0

    def forward(self, samples: np.ndarray) -> np.ndarray:
        return self._encode(samples) if self.dtype.kind == "f" else self._forward_table.take(samples)

    def backward(self, working: np.ndarray) -> np.ndarray:
        """As float32 on the samples' scale."""
        return self._backward_table.take(working)

    def _encode(self, values: np.ndarray) -> np.ndarray:
        values = np.clip(values, self.black, self.white) / self.white
        signal = to_gamma(values) if self.linear else values
        return cast((signal - self._floor) * (65535 / (1 - self._floor)), _WORKING)

    @cached_property
    def _floor(self) -> float:
        return float(to_gamma(np.array(self.black / self.white))) if self.linear else self.black / self.white

    @cached_property
    def _forward_table(self) -> np.ndarray:
        return self._encode(np.linspace(0, 1, full_scale(self.dtype) + 1))

    @cached_property
    def _backward_table(self) -> np.ndarray:
        signal = np.linspace(self._floor, 1, 65536)
        values = to_light(signal) if self.linear else signal
        return (values * self.white * full_scale(self.dtype)).astype(np.float32)


def find_curve(frame: Frame) -> Curve | None:
    """None where the samples suit the network as they are."""
    dtype, profile = frame.samples.dtype, frame.profile
    linear = profile is not None and icc.is_linear(profile)
    if dtype.kind != "f":
        return Curve(dtype, linear) if linear else None
    step = max(1, round((frame.samples[..., 0].size / 250_000) ** 0.5))
    some = np.nan_to_num(frame.samples[::step, ::step, : frame.colours], posinf=0, neginf=0)
    low, middle, bright, high = np.percentile(some, (0.1, 50, 75, 99.9)).tolist()
    if profile is None:  # light runs past white, or sits near black; a gamma-encoded picture does neither
        linear = high > 1.5 or middle < 0.05
    white = max(1, min(high, 8 * bright))  # a lamp or the sun must not darken all the rest
    return Curve(dtype, linear, max(min(low, 0), -0.05 * white), white)


def to_network(frame: Frame, curve: Curve | None) -> np.ndarray:
    """H x W x 3, as a view of the samples wherever that is possible."""
    shown = colour = frame.samples[..., : frame.colours]
    if frame.cmyk or curve:
        shown = np.empty((*colour.shape[:2], min(frame.colours, 3)), _WORKING if curve else colour.dtype)
        for rows in strips(colour):
            values = _unprinted(colour[rows]) if frame.cmyk else colour[rows]
            shown[rows] = curve.forward(values) if curve else values
    return np.broadcast_to(shown, (*shown.shape[:2], 3)) if frame.colours == 1 else shown


def from_network(frame: Frame, curve: Curve | None, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The frame's samples, changed as the network changed `before` into `after`."""
    if frame.colours == 3 and not curve and after.dtype == before.dtype:  # the network saw the samples
        if after.__array_interface__ == before.__array_interface__:
            return frame.samples
        return np.dstack([after, frame.samples[..., 3:]]) if frame.samples.shape[2] > 3 else after
    result = frame.samples.copy()
    colour = result[..., : frame.colours]
    for rows in strips(result):
        old, new = before[rows], after[rows]
        if new.dtype != old.dtype:
            new = cast(new * np.float32(full_scale(old.dtype) / full_scale(new.dtype)), old.dtype)
        change = curve.backward(new) - curve.backward(old) if curve else new.astype(np.float32) - old
        if frame.cmyk:
            change = _ink_change(colour[rows], change)
        elif frame.colours == 1:
            change = change @ np.full((3, 1), 1 / 3, np.float32)
        colour[rows] = cast(colour[rows] + change, result.dtype)
    return result


def _unprinted(inks: np.ndarray) -> np.ndarray:
    """RGB by the plain model of inks as filters, which needs no profile and loses no gamut."""
    scale = full_scale(inks.dtype)
    clear = scale - inks.astype(np.float32)
    return cast(clear[..., :3] * clear[..., 3:] / scale, inks.dtype)


def _ink_change(inks: np.ndarray, change: np.ndarray) -> np.ndarray:
    """Black ink takes its share of a change in brightness, so none appears where there was none."""
    amounts = inks / np.float32(full_scale(inks.dtype))
    colours, black = amounts[..., :3], amounts[..., 3:]
    depth = colours.mean(axis=2, keepdims=True)
    share = black / np.maximum(black + depth, 1e-6)
    by_black = share * change.mean(axis=2, keepdims=True) / np.maximum(1 - depth, 0.25)
    by_colours = (change - by_black * (1 - colours)) / np.maximum(1 - black, 0.25)
    return -np.concatenate([by_colours, by_black], axis=2)
