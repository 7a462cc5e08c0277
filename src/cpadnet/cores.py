"""The processor's cores: how many this process may use, and what they are slow at."""

import os
from pathlib import Path

_CPUINFO = Path("/proc/cpuinfo")


def usable_cores() -> int:
    return os.process_cpu_count() or 1


def bf16_is_slow() -> bool:
    """Xeons from Sapphire Rapids on leave fast bf16 to AMX, which virtual machines often hide.

    Without it they still offer bf16, at half the rate of fp32. Only Linux lists the flags.
    """
    if not _CPUINFO.exists():
        return False
    with _CPUINFO.open() as file:
        words = set(file.read(8192).split())  # the first core's
    return {"GenuineIntel", "avx512_fp16"} <= words and "amx_bf16" not in words
