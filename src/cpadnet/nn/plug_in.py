"""Camera conditioning for someone else's network: each of its layer norms becomes an adaptive one."""

import re
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.module_tracker import ModuleTracker

from cpadnet.camera import Camera
from cpadnet.errors import ModelError, SettingError
from cpadnet.models.paper import DROPOUT
from cpadnet.nn.modulation import CameraEmbedding, Modulation, modulate
from cpadnet.vector import Encoder

Cameras = Camera | Sequence[Camera] | Tensor

_ANY_CAMERA = Encoder(steerable=True)
_NORM_NAME = re.compile(r"(layer|rms|chan(nel)?|biasfree)_?norm", re.IGNORECASE)
_LAYERS = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d)
_TRANSFORMERS = (
    nn.TransformerEncoder,
    nn.TransformerDecoder,
    nn.TransformerEncoderLayer,
    nn.TransformerDecoderLayer,
)


@dataclass(frozen=True)
class Site:
    """A norm, by its name in the model, and how its output is laid out."""

    name: str
    channels: int
    channels_first: bool
    sequence_first: bool


class _Call(threading.local):
    """What each norm is to apply in this thread's current call. The model's own code cannot pass it on."""

    def __init__(self) -> None:
        self.affines: dict[nn.Module, tuple[Site, tuple[Tensor, Tensor]]] = {}


_CALL = _Call()


def condition(
    model: nn.Module,
    encoder: Encoder = _ANY_CAMERA,
    *,
    dropout: float = DROPOUT,
    norms: tuple[type[nn.Module], ...] = (),
) -> Conditioned:
    """Wrap `model`, so that camera settings scale and shift the output of each of its layer norms.

    The output is unchanged until the wrapper is trained. The default `encoder` takes any camera, and
    settings that are unknown. `norms` names further classes to treat as layer norms.
    """
    if any(isinstance(module, Conditioned) for module in model.modules()):
        raise ModelError(f"this {type(model).__name__} is already conditioned")
    sites = list(_find_sites(model, "", norms, sequence_first=False, seen=set()))
    if not sites:
        raise ModelError(f"{type(model).__name__} has no layer norm of known width; name its class in norms=")
    return Conditioned(model, sites, encoder, dropout)


class Conditioned(nn.Module):
    """Called as `model` is, with the cameras as the last argument or as `camera=`.

    They are one `Camera` for the batch, one a picture, or rows from `encoder.encode`. `model` keeps its
    weights and their names, and called directly it is still the unconditioned network.
    """

    def __init__(self, model: nn.Module, sites: list[Site], encoder: Encoder, dropout: float) -> None:
        super().__init__()
        self.sites, self.encoder = sites, encoder
        self.embedding = CameraEmbedding(encoder)
        self.modulations = nn.ModuleList(Modulation(site.channels, 1, dropout) for site in sites)
        self.to(_like(model)).train(model.training)
        self.model = model
        for site in sites:
            norm = model.get_submodule(site.name)
            if _adapt not in norm._forward_hooks.values():
                norm.register_forward_hook(_adapt)

    def forward(self, *arguments: Any, camera: Cameras | None = None, **keywords: Any) -> Any:
        if camera is None and arguments and _are_cameras(arguments[-1]):
            arguments, camera = arguments[:-1], arguments[-1]
        vector = self.embedding(self._encode(Camera() if camera is None else camera))
        _CALL.affines = {
            self.model.get_submodule(site.name): (site, modulation(vector)[0])
            for site, modulation in zip(self.sites, self.modulations, strict=True)
        }
        try:
            return self.model(*arguments, **keywords)
        finally:
            _CALL.affines = {}

    def _encode(self, camera: Any) -> Tensor:
        if _are_cameras(camera):
            cameras = [camera] if isinstance(camera, Camera) else camera
            camera = np.stack([self.encoder.encode(each) for each in cameras])
        if not isinstance(camera, Tensor | np.ndarray) or camera.shape[-1:] != (self.encoder.size,):
            raise SettingError(
                f"camera must be a Camera, a list of them, or rows of {self.encoder.size} values"
            )
        return torch.as_tensor(camera).reshape(-1, self.encoder.size).to(_like(self.modulations))


