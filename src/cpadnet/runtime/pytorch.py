"""The PyTorch runner, for CUDA and for any checkpoint file.

Pixels cross the bus in the photo's own type and are converted on the device. Callers copy to and from
pinned memory on their own threads, while the runner's one thread keeps the device's queue full.
"""

import logging
import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cpadnet.errors import ModelError
from cpadnet.nn import Network, load_network
from cpadnet.nn.fused import RECENT_VECTORS, fuse
from cpadnet.nn.precision import cpu_has_bf16
from cpadnet.nn.unet import UNet
from cpadnet.runtime.protocol import Condition, Pixels, Region
from cpadnet.runtime.survey import samples

_CPU_TILE = 512
_CUDA_TILE = 3200  # smaller tiles wait on Python, and larger ones leave no copying to overlap
_CUDA_BYTES = 16 * 2**30  # also keeps every tensor within 32-bit indexing
_CUDA_WORKERS = 6
_WORKING_BYTES = {"fast": 10, "naf": 50, "restormer": 180}
"""Peak fp32 memory, for each pixel and each channel of the finest level."""
_WHITE = {torch.uint8: 255, torch.uint16: 65535}
_TF32_FLAG = threading.Lock()


class TorchRunner:
    """See `Runner`."""

    def __init__(self, path: Path, device: str, precision: str, threads: int | None) -> None:
        self._device = _usable(device)
        self._cuda = self._device.type == "cuda"
        self._half = _half_type(self._device) if precision == "auto" else None
        self._network = self._quick = load_network(path).requires_grad_(False)
        self.spec = self._network.spec
        self._vector = lru_cache(RECENT_VECTORS)(partial(_embed, self._network, self._device))
        self.tile = _CPU_TILE
        self.workers = min(threads or _CUDA_WORKERS, _CUDA_WORKERS) if self._cuda else 1
        # One thread bounds memory and cores, and keeps cuDNN's plans, which are cached by thread.
        self._thread = ThreadPoolExecutor(1, "cpadnet-torch")
        self._on_device(self._set_up, threads)
        if self._cuda and self._half:
            try:
                self._quick = fuse(self._network)
                self._try_out()
            except Exception as error:  # no Triton, no C compiler, or a GPU that it does not support
                logging.getLogger(__name__).info("running without fused kernels: %r", error)
                self._quick = self._network

    def warm(self) -> None:
        """Nothing is left to load."""

    def _try_out(self) -> None:
        side = 4 * self.spec.multiple
        pixels = np.zeros((side, side, 3), np.uint8)
        condition = np.zeros(self.spec.encoder.size, np.float32) if self.spec.encoder else None
        self.run(pixels, condition, None, (slice(None), slice(None)), pixels)

    def survey(self, pixels: Pixels, condition: Condition) -> Tensor | None:
        if not isinstance(self._network, UNet):
            return None
        mosaics = [self._stage(each) for each in samples(pixels, self.spec.multiple)]

        def measure(half: bool) -> Tensor:
            each = [self._forward(self._image(mosaic), condition, None, half)[1] for mosaic in mosaics]
            return torch.cat(each).mean(0, keepdim=True)

        statistics = self._on_device(measure, True)
        return statistics if statistics.isfinite().all() else self._on_device(measure, False)

    def run(self, window: Pixels, condition: Condition, survey: Any, core: Region, out: Pixels) -> None:
        source, result = self._stage(window), self._buffer(out)
        for half in (True, False):  # a tile that overflows in half precision is done again in full
            total, done = self._on_device(self._queue, source, condition, survey, core, result, half)
            if done:
                out[:, ::256] = 0  # new memory is slow to map, so touch its pages while the GPU works
                done.synchronize()
            if math.isfinite(total):
                np.copyto(out, result.numpy())
                return
        raise ModelError("the model's result is not finite: its weights may be damaged")

    def _set_up(self, threads: int | None) -> None:
        if threads:
            torch.set_num_threads(threads)
        self._network.to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if self._cuda:
            torch.cuda.set_device(self._device)
            pixel_bytes = _WORKING_BYTES[self.spec.architecture] * self.spec.widths[0]
            side = math.isqrt(min(torch.cuda.mem_get_info()[0] // 2, _CUDA_BYTES) // pixel_bytes)
            self.tile = min(_CUDA_TILE, max(256, side - side % 128))

    def _on_device[T](self, function: Callable[..., T], *arguments: Any) -> T:
        try:
            return self._thread.submit(function, *arguments).result()
        except torch.OutOfMemoryError as error:
            raise ModelError(f"{self._device} is out of memory: use smaller tiles, or the CPU") from error

    def _buffer(self, like: Pixels) -> Tensor:
        return torch.empty(like.shape, dtype=getattr(torch, like.dtype.name), pin_memory=self._cuda)

    def _stage(self, pixels: Pixels) -> Tensor:
        staged = self._buffer(pixels)
        np.copyto(staged.numpy(), pixels)
        return staged

    def _image(self, staged: Tensor) -> Tensor:
        """(H, W, 3) on the host to (1, 3, H, W) in 0..1 on the device, channels last."""
        pixels = staged.to(self._device, non_blocking=True)
        pixels = (pixels if pixels.dtype == torch.uint8 else pixels.float()) / _WHITE.get(pixels.dtype, 1)
        return pixels[None].permute(0, 3, 1, 2)

    def _queue(
        self, source: Tensor, condition: Condition, survey: Any, core: Region, result: Tensor, half: bool
    ) -> tuple[Tensor, torch.cuda.Event | None]:
        """Start one tile. Once the event has passed, `result` and the residual's sum are on the host."""
        image = self._image(source)
        residual, _ = self._forward(image, condition, survey, half)
        clean = (image + residual)[0].permute(1, 2, 0)[core]
        total = residual.sum(dtype=torch.float32).to("cpu", non_blocking=True)
        if white := _WHITE.get(result.dtype):
            clean = (clean * white).round_().clamp_(0, white)
        result.copy_(clean.to(result.dtype), non_blocking=True)
        return total, torch.cuda.current_stream().record_event() if self._cuda else None

    def _forward(
        self, image: Tensor, condition: Condition, survey: Tensor | None, half: bool
    ) -> tuple[Tensor, Any]:
        """The residual, and the image's own statistics if the network pools."""
        network = self._quick if half else self._network
        vector = None if condition is None else self._vector(*condition.tolist())
        with self._precision(half):
            if isinstance(network, UNet):
                return network.pooled(image, vector, survey)
            return network.residual(image, vector), None

    @contextmanager
    def _precision(self, half: bool) -> Iterator[None]:
        if half and self._half:
            with torch.autocast(self._device.type, self._half):
                yield
        elif self._cuda:  # by default cuDNN rounds fp32 to 10 bits
            with _TF32_FLAG, torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
                yield
        else:
            yield


def _embed(network: Network, device: torch.device, *condition: float) -> Tensor | None:
    return network.embedding(torch.tensor([condition], device=device)) if network.embedding else None


def _usable(name: str) -> torch.device:
    device = torch.device(name)
    if device.type != "cuda":
        return device
    if (device.index or 0) >= torch.cuda.device_count() or not torch.cuda.is_available():
        raise ModelError(f"{name}: PyTorch {torch.__version__} finds no such GPU")
    return torch.device("cuda", device.index or 0)


def _half_type(device: torch.device) -> torch.dtype | None:
    """The short float that the device computes in natively, if it has one."""
    if device.type == "cuda":
        return torch.float16 if torch.cuda.get_device_capability(device) >= (7, 0) else None
    return torch.bfloat16 if cpu_has_bf16() else None
