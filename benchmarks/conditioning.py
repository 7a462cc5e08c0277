"""Test the paper's claim: train each network with and without conditioning, on the same samples.

    python benchmarks/conditioning.py --data PAIRS --photos CLEAN --test PAIRS...

Finished runs in the output folder are kept, so training and scoring can be done on different machines.
"""

import argparse
import itertools
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from cpadnet.datasets import open_pairs
from cpadnet.models import ModelSpec
from cpadnet.training.loop import MODEL_FILE, train
from cpadnet.training.recipe import load_recipe

WIDTHS, BLOCKS, SEEDS = (16, 32, 64, 128), (1, 1, 1, 1), (0, 1, 2)
NETWORKS = {
    "restormer": ModelSpec("restormer", WIDTHS, BLOCKS, heads=(1, 2, 4, 8), refinement_blocks=1),
    "naf": ModelSpec("naf", WIDTHS, BLOCKS),
    "fast": ModelSpec("fast", (16, 32, 48, 64), BLOCKS),
}


def folder(arguments, network, seed, conditioned):
    return arguments.output / f"{network}-{'with' if conditioned else 'without'}-{seed}"


def train_one(arguments, run):
    network, seed, conditioned = run
    torch.set_num_threads(1)
    data = {"pairs": arguments.data, "photos": arguments.photos}
    recipe = load_recipe("_ablation", {"seed": seed, "data": data})
    model = replace(NETWORKS[network], encoder=recipe.model.encoder if conditioned else None)
    train(replace(recipe, model=model), folder(arguments, *run), device=arguments.device)


def report(arguments):
    from cpadnet import Denoiser
    from cpadnet.evaluation import evaluate

    print("| Network | Test set | Without | With | Gain, mean ± s.d. | Gain by seed |")
    print("|---|---|---|---|---|---|")
    for network, pairs in itertools.product(NETWORKS, map(open_pairs, arguments.test)):
        runs = [folder(arguments, network, seed, state) for seed in SEEDS for state in (False, True)]
        results = evaluate(pairs, {run.name: Denoiser(run / MODEL_FILE) for run in runs})
        scores = np.reshape([result.mean.psnr for result in results], (-1, 2))
        gains = scores[:, 1] - scores[:, 0]
        means = " | ".join(f"{mean:.2f}" for mean in scores.mean(0))
        by_seed = ", ".join(f"{gain:+.2f}" for gain in gains)
        spread = f"{gains.mean():+.2f} ± {gains.std(ddof=1):.2f}"
        print(f"| {network} | {pairs.name} | {means} | {spread} | {by_seed} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="real pairs to train on")
    parser.add_argument("--photos", help="clean photos to train on")
    parser.add_argument("--test", nargs="*", type=Path, default=[], help="pairs to score")
    parser.add_argument("--output", type=Path, default=Path("runs/conditioning"))
    parser.add_argument("--device", default="auto")
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time, one core each")
    arguments = parser.parse_args()
    runs = itertools.product(NETWORKS, SEEDS, (False, True))
    unfinished = [run for run in runs if not (folder(arguments, *run) / MODEL_FILE).exists()]
    with ProcessPoolExecutor(arguments.jobs, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(partial(train_one, arguments), unfinished))
    if arguments.test:
        report(arguments)


if __name__ == "__main__":
    main()