def _are_cameras(value: Any) -> bool:
    values = value if isinstance(value, list | tuple) and value else [value]
    return all(isinstance(each, Camera) for each in values)


def _adapt(norm: nn.Module, _: Any, output: Tensor) -> Tensor:
    """The hook on every norm."""
    if norm not in _CALL.affines:
        if ModuleTracker().is_bw:
            raise ModelError("gradient checkpointing must wrap the whole conditioned model, not its parts")
        return output
    site, (shift, scale) = _CALL.affines[norm]
    batch_axis = int(site.sequence_first)
    axes = range(batch_axis + 1, output.ndim)
    fitting = [axis for axis in axes if output.shape[axis] == site.channels]
    batch, cameras = output.shape[batch_axis], len(shift)
    if not fitting or batch % cameras:
        shape = list(output.shape)
        raise SettingError(f"{site.name} gives {shape}: not {cameras} pictures of {site.channels} channels")
    layout = [1] * output.ndim
    layout[batch_axis], layout[fitting[0 if site.channels_first else -1]] = -1, site.channels
    # Windowed attention folds each picture's windows into the batch, picture after picture.
    repeats = batch // cameras if cameras > 1 else 1
    shift, scale = (
        each.repeat_interleave(repeats, 0).view(layout).to(output.dtype) for each in (shift, scale)
    )
    return modulate(output, (shift, scale))


def _find_sites(
    module: nn.Module, name: str, norms: tuple[type, ...], *, sequence_first: bool, seen: set[nn.Module]
) -> Iterator[Site]:
    """The outermost norms, since a hand-written one often reshapes for another inside it."""
    if module in seen:
        return
    seen.add(module)
    if _is_norm(module, norms) and (channels := _width(module)):
        yield Site(name, channels, _takes_channels_first(module, channels), sequence_first)
        return
    if isinstance(module, _TRANSFORMERS):
        attentions = [each for each in module.modules() if isinstance(each, nn.MultiheadAttention)]
        sequence_first = any(not each.batch_first for each in attentions)
    for child_name, child in module.named_children():
        path = f"{name}.{child_name}" if name else child_name
        yield from _find_sites(child, path, norms, sequence_first=sequence_first, seen=seen)


def _is_norm(module: nn.Module, norms: tuple[type, ...]) -> bool:
    if isinstance(module, (nn.LayerNorm, nn.RMSNorm, *norms)):
        return True
    if isinstance(module, nn.GroupNorm):
        return module.num_groups == 1
    named = _NORM_NAME.search(type(module).__name__)
    return bool(named) and not any(isinstance(each, _LAYERS) for each in module.modules())


def _width(norm: nn.Module) -> int:
    """Its channels, from what it says of itself or else from its weights; 0 if neither tells."""
    for attribute in ("normalized_shape", "num_channels"):
        if size := getattr(norm, attribute, None):
            return size if isinstance(size, int) else size[0]
    return max((each.numel() for each in norm.parameters() if each.numel() > 1), default=0)


@torch.no_grad()
def _takes_channels_first(norm: nn.Module, channels: int) -> bool:
    """Ask the norm itself, since a picture may be as wide as it has channels."""
    if len(np.atleast_1d(getattr(norm, "normalized_shape", 0))) > 1:
        return True
    side = 3 if channels == 2 else 2
    for shape in ((1, channels, side, side), (1, channels, side)):
        try:
            if norm(_like(norm).new_zeros(shape)).shape == shape:
                return True
        except AssertionError, IndexError, RuntimeError, TypeError, ValueError:
            continue
    return False


def _like(module: nn.Module) -> Tensor:
    """A tensor of the module's type, on its device."""
    return next((each for each in module.parameters() if each.is_floating_point()), torch.empty(0))
