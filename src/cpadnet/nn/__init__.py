"""The networks and their camera conditioning. Needs PyTorch, from the `train` extra."""

from cpadnet.nn.build import build_network
from cpadnet.nn.checkpoint import load_network, load_ranges, save_network
from cpadnet.nn.cost import count_cost
from cpadnet.nn.modulation import CameraEmbedding, Modulation
from cpadnet.nn.network import Network
from cpadnet.nn.plug_in import condition

__all__ = [
    "CameraEmbedding",
    "Modulation",
    "Network",
    "build_network",
    "condition",
    "count_cost",
    "load_network",
    "load_ranges",
    "save_network",
]
