"""One photo's part in a run: what is to be done to it, and what came of that."""

import json
import math
import time
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from cpadnet import photo
from cpadnet.camera import Camera
from cpadnet.controls import Controls, overridden
from cpadnet.denoiser import Denoiser
from cpadnet.errors import CpadnetError, OutputError, PhotoError
from cpadnet.photo import SaveOptions

Status = Literal["denoised", "skipped", "failed", "planned"]

# For the estimate of disk space: the share of its samples' bytes that a denoised picture takes.
_LOSSLESS_SHARE = {".tif": 1.0, ".tiff": 1.0, ".png": 0.6}
_LOSSY_BYTES_A_PIXEL = 0.4


@dataclass(frozen=True, eq=False)
class Treatment:
    """Everything that decides a result, but for the photo."""

    denoiser: Denoiser
    controls: Controls = field(default_factory=Controls)
    save: SaveOptions = field(default_factory=SaveOptions)

    def __post_init__(self) -> None:
        self.denoiser.check_strength(self.controls)

    def differences(self, record: dict[str, Any]) -> list[str]:
        """In what the result that has this record was treated otherwise."""
        own = self.denoiser.record("", b"", self.controls, self.save)
        words = {"model": "another model", "controls": "other controls", "save": "other format options"}
        return [word for key, word in words.items() if own.get(key) != record.get(key)]


@dataclass(frozen=True)
class Outcome:
    """What came of one photo. `message` says why it was skipped or failed, and names the file.

    `camera` has the values used, `lost` names what could not be carried over, and `size` is the output's
    in bytes: an estimate, if it is only planned.
    """

    source: Path
    output: Path | None
    status: Status
    message: str | None = None
    camera: Camera | None = None
    lost: tuple[str, ...] = ()
    size: int | None = None
    seconds: float | None = None

    def to_json(self) -> str:
        camera = self.camera or Camera()
        return json.dumps(
            {
                "file": str(self.source),
                "output": self.output and str(self.output),
                "status": self.status,
                "message": self.message,
                "iso": camera.iso,
                "exposure_s": camera.exposure_s,
                "f_number": camera.f_number,
                "camera": camera.name,
                "lost": self.lost,
                "bytes": self.size,
                "seconds": self.seconds and round(self.seconds, 3),
            }
        )


@dataclass(frozen=True)
class Job:
    """A photo to denoise.

    `replace` lets it replace a file at `output`. `keep_all` fails it rather than drop a part of the photo.
    """

    source: Path
    output: Path
    treatment: Treatment
    replace: bool = False
    keep_all: bool = False

    @cached_property
    def pixels(self) -> int:
        """By its header, or 0 if that is unreadable, which rendering will report."""
        try:
            info = photo.read_info(self.source)
        except PhotoError:
            return 0
        return info.width * info.height

    def forecast(self) -> Outcome:
        """Its outcome in a dry run."""
        try:
            info = photo.read_info(self.source)
        except PhotoError as error:
            return failure(self.source, error)
        pixels, suffix = info.width * info.height, self.output.suffix.lower()
        depth = self.treatment.save.bit_depth or info.bit_depth
        if suffix == self.source.suffix.lower():
            size = self.source.stat().st_size * depth / info.bit_depth
        elif suffix in _LOSSLESS_SHARE:
            size = pixels * _LOSSLESS_SHARE[suffix] * 3 * math.ceil(depth / 8)
        else:
            size = pixels * _LOSSY_BYTES_A_PIXEL
        camera = overridden(info.camera, self.treatment.controls.override)
        return Outcome(self.source, self.output, "planned", camera=camera, size=round(size))


Step = Job | Outcome
Rendered = tuple[Outcome, bytes]
"""A result that is still to be written, or a failure and no bytes."""


def render(source: Path, treatment: Treatment) -> Rendered:
    """The work that a thread or a cluster does. It writes nothing, so it can be dropped or repeated."""
    start, denoiser, controls = time.perf_counter(), treatment.denoiser, treatment.controls
    try:
        picture, record = denoiser.read(source, controls, treatment.save)
        encoded = denoiser.denoise_photo(picture, controls, record, treatment.save)
    except Exception as error:
        return failure(source, error), b""
    camera, lost = overridden(picture.info.camera, controls.override), tuple(encoded.lost)
    seconds = time.perf_counter() - start
    return Outcome(source, None, "denoised", None, camera, lost, len(encoded.data), seconds), encoded.data


def failure(source: Path, error: Exception) -> Outcome:
    """One line that names the photo, also for an error that nobody foresaw."""
    cause = str(error) if isinstance(error, CpadnetError) else f"{type(error).__name__}: {error}"
    named = source.name in cause or isinstance(error, OutputError)
    return Outcome(source, None, "failed", cause if named else f"{source}: {cause}")
