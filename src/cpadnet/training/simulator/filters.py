"""Colour transforms and filters on (N, C, H, W), whose parameters may differ from picture to picture."""

import torch
from torch import Tensor
from torch.nn import functional

LEVEL = 1 / 255
_TO_YCC = torch.tensor([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]])
_TO_RGB = torch.linalg.inv(_TO_YCC)


def mix_channels(image: Tensor, matrix: Tensor) -> Tensor:
    """Multiply each pixel by a (3, 3) or (N, 3, 3) matrix."""
    columns = matrix.to(image.device).reshape(-1, 3, 3, 1, 1).unbind(2)
    red, green, blue = image.split(1, dim=1)
    return (red * columns[0]).addcmul_(green, columns[1]).addcmul_(blue, columns[2])


def to_ycc(rgb: Tensor) -> Tensor:
    """JPEG's luma and chroma, with chroma centred on zero."""
    return mix_channels(rgb, _TO_YCC)


def to_rgb(ycc: Tensor) -> Tensor:
    return mix_channels(ycc, _TO_RGB)


def luma(rgb: Tensor) -> Tensor:
    return (rgb * _TO_YCC[0].to(rgb.device).view(1, 3, 1, 1)).sum(1, keepdim=True)


def whole_levels(image: Tensor) -> Tensor:
    return (image * 255).round_().div_(255)


def quantise(image: Tensor) -> Tensor:
    return whole_levels(image).clamp_(0, 1)


def convolve(image: Tensor, kernel: Tensor, dilation: int = 1) -> Tensor:
    """Filter with an odd (h, w) or (N, 1, h, w) kernel. Edges reflect, so a Bayer pattern goes on."""
    count, channels, height, width = image.shape
    rows, columns = kernel.shape[-2:]
    weights = kernel.to(image).expand(count, channels, rows, columns).reshape(-1, 1, rows, columns)
    across, down = columns // 2 * dilation, rows // 2 * dilation
    padded = functional.pad(image.reshape(1, -1, height, width), (across, across, down, down), "reflect")
    return functional.conv2d(padded, weights, dilation=dilation, groups=len(weights)).view(image.shape)


def tent(image: Tensor, dilation: int = 1) -> Tensor:
    """The 1-2-1 blur; doubling `dilation` from one call to the next gives a wavelet's levels."""
    taps = torch.tensor([0.25, 0.5, 0.25])
    return convolve(image, taps.outer(taps), dilation)


def gaussian(image: Tensor, sigma: Tensor, radius: int) -> Tensor:
    taps = torch.arange(-radius, radius + 1, device=image.device)
    row = (-0.5 * (taps / sigma.clamp(min=0.05)) ** 2).softmax(-1)  # (N, 1, 1, taps)
    return convolve(convolve(image, row), row.mT)


def coarse(image: Tensor, side: int) -> Tensor:
    """The means of squares of `side` pixels, interpolated back to full size."""
    return functional.interpolate(functional.avg_pool2d(image, side), image.shape[-2:], mode="bilinear")


def smooth(image: Tensor, threshold: Tensor, levels: int) -> Tensor:
    """Flatten detail whose local amplitude is under about `threshold`, and keep stronger edges."""
    kept = torch.zeros_like(image)
    for level in range(levels):
        base = tent(image, 2**level)
        band = image - base
        energy = tent(band.square().mean(1, keepdim=True), 2**level)
        kept.addcmul_(band, energy / (energy + (threshold * 0.7**level).square() + 1e-12))
        image = base
    return kept + image


def same(first: Tensor, second: Tensor) -> Tensor:
    """Which pictures are equal in every pixel: (N,)."""
    return first.eq(second).flatten(1).all(1)


def flat(image: Tensor) -> Tensor:
    """Which pictures are of one colour: (N,)."""
    return same(image, image[..., :1, :1])
