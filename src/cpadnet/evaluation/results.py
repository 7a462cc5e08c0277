"""What scoring one model on one data set gives."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import PurePath
from statistics import fmean
from typing import Any, NamedTuple

from cpadnet.camera import Camera
from cpadnet.evaluation.metrics import Scores

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Method:
    """How pictures are denoised and scored.

    With `patch`, each non-overlapping square of that side is denoised and scored alone, and the
    remainder at the right and bottom is left out. `truncate` cuts results to the pictures' depth, as
    the paper's release does, instead of rounding them. `unknown_settings` withholds every setting.
    """

    patch: int | None = None
    truncate: bool = False
    unknown_settings: bool = False

    def shot(self, camera: Camera) -> Camera:
        """What the model is told."""
        return Camera() if self.unknown_settings else camera


class Sample(NamedTuple):
    """One scored picture or patch, of the pair at index `pair`."""

    pair: int
    camera: Camera
    noisy_psnr: float
    scores: Scores


class Mean(NamedTuple):
    samples: int
    noisy_psnr: float
    psnr: float
    ssim: float
    ssim_3d: float


@dataclass(frozen=True)
class Result:
    """`macs` is for 256 x 256 pixels, counted as in the paper's Table 1."""

    data: str
    model: str
    method: Method
    untiled: bool
    parameters: int | None
    macs: int | None
    warnings: list[str]
    samples: list[Sample]

    @property
    def mean(self) -> Mean:
        return _mean(self.samples)

    @property
    def by_iso(self) -> dict[float | None, Mean]:
        return self._grouped(lambda camera: camera.iso)

    @property
    def by_camera(self) -> dict[str | None, Mean]:
        return self._grouped(lambda camera: camera.name)

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT_VERSION,
            "data": self.data,
            "model": self.model,
            **self.mean._asdict(),
            "parameters": self.parameters,
            "macs": self.macs,
            **asdict(self.method),
            "untiled": self.untiled,
            "warnings": self.warnings,
            "by_iso": [{"iso": iso, **mean._asdict()} for iso, mean in self.by_iso.items()],
            "by_camera": [{"camera": name, **mean._asdict()} for name, mean in self.by_camera.items()],
        }

    def _grouped[Key: (float, str)](self, key: Callable[[Camera], Key | None]) -> dict[Key | None, Mean]:
        """In rising order, with unknown last."""
        groups = defaultdict(list)
        for sample in self.samples:
            groups[key(sample.camera)].append(sample)
        return {value: _mean(groups[value]) for value in sorted(groups, key=lambda value: (not value, value))}


def short_names(results: Sequence[Result]) -> list[str]:
    """Each model's file name, or NAME for `runs/NAME/model.safetensors`, if those tell them apart."""
    paths = [PurePath(result.model) for result in results]
    names = [(path.stem == "model" and path.parent.name) or path.stem for path in paths]
    return names if len(set(names)) == len(names) else [result.model for result in results]


def _mean(samples: Sequence[Sample]) -> Mean:
    rows = ((sample.noisy_psnr, *sample.scores) for sample in samples)
    return Mean(len(samples), *map(fmean, zip(*rows, strict=True)))
