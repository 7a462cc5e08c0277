"""One exposure twice over: a RAW file's sensor data, and the camera's own JPEG inside that file."""

from collections import Counter
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cpadnet.photo.codecs import codec, raw
from cpadnet.photo.formats import MAX_PIXELS
from cpadnet.photo.info import read_header
from cpadnet.photo.read import check_size
from cpadnet.photo.source import RefusalError, opened
from cpadnet.training.simulator import filters

_WINDOW = 192
_MOST_SPARE = 200  # rows or columns of the sensor that a full-size JPEG leaves out
_ALIKE = 0.85


@dataclass(frozen=True)
class Exposure:
    """Both pictures are in 0..1, aligned, and start on a red site."""

    frame: Tensor  # (1, H, W)
    jpeg: Tensor  # (3, H, W)
    white_balance: Tensor  # (1, 3, 1, 1)

    def patches(self, count: int, side: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """The same random squares of both pictures."""
        tops, lefts = (
            2 * torch.randint((length - side) // 2, (count,), generator=generator)
            for length in self.jpeg.shape[1:]
        )
        places = [
            np.s_[:, top : top + side, left : left + side] for top, left in zip(tops, lefts, strict=True)
        ]
        frames, jpegs = (torch.stack([each[place] for place in places]) for each in (self.frame, self.jpeg))
        return frames, jpegs


def read_exposure(path: Path) -> Exposure:
    with opened(path) as data:
        header = read_header(data, path)
        if header.info.format != "raw":
            raise RefusalError("is not a RAW file")
        check_size(header.info, MAX_PIXELS)
        mosaic = raw.mosaic(data, header.tags)
        frame = torch.from_numpy(mosaic.samples)[None]
        samples = codec("jpeg").decode(mosaic.jpeg, header.tags).samples
        jpeg = torch.from_numpy(samples).permute(2, 0, 1).expand(3, -1, -1) / 255
        top, left = _offset(frame, jpeg)
    row, column = (np.array(mosaic.red_site) - (top, left)) % 2
    frame = frame[:, top:, left:][:, row : jpeg.shape[1], column : jpeg.shape[2]]
    return Exposure(frame, jpeg[:, row:, column:], torch.tensor(mosaic.white_balance).view(1, 3, 1, 1))


def _offset(frame: Tensor, jpeg: Tensor) -> tuple[int, int]:
    """Where the JPEG starts in the frame, by a vote among places all over it."""
    spare = np.subtract(frame.shape[1:], jpeg.shape[1:])
    if not 0 <= spare.min() <= spare.max() < _MOST_SPARE:
        sizes = ["{2} x {1}".format(*each.shape) for each in (jpeg, frame)]
        raise RefusalError("the JPEG inside it is {}, not the sensor's full {}".format(*sizes))
    votes: Counter[tuple[int, int]] = Counter()
    for top, left in product(*(np.linspace(0, length - _WINDOW, 5, dtype=int) for length in jpeg.shape[1:])):
        wide = frame[None, :, top:, left:][..., : _WINDOW + spare[0], : _WINDOW + spare[1]]
        sought = jpeg[:, top:, left:][:, :_WINDOW, :_WINDOW].mean(0)
        likeness = _correlate(filters.tent(wide).clamp(min=0).sqrt()[0].double(), sought.double())
        if likeness.max() > _ALIKE and sought.std() > 0.02:
            votes[divmod(int(likeness.argmax()), likeness.shape[-1])] += 1
    if 2 * max(votes.values(), default=0) <= max(votes.total(), 4):
        raise RefusalError(
            "the JPEG inside it does not line up with the sensor's data; "
            "use a sharp, detailed photo, taken with distortion correction off"
        )
    return votes.most_common(1)[0][0]


def _correlate(wide: Tensor, sought: Tensor) -> Tensor:
    """The correlation coefficient of (h, w) at each place where it fits into (1, H, W)."""
    size, (height, width) = wide.shape[1:], sought.shape
    mean, square = (
        functional.avg_pool2d(functional.avg_pool2d(each, (height, 1), 1), (1, width), 1)
        for each in (wide, wide**2)
    )
    spectrum = torch.fft.rfft2(wide) * torch.fft.rfft2(sought - sought.mean(), size).conj()
    covariance = torch.fft.irfft2(spectrum, size)[:, : mean.shape[1], : mean.shape[2]] / sought.numel()
    return covariance / ((square - mean**2) * sought.var() + 1e-12).sqrt()
