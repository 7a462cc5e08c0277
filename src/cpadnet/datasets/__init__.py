"""Pairs of noisy and clean pictures with their camera settings, from any supported layout."""

from cpadnet.datasets.layouts import list_settings, open_pairs, overlaps
from cpadnet.datasets.pairs import Pair, PairSet
from cpadnet.datasets.pictures import Picture, read_rgb
from cpadnet.datasets.sidd import list_benchmark

__all__ = [
    "Pair",
    "PairSet",
    "Picture",
    "list_benchmark",
    "list_settings",
    "open_pairs",
    "overlaps",
    "read_rgb",
]
