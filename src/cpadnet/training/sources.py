"""Opening a recipe's real pairs, clean photos and learned cameras, and splitting off a validation set."""

import math
import random
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from cpadnet.camera import Camera
from cpadnet.datasets import PairSet, open_pairs, read_rgb
from cpadnet.errors import DataError, SettingError
from cpadnet.training.recipe import Data
from cpadnet.training.simulator import Dice, Imitation, Scenes, Shots, shots
from cpadnet.vector import Encoder

_PHOTO_SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp"}
_PHOTO_PIXELS = 2_000_000
# The shares of scenes that are magnified, and of the rest that are smoothed.
_VIEWS = {
    "raw": (0.8, 0.5),
    "camera": (0.5, 0.5),
    "grain": (0.35, 0.5),
    "clean": (0.1, 0.0),
    "learned": (0.75, 0.8),
}

Patches = tuple[list[Camera], NDArray]
"""Settings, and pictures as (N, 2, H, W, 3) in 0..255: noisy, then clean."""


@dataclass(frozen=True)
class Source:
    """One side of the split."""

    pairs: PairSet | None
    indices: list[int]
    scenes: Scenes | None
    cameras: tuple[Imitation, ...] = ()

    def simulate(self, kind: str, dice: Dice, size: int) -> Shots:
        assert self.scenes
        scene = self.scenes.views(dice, size, *_VIEWS[kind])
        return (
            shots.learned(scene, dice, self.cameras) if kind == "learned" else shots.KINDS[kind](scene, dice)
        )

    def read(self, places: list[tuple[int, int, int]], size: int) -> Patches:
        """Real patches at each (pair, top, left)."""
        assert self.pairs
        patches = [self.pairs.read_patch(*place, size) for place in places]
        if any(noisy.dtype != np.uint8 for noisy, _ in patches):
            patches = [(_to_levels(noisy), _to_levels(clean)) for noisy, clean in patches]
        return [self.pairs.pairs[index].camera for index, _, _ in places], np.array(patches)


def _to_levels(pixels: NDArray) -> NDArray[np.float32]:
    return pixels * np.float32(255 / np.iinfo(pixels.dtype).max)


def real_shots(patches: Patches, encoder: Encoder | None, device: torch.device) -> Shots:
    cameras, pixels = patches
    noisy, clean = (torch.from_numpy(pixels).to(device).permute(1, 0, 4, 2, 3) / 255).contiguous()
    settings = [
        (c.iso, c.exposure_s, c.f_number, encoder.device_index(c) if encoder else -1, c.processed is False)
        for c in cameras
    ]
    *numbers, unprocessed = (
        torch.from_numpy(np.array(settings, np.float32)).to(device).T[..., None, None, None]
    )
    iso, exposure_s, f_number, phone = numbers
    return Shots(noisy, clean, iso, exposure_s, f_number, phone, unprocessed > 0)


def open_sources(data: Data, encoder: Encoder | None, device: torch.device) -> tuple[Source, Source]:
    """The training side and the validation side. Every fault in the data is raised here."""
    pairs, held = None, set()
    if data.mix.pairs:
        if not data.pairs:
            raise DataError("this recipe needs real pairs: give --data")
        pairs = open_pairs(Path(data.pairs), "train")
        _check(pairs, data.patch, encoder)
        held = hold_out([pair.scene for pair in pairs.pairs], data.validation)
    kept = [index for index in range(len(pairs) if pairs else 0) if index not in held]
    if not (data.mix.simulated or data.graft):
        return Source(pairs, kept, None), Source(pairs, sorted(held), None)
    if not data.photos:
        raise DataError("this recipe simulates noise over clean photos: give their folder with --photos")
    cameras = _load_cameras(data.cameras, device) if data.mix.learned else ()
    photos = _read_photos(Path(data.photos))
    spared = hold_out([str(index) for index in range(len(photos))], data.validation)
    training = Scenes([photo for index, photo in enumerate(photos) if index not in spared], device)
    validation = Scenes([photos[index] for index in sorted(spared)], device, seed=1) if spared else None
    return Source(pairs, kept, training, cameras), Source(pairs, sorted(held), validation, cameras)


def hold_out(scenes: list[str], share: float) -> set[int]:
    """About `share` of the items: whole scenes if any is small enough. The same for every seed."""
    wanted = min(math.ceil(share * len(scenes)), len(scenes) - 1)
    groups = defaultdict(list)
    for index, scene in enumerate(scenes):
        groups[scene].append(index)
    held: set[int] = set()
    for group in random.Random(0).sample(list(groups.values()), len(groups)):
        if len(held) + len(group) <= wanted:
            held.update(group)
    return held or set(random.Random(0).sample(range(len(scenes)), wanted))


def _check(pairs: PairSet, patch: int, encoder: Encoder | None) -> None:
    for index, pair in enumerate(pairs.pairs):
        if min(pairs.shape(index)) < patch:
            raise DataError(f"{pair.noisy.path}: smaller than the recipe's data.patch of {patch} px")
        try:
            if encoder:
                encoder.encode(pair.camera)
        except SettingError as error:
            raise DataError(f"{pair.noisy.path}: {error}") from error


def _load_cameras(folder: str | None, device: torch.device) -> tuple[Imitation, ...]:
    if not folder:
        raise DataError("this recipe needs cameras from `cpadnet imitate`: give their folder with --cameras")
    paths = sorted(Path(folder).glob("[!.]*.safetensors"))
    if not paths:
        raise DataError(f"{folder}: not a folder with cameras from `cpadnet imitate`")
    return tuple(Imitation.load(path, device) for path in paths)


def _read_photos(folder: Path) -> list[NDArray[np.uint8]]:
    paths = sorted(p for p in folder.rglob("[!.]*") if p.suffix.lower() in _PHOTO_SUFFIXES)
    if not paths:
        raise DataError(f"{folder}: not a folder with JPEG, PNG, TIFF or WebP photos")
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(_read_photo, paths))


def _read_photo(path: Path) -> NDArray[np.uint8]:
    """At 8 bits and 2 MP or less: shrinking bounds memory, and averages the photo's own noise away."""
    pixels = read_rgb(path)
    picture = Image.fromarray(pixels if pixels.dtype == np.uint8 else (pixels >> 8).astype(np.uint8))
    return np.asarray(picture.reduce(math.ceil(math.sqrt(picture.width * picture.height / _PHOTO_PIXELS))))
