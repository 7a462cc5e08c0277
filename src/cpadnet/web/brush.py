"""Brush strokes as the strength and mask that the command line takes."""

from functools import partial
from itertools import pairwise
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from cpadnet.web.cache import Cache

MASK_SIDE = 1536
"""The mask's longer side at most. Strokes are soft, so the denoiser's enlarging of it does not show."""
_FEATHER = 0.5  # the outer share of a stroke's radius, over which it fades
_STEPS = 127  # of amount, either way, on a canvas

Canvas = NDArray[np.int8]
Share = Annotated[float, Field(ge=-1000, le=1000)]  # a stroke may leave the photo

_canvases: Cache[Canvas] = Cache(32 << 20)


class Stroke(BaseModel):
    """Points are (x, y) in shares of the width and height; the radius is a share of the longer side.

    An amount of -1 takes strength to 0, and 1 to the model's most. 0 erases earlier strokes.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    amount: Annotated[float, Field(ge=-1, le=1)]
    radius: Annotated[float, Field(gt=0, le=1)]
    points: Annotated[tuple[tuple[Share, Share], ...], Field(min_length=1)]


def paint(
    strokes: tuple[Stroke, ...], height: int, width: int, strength: float, max_strength: float
) -> tuple[float, NDArray[np.uint16] | None]:
    """A strength and a mask whose product is `strength` wherever nothing is painted.

    A mask can only lower strength. So once a stroke paints up, the strength is the model's most, and
    unpainted places are grey.
    """
    if not strokes:
        return strength, None
    scale = min(MASK_SIDE / max(height, width), 1)
    canvas = _canvas(strokes, (max(round(height * scale), 1), max(round(width * scale), 1)))
    peak = max_strength if any(stroke.amount > 0 for stroke in strokes) else strength
    amounts = np.arange(256, dtype=np.uint8).view(np.int8) / _STEPS
    # Rounded down: a hair above strength 1 would call for the strong result everywhere.
    greys = np.interp(amounts, (-1, 0, 1), (0, strength / peak if peak else 1, 1)) * 65535
    return peak, greys.astype(np.uint16).take(canvas.view(np.uint8))


def _canvas(strokes: tuple[Stroke, ...], shape: tuple[int, int]) -> Canvas:
    """Every stroke in turn, starting from the latest canvas that is remembered."""
    kept = next((count for count in range(len(strokes), 0, -1) if (shape, strokes[:count]) in _canvases), 0)
    canvas = np.zeros(shape, np.int8)
    if kept:
        canvas = _canvases.get((shape, strokes[:kept]), lambda: _canvas(strokes[:kept], shape))
    for count in range(kept + 1, len(strokes) + 1):
        canvas = _canvases.get((shape, strokes[:count]), partial(_painted, canvas, strokes[count - 1]))
    return canvas


def _painted(canvas: Canvas, stroke: Stroke) -> Canvas:
    radius = max(stroke.radius * max(canvas.shape), 1.5)
    points = np.array(stroke.points)[:, ::-1] * canvas.shape - 0.5  # (row, column)
    distance = np.full(canvas.shape, np.inf, np.float32)
    for start, end in pairwise([points[0], *points]):
        rows, columns = _around(np.array([start, end]), radius, canvas.shape)
        down = np.arange(rows.start, rows.stop, dtype=np.float32)[:, None] - float(start[0])
        across = np.arange(columns.start, columns.stop, dtype=np.float32) - float(start[1])
        fall, run = (end - start).tolist()
        along = np.clip((down * fall + across * run) / (fall**2 + run**2 + 1e-6), 0, 1)
        near = distance[rows, columns]
        np.minimum(near, (down - along * fall) ** 2 + (across - along * run) ** 2, out=near)
    box = _around(points, radius, canvas.shape)
    cover = np.clip((1 - np.sqrt(distance[box]) / radius) / _FEATHER, 0, 1)
    cover *= cover * (3 - 2 * cover)
    canvas = canvas.copy()
    canvas[box] = np.rint(canvas[box] + (np.float32(stroke.amount * _STEPS) - canvas[box]) * cover)
    return canvas


def _around(points: NDArray[np.float64], radius: float, shape: tuple[int, ...]) -> tuple[slice, ...]:
    corners = np.clip([points.min(axis=0) - radius, points.max(axis=0) + radius + 1], 0, shape).astype(int)
    return tuple(map(slice, *corners.tolist(), strict=True))
