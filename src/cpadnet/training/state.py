"""What a run needs to go on exactly where it stopped, in one file that is replaced atomically."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file, save

from cpadnet import files, schema
from cpadnet.errors import DataError
from cpadnet.models.spec import read_metadata
from cpadnet.nn import Network
from cpadnet.training.recipe import PLACES, Recipe


@dataclass
class Clock:
    step: int = 0
    seconds: float = 0.0

    def progress(self, recipe: Recipe) -> float:
        """The share of the run that is done."""
        return min(1, self.step / recipe.steps if recipe.steps else self.seconds / 60 / (recipe.minutes or 1))


def save_state(
    path: Path, recipe: Recipe, clock: Clock, network: Network, optimisers: list[torch.optim.Optimizer]
) -> None:
    tensors = {f"network/{name}": tensor for name, tensor in network.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for index, entries in optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{index}/{name}": tensor for name, tensor in entries.items()}
    metadata = network.spec.to_metadata() | {
        "recipe": json.dumps(asdict(recipe)),
        "clock": json.dumps(asdict(clock)),
    }
    files.write_bytes(path, save({name: each.cpu().contiguous() for name, each in tensors.items()}, metadata))


def load_state(
    path: Path, recipe: Recipe, network: Network, optimisers: list[torch.optim.Optimizer]
) -> Clock:
    """Restore the network and optimisers. Only the run's length and its data's place may have changed."""
    metadata = read_metadata(path)
    saved = schema.build(Recipe, json.loads(metadata["recipe"]))
    if changed := [key for key, value in _fixed(recipe).items() if _fixed(saved)[key] != value]:
        raise DataError(f"{path}: this run was started with another {', '.join(changed)}")
    parts: dict[str, dict[str, torch.Tensor]] = defaultdict(dict)
    for name, tensor in load_file(path).items():
        owner, _, key = name.rpartition("/")
        parts[owner][key] = tensor
    network.load_state_dict(parts.pop("network"))
    for number, optimiser in enumerate(optimisers):
        state = {int(o.split("/")[1]): entries for o, entries in parts.items() if o.startswith(f"{number}/")}
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return schema.build(Clock, json.loads(metadata["clock"]))


def _fixed(recipe: Recipe) -> dict[str, object]:
    data = {f"data.{key}": value for key, value in asdict(recipe.data).items() if key not in PLACES}
    return {"model": recipe.model, "seed": recipe.seed, "optimiser": recipe.optimiser} | data
