"""Which short floats a processor computes in."""

import torch


def cpu_has_bf16() -> bool:
    """Natively: emulated, it is slower than fp32."""
    return torch.cpu._is_avx512_bf16_supported()
