"""The one front door: photo -> controls -> tiles -> photo."""

import hashlib
import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cpadnet import files
from cpadnet import photo as photos  # Its libraries load on first use, and arrays never need them.
from cpadnet.camera import Camera
from cpadnet.controls import MAX_STRENGTH, Controls, conditions, overridden
from cpadnet.errors import OutputError, PhotoError, SettingError
from cpadnet.models import SHIPPED, ModelSpec, locate
from cpadnet.models.spec import weight_files
from cpadnet.photo import MAX_PIXELS, SaveOptions, output_suffix
from cpadnet.runtime import open_runner
from cpadnet.runtime.protocol import Pixels
from cpadnet.runtime.tiling import Job, Tile

RECORD_VERSION = 1
_AS_IT_CAME = SaveOptions()
_SMALLEST_TILE = 128

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Result:
    """What `denoise_file` did. `camera` has the values used; `lost` names what could not be carried over."""

    source: Path
    output: Path
    camera: Camera
    lost: tuple[str, ...]
    seconds: float


class Denoiser:
    """A model on a device. Threads may share one, and it never changes an array that it is given.

    `model` is a shipped model's name, a checkpoint or an exported `.onnx` file. `precision` "auto" uses
    8- and 16-bit arithmetic where it can. `threads` caps the cores that the network uses, however many
    threads call it. `tile` is the longest side of a tile, or 0 to run the picture whole.
    """

    def __init__(
        self,
        model: StrPath = "fast",
        device: str = "auto",
        precision: str = "auto",
        *,
        threads: int | None = None,
        tile: int | None = None,
        max_pixels: int = MAX_PIXELS,
    ) -> None:
        for name, value, least in (("threads", threads, 1), ("tile", tile or None, _SMALLEST_TILE)):
            if value is not None and not (isinstance(value, int) and value >= least):
                raise SettingError(f"{name} must be a whole number, {least} or more, not {value!r}")
        self.path = locate(os.fspath(model))
        self.tile, self.max_pixels = tile, max_pixels
        self._arguments = {
            "model": model if model in SHIPPED else self.path.resolve(),
            "device": device,
            "precision": precision,
            "threads": threads,
            "tile": tile,
            "max_pixels": max_pixels,
        }
        self._runner = open_runner(self.path, device, precision, threads)

    def __getstate__(self) -> dict[str, Any]:
        return self._arguments

    def __setstate__(self, arguments: dict[str, Any]) -> None:
        Denoiser.__init__(self, **arguments)

    @property
    def spec(self) -> ModelSpec:
        return self._runner.spec

    @property
    def max_strength(self) -> float:
        """2 for a model that was trained to give a strong result, 1 for any other."""
        return MAX_STRENGTH if self.spec.encoder and self.spec.encoder.steerable else 1.0

    @cached_property
    def identity(self) -> str:
        """The model's name and a hash of its weights."""
        digest = hashlib.sha256()
        for part in weight_files(self.path) if self.path.suffix == ".safetensors" else [self.path]:
            digest.update(part.read_bytes())
        return f"{self.path.stem}@{digest.hexdigest()[:12]}"

    def __call__(
        self,
        pixels: Pixels,
        shot: Camera | None = None,
        *,
        override: Camera | None = None,
        strength: float = 1.0,
        luma: float = 1.0,
        chroma: float = 1.0,
        mask: Pixels | StrPath | None = None,
    ) -> Pixels:
        """Denoise H x W x 3 RGB: uint8, uint16, or floats with white at 1. Returns that shape and type."""
        return self.denoise(pixels, shot, Controls(override, strength, luma, chroma, _mask(mask)))

    def denoise_file(
        self,
        source: StrPath,
        destination: StrPath | None = None,
        *,
        override: Camera | None = None,
        strength: float = 1.0,
        luma: float = 1.0,
        chroma: float = 1.0,
        mask: Pixels | StrPath | None = None,
        save: SaveOptions = _AS_IT_CAME,
        overwrite: bool = False,
    ) -> Result:
        """Denoise a photo by its own settings, to a file, into a folder, or to NAME_denoised.EXT beside it.

        An existing file is replaced only with `overwrite`, and the source never is.
        """
        start, source = time.perf_counter(), Path(source)
        controls = Controls(override, strength, luma, chroma, _mask(mask))
        output = Path(destination or source.parent)
        if output.is_dir() or str(destination).endswith(("/", os.sep)):
            mark = "_denoised" if files.same_file(output, source.parent) else ""
            output /= f"{source.stem}{mark}{output_suffix(source, save)}"
        elif output.suffix != output_suffix(source, save):
            named = replace(save, format=output.suffix)
            if save.format not in (None, named.format):
                raise SettingError(f"{output}: its name does not suit a {save.format} file")
            save = named
        if files.same_file(output, source):
            raise OutputError(f"{output}: is the photo itself, which is never overwritten")
        if os.path.lexists(output) and not overwrite:
            raise OutputError(f"{output}: already exists; pass overwrite=True to replace it")
        photo, record = self.read(source, controls, save)
        encoded = self.denoise_photo(photo, controls, record, save)
        files.write_bytes(output, encoded.data, replace=overwrite)
        camera = overridden(photo.info.camera, override)
        return Result(source, output, camera, tuple(encoded.lost), time.perf_counter() - start)

    def denoise_bytes(
        self,
        data: bytes,
        *,
        override: Camera | None = None,
        strength: float = 1.0,
        luma: float = 1.0,
        chroma: float = 1.0,
        mask: Pixels | StrPath | None = None,
        save: SaveOptions = _AS_IT_CAME,
    ) -> bytes:
        """As `denoise_file`, from a file's contents to a file's contents."""
        if not isinstance(data, bytes | bytearray | memoryview):  # A service's text must never open a file.
            raise PhotoError(f"the photo must be bytes, not {type(data).__name__}")
        controls = Controls(override, strength, luma, chroma, _mask(mask))
        photo, record = self.read(data, controls, save)
        return self.denoise_photo(photo, controls, record, save).data

    def warm(self) -> None:
        """Load the runtime and the model now, which the first picture would otherwise wait for."""
        self._runner.warm()

    def prepare(self, pixels: Pixels, shot: Camera | None = None, override: Camera | None = None) -> Job:
        """A picture's tiles, to be denoised one by one. The grid depends on the picture alone."""
        self._check(pixels)
        if not isinstance(shot, Camera | None):
            raise SettingError(f"the shot must be a Camera, not {shot!r}")
        return Job(self._runner, pixels, conditions(self.spec.encoder, shot, override), self.tile)

    def denoise(
        self, pixels: Pixels, shot: Camera | None, controls: Controls, *, in_place: bool = False
    ) -> Pixels:
        """As calling the denoiser. `in_place` lets it save memory by writing over `pixels`."""
        job = self.prepare(pixels, shot, controls.override)
        controls.check_size(pixels.shape)
        self.check_strength(controls)
        if controls.peak > 1:
            job.survey(strong=True)  # Now, before any tile is written over.

        def render(tile: Tile, out: Pixels) -> None:
            if controls.plain:
                job.result(tile, out=out)
            elif controls.needs_normal(tile.core, pixels.shape):
                strong = job.result(tile, True) if controls.needs_strong(tile.core, pixels.shape) else None
                out[...] = controls.blend(pixels, tile.core, job.result(tile), strong)
            else:
                out[...] = pixels[tile.core]

        return job.assemble(render, in_place and pixels.flags.writeable)

    def check_strength(self, controls: Controls) -> None:
        if controls.peak > 1 == self.max_strength:
            raise SettingError(f"{self.path.name}: this model's strength, luma and chroma stop at 1")

    def read(
        self, source: Path | bytes, controls: Controls, save: SaveOptions = _AS_IT_CAME
    ) -> tuple[photos.Photo, dict[str, Any]]:
        """Decode a photo while the runtime loads. Returns it with the record for its result."""
        from cpadnet.photo.source import opened

        loader = ThreadPoolExecutor(1)
        loader.submit(self.warm)  # If that fails, the first tile tries again and reports why.
        loader.shutdown(wait=False)
        photo = photos.read_photo(source, max_pixels=self.max_pixels)
        with opened(source) as data:
            return photo, self.record(source.name if isinstance(source, Path) else "", data, controls, save)

    def denoise_photo(
        self,
        photo: photos.Photo,
        controls: Controls,
        record: dict[str, Any] | None,
        save: SaveOptions = _AS_IT_CAME,
    ) -> photos.Encoded:
        """Denoise and encode a photo that has been read. Its pixels are used up."""
        from cpadnet.photo.write import output_format

        output_format(photo, save)  # If it cannot be saved so, say that before the wait.
        pixels = self.denoise(photo.pixels, photo.info.camera, controls, in_place=True)
        return photos.encode_photo(photo, pixels, save, record)

    def record(
        self, name: str, data: Any, controls: Controls, save: SaveOptions = _AS_IT_CAME
    ) -> dict[str, Any]:
        """What an output says of how it was made, from its source's name and contents."""
        return {
            "version": RECORD_VERSION,
            "source": {"name": name, **files.fingerprint(data)},
            "model": self.identity,
            "controls": controls.description,
            "save": {key: value for key, value in asdict(save).items() if value},
        }

    def _check(self, pixels: Pixels) -> None:
        if not isinstance(pixels, np.ndarray):
            raise PhotoError(f"pixels must be a NumPy array, not {type(pixels).__name__}")
        if pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
            raise PhotoError(f"pixels must be H x W x 3, not of shape {pixels.shape}")
        if pixels.dtype not in (np.uint8, np.uint16, np.float16, np.float32, np.float64):
            raise PhotoError(f"pixels must be uint8, uint16 or floats with white at 1, not {pixels.dtype}")
        if pixels.size // 3 > self.max_pixels:
            raise PhotoError(f"the picture has {pixels.size // 3:,} pixels; the limit is {self.max_pixels:,}")


def _mask(mask: Pixels | StrPath | None) -> Pixels | None:
    return photos.read_mask(Path(mask)) if isinstance(mask, str | os.PathLike) else mask
