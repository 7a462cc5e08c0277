"""The description that a checkpoint carries, from which its network and encoder are rebuilt."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from safetensors import SafetensorError, safe_open

from cpadnet import __version__, schema
from cpadnet.errors import ModelError
from cpadnet.vector import Encoder

FORMAT_VERSION = 1

type Ranges = dict[str, list[Any]]
"""By the name of a convolution's weight: its least and greatest input, as numbers or one a channel."""


@dataclass(frozen=True)
class ModelSpec:
    """A network's shape, its conditioning, and the data it has seen.

    `widths` and `blocks` run from the finest level to the bottom; each level above the bottom has
    its blocks twice, going down and coming up. `heads` and `refinement_blocks` are Restormer's.
    Without an `encoder` the network is the unconditioned one.
    """

    architecture: Literal["fast", "naf", "restormer"]
    widths: tuple[int, ...]
    blocks: tuple[int, ...]
    heads: tuple[int, ...] = ()
    refinement_blocks: int = 0
    encoder: Encoder | None = None
    dropout: float = 0.0
    trained_on: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.widths or len(self.widths) != len(self.blocks) or min(self.widths + self.blocks) < 1:
            raise ValueError("widths and blocks must each give one positive number a level")
        if not 0 <= self.dropout < 1:
            raise ValueError("dropout must be at least 0 and under 1")

    @property
    def multiple(self) -> int:
        """What the height and width of the network's input must be divisible by."""
        return 2 ** (len(self.widths) - (self.architecture != "fast"))

    @property
    def reach(self) -> int | None:
        """How far outside a box of whole `multiple`s its result looks, in pixels. None: everywhere."""
        if self.architecture != "fast":
            return None
        reach = 1  # in each level's own pixels, from the head down to the bottom, then up to the stem
        for blocks in self.blocks[:-1]:
            reach = (reach + 2 * blocks + 1) // 2
        for blocks in reversed(self.blocks):
            reach = 2 * (reach + 2 * blocks)
        return reach + 1

    def to_metadata(self) -> dict[str, str]:
        return {"format": str(FORMAT_VERSION), "cpadnet": __version__, "spec": json.dumps(asdict(self))}


def read_metadata(path: Path) -> dict[str, str]:
    """The header of one of our safetensors files."""
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
    except (OSError, SafetensorError) as error:
        raise ModelError(f"{path}: not a readable checkpoint ({error})") from error
    if "cpadnet" not in metadata:
        raise ModelError(f"{path}: not a cpadnet checkpoint")
    if metadata.get("format") != str(FORMAT_VERSION):
        raise ModelError(f"{path}: written by cpadnet {metadata['cpadnet']} in a newer format; upgrade")
    return metadata


def read_spec(path: Path) -> ModelSpec:
    try:
        return schema.build(ModelSpec, json.loads(read_metadata(path)["spec"]))
    except (KeyError, ValueError) as error:
        raise ModelError(f"{path}: its description is damaged ({error})") from error


def weight_files(path: Path) -> list[Path]:
    """The files that hold a checkpoint's tensors: itself, then `NAME.2.safetensors` and on if it is split."""
    metadata = read_metadata(path)
    if "shot" in metadata:
        raise ModelError(f"{path}: a camera for --cameras, not a model")
    return [part_path(path, number) for number in range(1, int(metadata.get("parts", 1)) + 1)]


def part_path(path: Path, number: int) -> Path:
    return path if number == 1 else path.with_suffix(f".{number}{path.suffix}")
