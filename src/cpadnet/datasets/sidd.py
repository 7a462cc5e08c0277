"""The Smartphone Image Denoising Dataset: Small and Medium, and the validation and benchmark blocks."""

import re
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import NDArray

from cpadnet.camera import Camera
from cpadnet.datasets import cache, matlab
from cpadnet.datasets.pairs import Listing, Pair, Split
from cpadnet.datasets.pictures import Picture
from cpadnet.datasets.text import read_lines
from cpadnet.errors import DataError

SCENE_LIST = "Scene_Instances.txt"
BLOCK_LIST = "benchmark_instances.txt"
_BLOCK_SCENES = "SIDD_Benchmark_Data"
SETTINGS_ADVICE = f"put {_BLOCK_SCENES}/ or {BLOCK_LIST} beside the blocks, to give their settings"
_VALIDATION = "ValidationNoisyBlocksSrgb.mat", "ValidationGtBlocksSrgb.mat"
_BENCHMARK = "BenchmarkNoisyBlocksSrgb.mat"
# Instance, scene, phone, ISO, 1/exposure, kelvin, brightness: 0052_002_S6_01600_01000_5500_N
_INSTANCE = re.compile(r"\d{4}_\d{3}_[A-Z][A-Z\d](_(?!0{5})\d{5}){2}_\d{4}_[LNH]")
_FRAME = re.compile(r"(\d{4}_)?(NOISY|GT)(_SRGB_\d+\.PNG)", re.IGNORECASE)


@dataclass(frozen=True)
class Block(Picture):
    """One block of a .mat file, which is cached as a single tall picture of them all."""

    index: int
    size: tuple[int, int]

    def shape(self) -> tuple[int, int]:
        return self.size

    def decode(self) -> NDArray:
        return matlab.read_array(self.path).reshape(-1, self.size[1], 3)

    def read(self) -> NDArray:
        return self.read_window(0, 0, *self.size)

    def read_window(self, top: int, left: int, height: int, width: int) -> NDArray:
        return cache.read_window(self.cached(), self.index * self.size[0] + top, left, height, width)


def find(folder: Path, split: Split) -> Listing | None:
    """The validation blocks to test on, if they are in `folder`; else the scenes in or just under it."""
    if split == "test" and any((folder / name).exists() for name in _VALIDATION):
        return list_validation(folder / _VALIDATION[0])
    # Medium sorts before Small, and holds it.
    for data in (folder, folder / "Data", *sorted(folder.glob("SIDD_*/Data"))):
        if _instances_in(data):
            return list_scenes(data, data.absolute().parent / SCENE_LIST)
    return None


def list_scenes(data: Path, listed: Path) -> Listing:
    """The frames of every instance that is in `data`, or that the file `listed` names, if there is one."""
    instances = {*_instances_in(data), *(_instances_listed(listed) if listed.exists() else ())}
    pairs = [pair for instance in sorted(instances) for pair in _frames(data / instance)]
    is_medium = any(pair.noisy.path.name[0].isdigit() for pair in pairs)
    return Listing("sidd-medium" if is_medium else "sidd-small", pairs)


def list_validation(given: Path) -> Listing:
    """The blocks of the two validation files, given either."""
    if given.name not in _VALIDATION:
        advice = (
            "has no ground truth; use --kaggle" if given.name == _BENCHMARK else f"is not {_VALIDATION[0]}"
        )
        raise DataError(f"{given}: {advice}")
    noisy, clean = (given.with_name(name) for name in _VALIDATION)
    shapes = matlab.read_shape(noisy), matlab.read_shape(clean)
    if shapes[0] != shapes[1]:
        raise DataError(f"{noisy} holds {shapes[0]} but {clean} holds {shapes[1]}")
    pairs = [
        Pair(block, Block(clean, block.index, block.size), camera, scene)
        for block, camera, scene in _blocks(noisy)
    ]
    return Listing("sidd-validation", pairs)


def list_benchmark(path: Path) -> list[tuple[Picture, Camera]]:
    """The benchmark's noisy blocks, in Kaggle's order, given their file or its folder."""
    return [(block, camera) for block, camera, _ in _blocks(path / _BENCHMARK if path.is_dir() else path)]


def list_cameras(path: Path) -> list[Camera]:
    """The settings in a list of instances."""
    return [_settings(instance)[0] for instance in _instances_listed(path)]


def _frames(folder: Path) -> list[Pair]:
    """A frame that lacks its partner, or a folder that has none, is listed by the names it should have."""
    found = {path.name.upper(): path for path in folder.glob("*")}
    frames = {(match[1] or "", match[3]) for name in found if (match := _FRAME.fullmatch(name))}
    pairs = []
    for prefix, rest in sorted(frames) or [("", "_SRGB_010.PNG")]:
        noisy, clean = (
            found.get(name, folder / name) for name in (f"{prefix}NOISY{rest}", f"{prefix}GT{rest}")
        )
        pairs.append(Pair(Picture(noisy), Picture(clean), *_settings(folder.name)))
    return pairs


def _blocks(path: Path) -> list[tuple[Block, Camera, str]]:
    shape = matlab.read_shape(path)
    if len(shape) != 5 or shape[4] != 3:
        raise DataError(f"{path}: holds {shape}, not images x blocks x height x width x 3")
    images, blocks, height, width, _ = shape
    # The file holds no settings. They are in the names of its images' instances.
    listed, scenes = path.with_name(BLOCK_LIST), path.with_name(_BLOCK_SCENES)
    instances = _instances_listed(listed) if listed.exists() else _instances_in(scenes)
    if instances and len(instances) != images:
        source = listed if listed.exists() else scenes
        raise DataError(f"{path} holds {images} images but {source} names {len(instances)}")
    settings = [_settings(name) for name in instances] or [(Camera(), str(image)) for image in range(images)]
    return [
        (Block(path, index, (height, width)), *settings[index // blocks]) for index in range(images * blocks)
    ]


def _instances_in(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.glob("*") if _INSTANCE.fullmatch(path.name))


def _instances_listed(path: Path) -> list[str]:
    lines = read_lines(path)
    for number, line in lines:
        if not _INSTANCE.fullmatch(line):
            raise DataError(f"{path}, line {number}: not a SIDD name, such as 0052_002_S6_01600_01000_5500_N")
    return [line for _, line in lines]


def _settings(instance: str) -> tuple[Camera, str]:
    _, scene, phone, iso, shutter, _, _ = instance.split("_")
    return Camera(float(iso), 1 / int(shutter), name=phone, processed=False), scene
