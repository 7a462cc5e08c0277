"""Rewriting an OpenVINO graph's convolutions to run in 8-bit integers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cpadnet.models.spec import Ranges

MOST_UNITS = 126  # in a weight, and in a pair of them
_SNAKE = [0, 1, 2, 5, 4, 3, 6, 7, 8]  # through a 3 x 3 filter, always to a neighbour


def quantise(op: Any, graph: Any, ranges: Ranges) -> None:
    """Rewrite, with the operators `op`, each 3 x 3 convolution whose input has a known range."""
    for node in graph.get_ops():
        if node.get_type_name() != "Convolution":
            continue
        features, weight = node.input_values()
        if not (bounds := ranges.get(weight.node.friendly_name)):
            continue
        step, least, most = input_grid(bounds)
        if least:  # Left on its own, the rounding would be done in another layout, at twice the cost.
            features = op.maximum(features, least * step.max())
        node.input(0).replace_source_output(
            op.fake_quantize(features, least * step, most * step, least, most, 256).output(0)
        )
        values = weight.node.data * step
        unit = finest_unit(values)
        whole = op.constant(round_filters(values / unit))
        node.input(1).replace_source_output(op.multiply(op.convert(whole, "f32"), unit).output(0))


def input_grid(bounds: list[Any]) -> tuple[NDArray[np.float32], np.float32, np.float32]:
    """For one of `Ranges`: each channel's step, as (1, C, 1, 1), and the least and most steps."""
    low, high = (np.array(each, np.float32).reshape(1, -1, 1, 1) for each in bounds)
    least, most = np.array([-128, 127] if low.min() < 0 else [0, 255], np.float32)
    return np.maximum(np.maximum(-low, high), 0.01) / most, least, most


def finest_unit(filters: NDArray[np.floating]) -> NDArray[np.floating]:
    """For each of (N, C, 3, 3), the value of a whole step.

    A processor without VNNI adds the products of two neighbouring channels in 16 bits. So their weights,
    which rounding may raise by 1 each, must not sum to more than 128.
    """
    pairs = np.add.reduceat(filters, range(0, filters.shape[1], 2), axis=1)
    return np.abs(np.hstack([filters, pairs])).max((1, 2, 3), keepdims=True, initial=1e-9) / MOST_UNITS


def round_filters(filters: NDArray[np.float32]) -> NDArray[np.int8]:
    """Round (..., 3, 3), passing each error on to a neighbour: on a smooth picture they then cancel."""
    taps = filters.reshape(-1, 9).T
    whole, error = np.empty(taps.shape, np.int8), np.zeros(taps.shape[1], np.float32)
    for tap in _SNAKE:
        error += taps[tap]
        whole[tap] = np.rint(error)
        error -= whole[tap]
    return np.ascontiguousarray(whole.T).reshape(filters.shape)
