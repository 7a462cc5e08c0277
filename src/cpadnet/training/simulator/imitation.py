"""A real camera's processing, as a network that `cpadnet imitate` has learned, and the file that holds it."""

from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor

from cpadnet import files
from cpadnet.camera import Camera
from cpadnet.errors import DataError
from cpadnet.models.spec import read_metadata, read_spec
from cpadnet.nn import Network, build_network

_AT_ONCE = 8
_SETTINGS = Camera(3200, 1 / 100, 4, processed=False)  # Any would do, but stored cameras depend on these.


@dataclass(frozen=True)
class Imitation:
    """Takes a plain development by `Sensor.fixed`, and gives what the camera would have saved."""

    network: Network
    shot: float  # the sensor's shot variance in the photo that it was learned from

    def __call__(self, plain: Tensor) -> Tensor:
        assert self.network.spec.encoder
        condition = torch.from_numpy(self.network.spec.encoder.encode(_SETTINGS)).to(plain)
        parts = plain.contiguous(memory_format=torch.channels_last).split(_AT_ONCE)
        return torch.cat([self.network(part, condition.expand(len(part), -1)) for part in parts])

    @torch.no_grad()
    def at_scale(self, plain: Tensor, tones: Tensor, scale: Tensor) -> Tensor:
        """As if the camera expected `scale` times the noise: it sees fainter detail on the same `tones`."""
        return torch.lerp(tones, self(torch.lerp(tones, plain, 1 / scale)).contiguous(), scale)

    def save(self, path: Path) -> None:
        weights = self.network.state_dict()
        tensors = {name: each.to("cpu", torch.float16).contiguous() for name, each in weights.items()}
        files.write_bytes(path, save(tensors, self.network.spec.to_metadata() | {"shot": repr(self.shot)}))

    @classmethod
    def load(cls, path: Path, device: torch.device) -> Imitation:
        shot = read_metadata(path).get("shot")
        if not shot:
            raise DataError(f"{path}: a model, not a camera from `cpadnet imitate`")
        network = build_network(read_spec(path))
        network.load_state_dict(load_file(path))
        return cls(network.to(device, memory_format=torch.channels_last).eval(), float(shot))  # type: ignore[call-overload]
