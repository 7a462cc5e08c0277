"""PSNR, and the two SSIMs that denoising papers report.

Both SSIMs use a Gaussian window of 11 taps and sigma 1.5:

- `ssim` is Wang et al.'s: each channel apart, where the window lies wholly inside the picture.
- `ssim_3d` is the one in the paper's release: the window spans the colour axis too, and edges are
  replicated. Differences between channels count as structure there, so it reads higher.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

WINDOW = 11
MAX_PSNR = 100.0
"""What identical pictures score, so that a mean stays finite."""

_RADIUS = WINDOW // 2
_BLOCK = 48
_TAPS = np.exp(-0.5 * (np.arange(-_RADIUS, _RADIUS + 1) / 1.5) ** 2)
_TAPS /= _TAPS.sum()


class Scores(NamedTuple):
    psnr: float
    ssim: float
    ssim_3d: float


def _blur_matrix(size: int) -> NDArray[np.float32]:
    """Takes `size` values and their margins to `size` blurred ones: NumPy filters fast only by a product."""
    return np.array([np.pad(_TAPS, (row, size - 1 - row)) for row in range(size)], np.float32)


_BLUR_DOWN = _blur_matrix(_BLOCK)
_BLUR_ACROSS = _BLUR_DOWN.T.copy()
_BLUR_COLOUR = _blur_matrix(3) @ np.pad(np.eye(3, dtype=np.float32), [(_RADIUS, _RADIUS), (0, 0)], "edge")


def score(picture: NDArray, reference: NDArray) -> Scores:
    """Compare two H x W x 3 pictures, both uint8 or both uint16, at least `WINDOW` pixels each way."""
    return Scores(psnr(picture, reference), *ssims(picture, reference))


def psnr(picture: NDArray, reference: NDArray) -> float:
    """In dB, over all three channels."""
    total = 0.0
    for top in range(0, len(reference), _BLOCK):
        error = np.subtract(picture[top : top + _BLOCK], reference[top : top + _BLOCK], dtype=np.float64)
        total += np.einsum("ijk,ijk->", error, error)
    mean = total / reference.size / np.iinfo(reference.dtype).max ** 2
    return min(-10 * math.log10(mean), MAX_PSNR) if mean else MAX_PSNR


def ssims(picture: NDArray, reference: NDArray) -> tuple[float, float]:
    """(ssim, ssim_3d). Work goes by blocks that fit the processor's cache, and one blur serves both."""
    height, width, _ = reference.shape
    peak = np.iinfo(reference.dtype).max
    margins = [(0, 0), (_RADIUS, _RADIUS), (_RADIUS, _RADIUS)]
    x, y = (np.pad(each.transpose(2, 0, 1), margins, "edge") for each in (picture, reference))
    per_channel = across_colour = 0.0
    for top, left in product(range(0, height, _BLOCK), range(0, width, _BLOCK)):
        block = np.s_[:, top : top + _BLOCK + 2 * _RADIUS, left : left + _BLOCK + 2 * _RADIUS]
        blurred = _blur(_moments(x[block], y[block]))
        per_channel += float(_similarity(blurred, peak)[:, _inside(top, height), _inside(left, width)].sum())
        across_colour += float(_similarity(_BLUR_COLOUR @ blurred.reshape(4, 3, -1), peak).sum())
    return per_channel / (3 * (height - 2 * _RADIUS) * (width - 2 * _RADIUS)), across_colour / reference.size


def _moments(x: NDArray, y: NDArray) -> NDArray[np.float32]:
    """x + y, x - y and their squares: four maps to blur, not five, and precise where x and y are close."""
    moments = np.empty((4, *x.shape), np.float32)
    moments[2], moments[3] = x, y
    np.add(moments[2], moments[3], out=moments[0])
    np.subtract(moments[2], moments[3], out=moments[1])
    np.square(moments[:2], out=moments[2:])
    return moments


def _blur(maps: NDArray[np.float32]) -> NDArray[np.float32]:
    rows, columns = maps.shape[-2:]
    return _BLUR_DOWN[: rows - 2 * _RADIUS, :rows] @ maps @ _BLUR_ACROSS[:columns, : columns - 2 * _RADIUS]


def _similarity(blurred: NDArray[np.float32], peak: int) -> NDArray[np.float32]:
    """SSIM at each pixel. With s = x + y and d = x - y, 4xy = s² - d² and 2(x² + y²) = s² + d²."""
    squared_means = np.square(blurred[:2])
    variances = blurred[2:] - squared_means
    squared_means[0] += 2 * (0.01 * peak) ** 2
    variances[0] += 2 * (0.03 * peak) ** 2
    result = squared_means[0] - squared_means[1]
    result *= variances[0] - variances[1]
    result /= (squared_means[0] + squared_means[1]) * (variances[0] + variances[1])
    return result


def _inside(start: int, length: int) -> slice:
    """The part of the block at `start` that is at least a radius from both ends of the picture."""
    return slice(max(_RADIUS - start, 0), max(length - _RADIUS - start, 0))
