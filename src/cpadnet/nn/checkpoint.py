"""Networks to and from safetensors files, which carry their own description."""

import json
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from cpadnet import files
from cpadnet.errors import ModelError
from cpadnet.models import locate
from cpadnet.models.spec import Ranges, part_path, read_metadata, read_spec, weight_files
from cpadnet.nn.build import build_network
from cpadnet.nn.cost import count_cost
from cpadnet.nn.network import Network
from cpadnet.nn.published import is_pickled, load_published
from cpadnet.nn.ranges import input_ranges

_PART_BYTES = 15 * 2**20


def save_network(
    network: Network, path: Path, *, compact: bool = False, ranges: Ranges | None = None
) -> None:
    """Write a checkpoint. A `compact` one, as shipped, is fp16 and split into files under 16 MiB.

    With `ranges`, a CPU runs it in 8-bit integers. A compact one without them gets those of test charts.
    """
    parts: list[dict[str, torch.Tensor]] = [{}]
    for name, tensor in network.state_dict().items():
        tensor = tensor.to("cpu", torch.float16 if compact else torch.float32).contiguous()
        if compact and sum(each.nbytes for each in parts[-1].values()) + tensor.nbytes > _PART_BYTES:
            parts.append({})
        parts[-1][name] = tensor
    metadata = network.spec.to_metadata() | {"parts": str(len(parts))}
    if ranges or compact:
        metadata["ranges"] = json.dumps(ranges or input_ranges(network))
    if compact:  # The CPU runtimes, without PyTorch, cannot work it out.
        metadata["cost"] = json.dumps(count_cost(network.spec)._asdict())
    for number, tensors in enumerate(parts, start=1):
        files.write_bytes(part_path(path, number), save(tensors, metadata))


def load_network(model: str | Path) -> Network:
    """A shipped model by name, or our checkpoint or the authors', in fp32 on the CPU and in eval mode."""
    path = locate(model)
    if is_pickled(path):
        return load_published(path)
    network = build_network(read_spec(path))
    try:
        network.load_state_dict({k: v for part in weight_files(path) for k, v in load_file(part).items()})
    except (OSError, RuntimeError, SafetensorError) as error:
        raise ModelError(f"{path}: its weights are incomplete ({str(error).splitlines()[0]})") from error
    return network.eval()


def load_ranges(model: str | Path) -> Ranges:
    """The ranges that a model was saved with, if any."""
    path = locate(model)
    return {} if is_pickled(path) else json.loads(read_metadata(path).get("ranges", "{}"))
