"""One small runner a back end, and the choice among them. A runtime is imported only when it is used."""

import ctypes
import re
import sys
from importlib.util import find_spec
from pathlib import Path

from cpadnet.errors import ModelError, SettingError
from cpadnet.models import read_spec
from cpadnet.runtime.cpu import CpuRunner
from cpadnet.runtime.graph import shipped_graph
from cpadnet.runtime.protocol import Runner

__all__ = ["Runner", "open_runner", "require_train_extra"]

_LIBRARIES = ("openvino", "onnxruntime")


def open_runner(path: Path, device: str, precision: str, threads: int | None) -> Runner:
    """The fastest runner for this model file that `device` allows."""
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?|openvino|onnxruntime", device):
        raise SettingError(f"device must be auto, cpu, cuda, cuda:N, openvino or onnxruntime, not {device!r}")
    if precision not in ("auto", "fp32"):
        raise SettingError(f"precision must be auto or fp32, not {precision!r}")
    if path.suffix.lower() == ".onnx":
        if device.startswith("cuda"):
            raise ModelError(f"{path}: an ONNX model runs on the CPU; for CUDA give its checkpoint")
        return CpuRunner(path, None, _library(device), precision, threads)
    if device == "auto":
        device = "cuda" if _has_cuda() else "cpu"
    if not device.startswith("cuda"):
        if path.suffix == ".safetensors" and (graph := shipped_graph(read_spec(path))):
            return CpuRunner(path, graph, _library(device), precision, threads)
        if device != "cpu":
            raise ModelError(f"{path}: {device} needs it as an ONNX model; make one with `cpadnet export`")
    require_train_extra(f"{path}: this model" if device == "cpu" else "CUDA", "torch")
    from cpadnet.runtime.pytorch import TorchRunner

    return TorchRunner(path, device, precision, threads)


def require_train_extra(purpose: str, *modules: str) -> None:
    if missing := [module for module in modules if not find_spec(module)]:
        raise ModelError(f"{purpose} needs {' and '.join(missing)}: install cpadnet with its train extra")


def _library(device: str) -> str:
    wanted = (device,) if device in _LIBRARIES else _LIBRARIES
    if installed := next(filter(find_spec, wanted), None):
        return installed
    raise ModelError(f"{wanted[-1]} is not installed: pip install {wanted[-1]}")


def _has_cuda() -> bool:
    """PyTorch takes seconds to import, so ask it only if it was built for CUDA and the driver is there."""
    package = find_spec("torch")
    if not (package and package.origin and any(Path(package.origin).parent.glob("lib/*torch_cuda*"))):
        return False
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()
