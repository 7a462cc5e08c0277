"""What speed costs: tiles against the whole picture, and short arithmetic against fp32.

python benchmarks/fidelity.py [MODEL] [--pairs FOLDER]
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

from cpadnet import Camera, Denoiser
from cpadnet.datasets import open_pairs
from cpadnet.evaluation.metrics import psnr
from cpadnet.runtime.tiling import margin_for


def seams(model):
    tiled, whole, random = Denoiser(model, "cpu"), Denoiser(model, "cpu", tile=0), np.random.default_rng(0)
    side = 1728 if tiled.spec.architecture == "fast" else 896
    scene = np.asarray(Image.fromarray(data.astronaut()).resize((side, side)))
    print("| Added noise, in levels of 255 | Margin, px | Tiled against whole, dB |\n|--:|--:|--:|")
    for noise, iso in ((3, 800), (10, 6400), (25, 25600), (50, 102400), (200, 102400)):
        pixels = np.rint((scene + random.normal(0, noise, scene.shape)).clip(0, 255) * 257).astype(np.uint16)
        agreement = psnr(tiled(pixels, Camera(iso=iso)), whole(pixels, Camera(iso=iso)))
        print(f"| {noise} | {margin_for(pixels, tiled.spec.architecture)} | {agreement:.0f} |")


def arithmetic(model, folder):
    denoisers = [Denoiser(model, "cpu", precision) for precision in ("auto", "fp32")]
    ramp = np.tile(np.linspace(0, 65535, 4096).astype(np.uint16)[:, None], (64, 1, 3))
    error = np.subtract(*(denoiser(ramp, Camera(iso=3200)) / 257 for denoiser in denoisers))
    print(f"\nOn a 16-bit ramp, auto differs from fp32 by {error.std():.2f} of an 8-bit level, RMS.")
    if folder:
        pairs, scores = open_pairs(folder), []
        for index in range(0, len(pairs), 5):
            noisy, clean = pairs.read(index)
            scores.append([psnr(each(noisy, pairs.pairs[index].camera), clean) for each in denoisers])
        quick, exact = np.mean(scores, axis=0)
        print(f"On every fifth pair of {pairs.name}, auto scores {quick - exact:+.3f} dB against fp32.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", nargs="?", default="fast")
    parser.add_argument("--pairs", type=Path)
    arguments = parser.parse_args()
    seams(arguments.model)
    arithmetic(arguments.model, arguments.pairs)
