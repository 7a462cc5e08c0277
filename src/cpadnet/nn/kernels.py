"""Two Triton kernels, of which a NAF block is five calls. Pictures are (1, C, H, W) fp16, channels last.

The block does little arithmetic, so its time is its trips to memory: these make about a quarter as many.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor, nn

_POINTWISE_ROWS = 64
_DEPTHWISE_VALUES = 2048


def pointwise(
    features: Tensor,
    layer: nn.Conv2d,
    scale: Tensor | None = None,
    shift: Tensor | None = None,
    *,
    norm_eps: float = 0.0,
    gate: bool = False,
    gain: Tensor | None = None,
    onto: Tensor | None = None,
) -> Tensor:
    """`onto + gain * gate(layer(norm(features) * scale + shift))`, leaving out what is not asked for."""
    _, channels, height, width = features.shape
    outputs = layer.out_channels // (2 if gate else 1)
    out = features.new_empty(1, height, width, outputs).permute(0, 3, 1, 2)
    _pointwise[(triton.cdiv(height * width, _POINTWISE_ROWS),)](
        *(features, scale, shift, layer.weight, layer.bias, gain, onto, out, height * width),
        *(channels, outputs, norm_eps, gate, _POINTWISE_ROWS, min(outputs, 32 if gate else 64)),
        num_stages=1,
    )
    return out


def depthwise_gate(features: Tensor, taps: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
    """The gated 3 x 3 depthwise convolution by `taps` (9, C), and its channels' means."""
    _, wide, height, width = features.shape
    channels = wide // 2
    rows = _DEPTHWISE_VALUES // channels
    programs = triton.cdiv(height * width, rows)
    out = features.new_empty(1, height, width, channels).permute(0, 3, 1, 2)
    sums = features.new_empty(programs, channels, dtype=torch.float32)
    _depthwise_gate[(programs,)](features, taps, bias, out, sums, height, width, channels, rows)
    return out, (sums.sum(0) / (height * width))[None, :, None, None]


@triton.jit
def _project(values, weight, bias, columns, CHANNELS: tl.constexpr):  # type: ignore[no-untyped-def]
    weights = tl.load(weight + columns[None, :] * CHANNELS + tl.arange(0, CHANNELS)[:, None])
    return tl.dot(values, weights) + tl.load(bias + columns)[None, :]


@triton.jit(do_not_specialize=["pixels"])
def _pointwise(  # type: ignore[no-untyped-def]
    features,
    scale,
    shift,
    weight,
    bias,
    gain,
    onto,
    out,
    pixels,
    CHANNELS: tl.constexpr,
    OUTPUTS: tl.constexpr,
    NORM_EPS: tl.constexpr,
    GATE: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    rows = (tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS))[:, None]
    channels = tl.arange(0, CHANNELS)[None, :]
    values = tl.load(features + rows * CHANNELS + channels, rows < pixels, 0.0).to(tl.float32)
    if NORM_EPS > 0:
        values -= tl.sum(values, 1)[:, None] / CHANNELS
        values *= tl.rsqrt(tl.sum(values * values, 1)[:, None] / CHANNELS + NORM_EPS)
    if scale is not None:
        values *= tl.load(scale + channels)
    if shift is not None:
        values += tl.load(shift + channels)
    values = values.to(tl.float16)
    for start in range(0, OUTPUTS, COLUMNS):
        columns = start + tl.arange(0, COLUMNS)
        places = rows * OUTPUTS + columns[None, :]
        result = _project(values, weight, bias, columns, CHANNELS)
        if GATE:
            result *= _project(values, weight, bias, columns + OUTPUTS, CHANNELS)
        if onto is not None:
            result = tl.load(onto + places, rows < pixels, 0.0) + tl.load(gain + columns)[None, :] * result
        tl.store(out + places, result.to(tl.float16), rows < pixels)


@triton.jit(do_not_specialize=["height", "width"])
def _depthwise_gate(  # type: ignore[no-untyped-def]
    features, taps, bias, out, sums, height, width, CHANNELS: tl.constexpr, ROWS: tl.constexpr
):
    rows = (tl.program_id(0) * ROWS + tl.arange(0, ROWS))[:, None]
    y, x = rows // width, rows % width
    channels = tl.arange(0, CHANNELS)[None, :]
    first = tl.zeros((ROWS, CHANNELS), tl.float32) + tl.load(bias + channels)
    second = tl.zeros((ROWS, CHANNELS), tl.float32) + tl.load(bias + CHANNELS + channels)
    for tap in tl.static_range(9):
        down, across = tap // 3 - 1, tap % 3 - 1
        inside = (y + down >= 0) & (y + down < height) & (x + across >= 0) & (x + across < width)
        source = features + (rows + down * width + across).to(tl.int64) * (2 * CHANNELS) + channels
        weights = taps + tap * 2 * CHANNELS + channels
        first += tl.load(source, inside, 0.0) * tl.load(weights)
        second += tl.load(source + CHANNELS, inside, 0.0) * tl.load(weights + CHANNELS)
    gated = tl.where(y < height, first * second, 0.0)
    tl.store(out + rows.to(tl.int64) * CHANNELS + channels, gated.to(tl.float16), y < height)
    tl.store(sums + tl.program_id(0) * CHANNELS + channels, tl.sum(gated, 0)[None, :])
