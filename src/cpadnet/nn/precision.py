"""Which short floats a processor computes in."""

import torch

from cpadnet.cores import bf16_is_slow


def cpu_has_bf16() -> bool:
    """Natively, and faster than fp32."""
    return torch.cpu._is_avx512_bf16_supported() and not bf16_is_slow()
