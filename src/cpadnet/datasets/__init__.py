"""Pairs of noisy and clean pictures with their camera settings, from any supported layout."""

from pathlib import Path
from typing import Literal

from cpadnet.datasets.pairs import Pair, PairSet
from cpadnet.datasets.pictures import read_rgb
from cpadnet.datasets.table import open_table

__all__ = ["Pair", "PairSet", "open_pairs", "read_rgb"]


def open_pairs(path: str | Path, split: Literal["train", "test"] = "test") -> PairSet:
    path = Path(path).expanduser()
    return open_table(path / "pairs.csv" if path.is_dir() else path)
