"""Does a model leave alone what it should, and do its controls do what they say?

python benchmarks/behaviour.py [--model NAME] --clean FOLDER --pairs PAIRS...
"""

import argparse
import itertools
from pathlib import Path

import numpy as np

from cpadnet import Camera, Denoiser
from cpadnet.datasets import open_pairs, read_rgb
from cpadnet.evaluation.metrics import psnr

STOPS = np.arange(-3, 4)


def flat_colours(denoiser):
    colours = list(itertools.product((0, 30, 128, 220, 255), repeat=3))
    shots = [
        Camera(),
        *(Camera(iso, 1 / 60, 4, processed=p) for iso in (100, 6400, 51200) for p in (True, False)),
    ]
    flats = [np.full((96, 96, 3), colour, np.uint8) for colour in colours]
    moves = [np.abs(denoiser(flat, shot).astype(int) - flat).max() for flat in flats for shot in shots]
    print(f"Flat colours move by at most {max(moves)}; {np.mean(np.greater(moves, 1)):.1%} by more than 1")


def clean_photos(denoiser, folder):
    photos = [read_rgb(path) for path in sorted(folder.glob("*.jpg"))]
    for iso, least in ((100, 46), (6400, 42)):
        scores = [min(60, psnr(denoiser(photo, Camera(iso, 1 / 60, 4)), photo)) for photo in photos]
        print(
            f"Clean photos at ISO {iso}: median {np.median(scores):.1f} dB, worst {min(scores):.1f} dB,"
            f" {np.less(scores, least).sum()} under {least} dB"
        )


def steering(denoiser, pairs):
    samples = [(pairs.read(i)[0], pairs.pairs[i].camera) for i in range(len(pairs))]

    def removed(noisy, shot, **controls):
        return np.sqrt(np.mean((denoiser(noisy, shot, **controls) - noisy.astype(np.float32)) ** 2))

    def raised(shot, stops):
        return Camera(iso=shot.iso * 2.0**stops)

    sweeps = {
        "ISO overridden by -3 to +3 stops": lambda n, s: [
            removed(n, s, override=raised(s, k)) for k in STOPS
        ],
        "ISO 100 to 6400 typed, no settings": lambda n, s: [
            removed(n, None, override=Camera(iso=800 * 2.0**k)) for k in STOPS
        ],
        "strength 0.5 to 2": lambda n, s: [removed(n, s, strength=k) for k in (0.5, 1, 1.5, 2)],
    }
    for name, sweep in sweeps.items():
        amounts = np.array([sweep(*sample) for sample in samples])
        rising, ratio = (np.diff(amounts) > 0).all(1).mean(), np.median(amounts[:, -1] / amounts[:, 0])
        print(
            f"{pairs.name}, {name}: strictly rising on {rising:.0%}, removing {ratio:.2f}x as much (median)"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="fast")
    parser.add_argument("--clean", type=Path, required=True, help="a folder of clean JPEG photos")
    parser.add_argument("--pairs", type=Path, nargs="*", default=[], help="noisy photos with settings")
    arguments = parser.parse_args()
    model = Denoiser(arguments.model)
    flat_colours(model)
    clean_photos(model, arguments.clean)
    for path in arguments.pairs:
        steering(model, open_pairs(path))
