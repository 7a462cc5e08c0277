"""Time both shipped models on a GPU, uint8 array to uint8 array, beside the paper's network in plain PyTorch.

    python benchmarks/gpu.py

Each result is also scored against the same model in fp32. Needs PyTorch, and no photo library.
"""

import argparse
import itertools
import statistics
import sys
import tempfile
import time
import traceback
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from cpadnet import Camera, Denoiser
from cpadnet.models.paper import paper_spec
from cpadnet.nn import build_network, load_network, save_network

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


def check(name, result, exact):
    difference = torch.from_numpy(result).float() - torch.from_numpy(exact)
    agreement = 10 * (255**2 / difference.square().mean()).log10().item()
    print(f"{name}: {agreement:.1f} dB against fp32", flush=True)
    if not agreement >= LEAST_AGREEMENT_DB:
        raise ValueError(f"{name} strays from fp32")


def ours(model, pixels, device):
    start = time.perf_counter()
    denoiser = Denoiser(model, device)
    opening = time.perf_counter() - start
    isos = itertools.count(SHOT.iso - 9)  # new settings every time, and SHOT's last
    result, first, median = timed(lambda: denoiser(pixels, replace(SHOT, iso=next(isos))), 9)
    memory = torch.cuda.max_memory_allocated() / 1e9
    small = timed(lambda: denoiser(pixels[:256, :256], SHOT), 9)[2]
    print(f"{model}: {median:.1f} ms in {memory:.1f} GB; 256 px {small:.1f} ms", end="; ")
    print(f"opening {opening:.1f} s, first photo {first:.0f} ms", flush=True)
    check(model, result, Denoiser(model, device, "fp32")(pixels, SHOT))
    return median


@torch.inference_mode()
def plain(model, pixels, device):
    """The network as it is written, at PyTorch's defaults, on the whole picture."""
    network = load_network(model).to(device)
    condition = torch.from_numpy(network.spec.encoder.encode(SHOT))[None].to(device)

    def call():
        image = torch.from_numpy(pixels).to(device).permute(2, 0, 1)[None].contiguous() / 255
        return (network(image, condition)[0] * 255).round().clamp(0, 255).byte().permute(1, 2, 0).cpu()

    median = timed(call, 1)[2]
    print(
        f"{model} in plain fp32 PyTorch: {median:.0f} ms in {torch.cuda.max_memory_allocated() / 1e9:.1f} GB"
    )
    return median


def untrained(name, pixels, device):
    """One of the paper's networks for which we ship no weights. It is slow, so it runs once."""
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        save_network(build_network(paper_spec(name)), path := Path(folder, "untrained.safetensors"))
        quick, exact = Denoiser(path, device), Denoiser(path, device, "fp32")
    check(name, quick(pixels[:256, :256], SHOT), exact(pixels[:256, :256], SHOT))
    start = time.perf_counter()
    quick(pixels, SHOT)
    print(f"{name}: {time.perf_counter() - start:.1f} s in {torch.cuda.max_memory_allocated() / 1e9:.1f} GB")
    return True


def attempt(measure, model, pixels):
    """The measurement, or None if it fails, so that the others still run."""
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    try:
        return measure(model, pixels, "cuda")
    except Exception:
        traceback.print_exc()
        return None


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", type=int, nargs=2, default=(4000, 6000), metavar=("HEIGHT", "WIDTH"))
    pixels = picture(*parser.parse_args().size)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, {pixels.size / 3e6:.1f} MP")
    fast, paper = attempt(ours, "fast", pixels), attempt(ours, "cpadnet", pixels)
    baseline = attempt(plain, "cpadnet", pixels)
    if timings := fast and paper and baseline:
        print(
            f"Against plain PyTorch: cpadnet {baseline / paper:.1f}x, fast {baseline / fast:.0f}x", flush=True
        )
    sys.exit(0 if attempt(untrained, "cpa-restormer", pixels) and timings else 1)


if __name__ == "__main__":
    main()
