"""Time both shipped models on a GPU, uint8 array to uint8 array, beside the paper's network in plain PyTorch.

    python benchmarks/gpu.py

Each result is also scored against the same model in fp32. Needs PyTorch, and no photo library.
"""

import argparse
import statistics
import sys
import time
import traceback

import numpy as np
import torch

from cpadnet import Camera, Denoiser
from cpadnet.nn import load_network

SHOT = Camera(iso=3200, exposure_s=1 / 60, f_number=2.8)
LEAST_AGREEMENT_DB = 55


def picture(height, width):
    """Patches of colour under noise."""
    random = np.random.default_rng(0)
    patches = random.integers(0, 216, (height // 40 + 1, width // 40 + 1, 3), np.uint8)
    clean = patches.repeat(40, 0).repeat(40, 1)[:height, :width]
    return clean + random.integers(0, 40, clean.shape, np.uint8)


def timed(call, repeats):
    """The result, the first call's milliseconds, and the median of the calls after it."""
    times = []
    for _ in range(1 + repeats):
        result = None
        start = time.perf_counter()
        result = call()
        times.append(1000 * (time.perf_counter() - start))
    return result, times[0], statistics.median(times[1:])


def psnr(first, second):
    difference = torch.from_numpy(first).float() - torch.from_numpy(second)
    return 10 * (255**2 / difference.square().mean()).log10().item()


def ours(model, pixels, device):
    start = time.perf_counter()
    denoiser = Denoiser(model, device)
    opening = time.perf_counter() - start
    result, first, median = timed(lambda: denoiser(pixels, SHOT), 9)
    memory = torch.cuda.max_memory_allocated() / 1e9
    small = timed(lambda: denoiser(pixels[:256, :256], SHOT), 9)[2]
    print(f"{model}: {median:.1f} ms in {memory:.1f} GB; 256 px {small:.1f} ms", end="; ")
    print(f"opening {opening:.1f} s, first photo {first:.0f} ms", flush=True)
    agreement = psnr(result, Denoiser(model, device, "fp32")(pixels, SHOT))
    print(f"{model}: {agreement:.1f} dB against fp32")
    if not agreement >= LEAST_AGREEMENT_DB:
        raise ValueError(f"{model} strays from fp32")
    return median


@torch.inference_mode()
def plain(model, pixels, device):
    """The network as it is written, at PyTorch's defaults, on the whole picture."""
    network = load_network(model).to(device)
    condition = torch.from_numpy(network.spec.encoder.encode(SHOT))[None].to(device)

    def call():
        image = torch.from_numpy(pixels).to(device).permute(2, 0, 1)[None].contiguous() / 255
        return (network(image, condition)[0] * 255).round().clamp(0, 255).byte().permute(1, 2, 0).cpu()

    median = timed(call, 2)[2]
    print(
        f"{model} in plain fp32 PyTorch: {median:.0f} ms in {torch.cuda.max_memory_allocated() / 1e9:.1f} GB"
    )
    return median


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", type=int, nargs=2, default=(4000, 6000), metavar=("HEIGHT", "WIDTH"))
    pixels = picture(*parser.parse_args().size)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, {pixels.size / 3e6:.1f} MP")
    times = []
    for measure, model in ((ours, "fast"), (ours, "cpadnet"), (plain, "cpadnet")):
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        try:
            times.append(measure(model, pixels, "cuda"))
        except Exception:
            traceback.print_exc()
    if len(times) < 3:
        sys.exit(1)
    print(f"Against plain PyTorch: cpadnet {times[2] / times[1]:.1f}x, fast {times[2] / times[0]:.0f}x")


if __name__ == "__main__":
    main()
