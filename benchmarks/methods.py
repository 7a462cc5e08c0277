"""The denoisers that run.py compares, each as `denoise(pixels, shot, level)` on 8-bit RGB.

run.py starts this as `methods.py REPORT TASK ARGUMENT...`, and reads JSON from the file REPORT.
"""

import ctypes
import json
import platform
import sys
import time
from pathlib import Path

import numpy as np

from cpadnet import Denoiser
from cpadnet.photo import read_info, read_photo

EVERY = 10  # CBM3D takes seconds a crop, so all are scored on every tenth pair.
FACTORS = (0.5, 0.7, 1, 1.4, 2, 2.8)
TIMED_SIDE = {"pytorch": 512, "cbm3d": 256}  # On the whole photo they would take 70 GB, or 20 minutes.


def ours(*arguments):
    denoiser = Denoiser(*arguments)
    return lambda pixels, shot, level: denoiser(pixels, shot)


def pytorch():
    import torch

    from cpadnet.nn import load_network

    if platform.libc_ver()[0] == "glibc":  # Keep freed memory, or page faults take half of its time.
        for trim_or_mmap_threshold in (-1, -3):
            ctypes.CDLL(None).mallopt(trim_or_mmap_threshold, 2**30)
    network = load_network("cpadnet").requires_grad_(False)

    def denoise(pixels, shot, level):
        image = torch.tensor(pixels).permute(2, 0, 1)[None].contiguous() / 255
        result = network(image, torch.tensor(network.spec.encoder.encode(shot))[None])
        return (result[0].permute(1, 2, 0).clamp(0, 1) * 255).round().byte().numpy()

    return denoise


def nlm():
    import cv2

    def denoise(pixels, shot, level):
        bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
        return cv2.fastNlMeansDenoisingColored(bgr, None, level, level, 7, 21)[..., ::-1]

    return denoise


def cbm3d():
    sys.path.append(str(Path(__file__).parents[1] / "build" / "peers"))
    from bm3d import bm3d_rgb

    return lambda pixels, shot, level: np.rint(bm3d_rgb(pixels / 255, level / 255).clip(0, 1) * 255).astype(
        np.uint8
    )


METHODS = {
    "fast": lambda: ours("fast", "cpu"),
    "fast-fp32": lambda: ours("fast", "cpu", "fp32"),
    "fast-ort": lambda: ours("fast", "onnxruntime"),
    "cpadnet": lambda: ours("cpadnet", "cpu"),
    "pytorch": pytorch,
    "nlm": nlm,
    "cbm3d": cbm3d,
}


def size(name, photo):
    info = read_info(Path(photo))
    return {"megapixels": info.width * info.height / 1e6}


def timed(name, photo):
    denoise, decoded, side = METHODS[name](), read_photo(Path(photo)), TIMED_SIDE.get(name)
    pixels, shot = np.ascontiguousarray(decoded.pixels[:side, :side]), decoded.info.camera
    del decoded
    denoise(pixels[:512, :512], shot, 6)
    start = time.perf_counter()
    denoise(pixels, shot, 6)
    return {"seconds": time.perf_counter() - start, "megapixels": pixels.size / 3e6}


def score(name, folder):
    """A peer is told each picture's true noise level, times whichever factor suits it best on this data."""
    from cpadnet.datasets import open_pairs
    from cpadnet.evaluation.metrics import psnr

    denoise, pairs = METHODS[name](), open_pairs(Path(folder))
    chosen = [(*pairs.read(index), pairs.pairs[index].camera) for index in range(0, len(pairs), EVERY)]

    def mean(factor, cases, side=None):
        scores = []
        for noisy, clean, shot in cases:
            level = factor * float(np.std(noisy.astype(float) - clean))
            scores.append(psnr(denoise(noisy[:side, :side], shot, level), clean[:side, :side]))
        return float(np.mean(scores))

    best = max(FACTORS, key=lambda factor: mean(factor, chosen[::3], 96)) if name in ("nlm", "cbm3d") else 1
    return {"psnr": mean(best, chosen), "factor": best}


def repeat(sample, photo):
    """A 24 MP photo, for those who give none."""
    import pyvips

    pyvips.Image.new_from_file(sample).embed(0, 0, 6000, 4000, extend="mirror").jpegsave(photo, Q=95)
    return {}


if __name__ == "__main__":
    report, task, *arguments = sys.argv[1:]
    tasks = {"size": size, "time": timed, "score": score, "repeat": repeat}
    Path(report).write_text(json.dumps(tasks[task](*arguments)))
