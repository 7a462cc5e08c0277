"""Recipes: everything that decides a training run, read from TOML."""

import tomllib
from dataclasses import asdict, dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any, Literal

from cpadnet import schema
from cpadnet.errors import DataError
from cpadnet.models import SHIPPED, ModelSpec
from cpadnet.models.paper import ENCODERS, NETWORKS, paper_spec

_FOLDER = Path(__file__).with_name("recipes")
_LENGTHS = {"steps", "minutes"}
PLACES = ("pairs", "photos", "cameras")
"""The keys of `Data` that are paths."""


def _require(holds: bool, message: str) -> None:
    if not holds:
        raise ValueError(message)


@dataclass(frozen=True)
class Mix:
    """Shares of the training samples: real pairs, and each kind of simulated shot."""

    pairs: float = 0.0
    raw: float = 0.0
    camera: float = 0.0
    grain: float = 0.0
    clean: float = 0.0
    learned: float = 0.0

    def __post_init__(self) -> None:
        shares = asdict(self).values()
        _require(min(shares) >= 0 and sum(shares) > 0, "data.mix needs a share above 0, and none below")

    @property
    def simulated(self) -> list[str]:
        return [kind for kind, share in asdict(self).items() if share and kind != "pairs"]


@dataclass(frozen=True)
class Data:
    pairs: str | None = None
    photos: str | None = None
    cameras: str | None = None
    mix: Mix = Mix(pairs=1.0)
    patch: int = 128
    stride: int = 1
    batch: int = 16
    pool: int = 8
    reuse: int = 1
    flips: bool = True
    graft: float = 0.0
    pushed: float = 0.14
    validation: float = 0.05

    def __post_init__(self) -> None:
        for name in ("patch", "stride", "batch", "pool", "reuse"):
            _require(getattr(self, name) >= 1, f"data.{name} must be at least 1")
        _require(0 <= self.validation < 1, "data.validation must be at least 0 and under 1")
        for name in ("graft", "pushed"):
            _require(0 <= getattr(self, name) <= 1, f"data.{name} must be from 0 to 1")
        _require(not self.mix.simulated or self.patch % 16 == 0, "data.patch must be a multiple of 16")


@dataclass(frozen=True)
class Optimiser:
    name: Literal["adam", "muon", "natural"] = "muon"
    loss: Literal["l1", "psnr"] = "psnr"
    schedule: Literal["cosine", "linear"] = "linear"
    rate: float = 1e-3
    final_rate: float = 0.0
    warm_up: float = 0.0
    weight_decay: float = 0.0
    clip: float = 0.0
    symmetry: float = 0.0

    def __post_init__(self) -> None:
        _require(0 <= self.final_rate <= self.rate, "optimiser.final_rate must be from 0 to optimiser.rate")
        _require(0 <= self.warm_up < 1, "optimiser.warm_up must be at least 0 and under 1")
        _require(min(self.weight_decay, self.clip) >= 0, "optimiser.weight_decay and clip cannot be negative")
        _require(self.symmetry == 0 or self.symmetry >= 1, "optimiser.symmetry must be 0, or at least 1")


@dataclass(frozen=True)
class Recipe:
    """docs/training.md describes each key."""

    model: ModelSpec | None = None
    start: str | None = None
    teacher: str | None = None
    steps: int | None = None
    minutes: float | None = None
    seed: int = 0
    precision: Literal["mixed", "fp32"] = "mixed"
    compile: bool = False
    checkpoint_every: int = 1000
    hardening_steps: int = 0
    calibration_steps: int = 0
    data: Data = field(default_factory=Data)
    optimiser: Optimiser = Optimiser()

    def __post_init__(self) -> None:
        _require(bool(self.model or self.start), "give a [model] table, or a model to start from")
        _require((self.steps is None) != (self.minutes is None), "give either steps or minutes")
        _require((self.steps or self.minutes or 0) > 0, "steps or minutes must be above 0")
        _require(self.checkpoint_every >= 1, "checkpoint_every must be at least 1")
        for name in ("seed", "hardening_steps", "calibration_steps"):
            _require(getattr(self, name) >= 0, f"{name} cannot be negative")
        _require(
            not self.hardening_steps or bool(self.data.mix.simulated),
            "hardening_steps needs clean photos: give a simulated kind a share of data.mix",
        )


def recipe_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("[!_]*.toml"))


def load_recipe(name: str | Path, changes: dict[str, Any] | None = None) -> Recipe:
    """A built-in recipe by name, or a TOML file, with `changes` (nested as in the file) laid over it."""
    try:
        return schema.build(Recipe, merge(_read(str(name), Path(), ()), changes or {}))
    except ValueError as error:
        raise DataError(f"{name}: {error}") from error


def _read(name: str, folder: Path, within: tuple[Path, ...]) -> dict[str, Any]:
    built_in = _FOLDER / f"{name}.toml"
    path = (built_in if built_in.is_file() else folder / name).resolve()
    if not path.is_file():
        raise DataError(f"{name}: no such recipe; give a TOML file or one of {', '.join(recipe_names())}")
    _require(path not in within, "its bases form a circle")
    table = tomllib.loads(path.read_text("utf-8-sig"))
    # Paths in a file are relative to that file.
    for owner, keys in ((table, ("start", "teacher")), (table.get("data"), PLACES)):
        for key in keys:
            if isinstance(owner, dict) and isinstance(owner.get(key), str) and owner[key] not in SHIPPED:
                owner[key] = str(path.parent / Path(owner[key]).expanduser())
    if isinstance(row := table.get("model"), str):
        dataset, _, network = row.partition("-")
        _require(
            dataset in ENCODERS and network in NETWORKS, "model must be a table, or a name like sid-cpadnet"
        )
        table["model"] = asdict(paper_spec(network, dataset))
    base = table.pop("base", [])
    bases = base if isinstance(base, list) else [base]
    return reduce(merge, [*(_read(str(each), path.parent, (*within, path)) for each in bases), table])


def merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Tables merge key by key. A length replaces the base's, whether that was in steps or minutes."""
    replaced = _LENGTHS if _LENGTHS & changes.keys() else set()
    merged = {key: value for key, value in base.items() if key not in replaced}
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if both_tables else value
    return merged
