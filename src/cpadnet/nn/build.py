"""The table of architectures."""

from cpadnet.models.spec import ModelSpec
from cpadnet.nn.fast import FastNet
from cpadnet.nn.naf import NafNet
from cpadnet.nn.network import Network
from cpadnet.nn.restormer import Restormer

_ARCHITECTURES: dict[str, type[Network]] = {"fast": FastNet, "naf": NafNet, "restormer": Restormer}


def build_network(spec: ModelSpec) -> Network:
    """An untrained network."""
    return _ARCHITECTURES[spec.architecture](spec)
