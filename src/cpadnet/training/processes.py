"""This process's place among those that `torchrun` started, and its device."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import distributed

from cpadnet.errors import SettingError


@dataclass(frozen=True)
class Process:
    device: torch.device
    rank: int = 0
    world: int = 1

    def largest(self, *values: float) -> list[float]:
        """Each value's maximum over the processes, so that all decide alike."""
        if self.world == 1:
            return list(values)
        shared = torch.tensor(values, dtype=torch.float64, device=self.device)
        distributed.all_reduce(shared, distributed.ReduceOp.MAX)
        return shared.tolist()


@contextmanager
def join(device_name: str) -> Iterator[Process]:
    if device_name == "auto":
        device_name = "cuda" if torch.cuda.is_available() else "cpu"
    if device_name == "cuda":
        device_name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
    usable = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if device_name not in usable:
        raise SettingError(f"cannot train on {device_name}; this machine has {', '.join(usable)}")
    device = torch.device(device_name)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Process(device)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Process(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
