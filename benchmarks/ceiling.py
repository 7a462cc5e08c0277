"""This CPU's arithmetic ceiling, and how near the default model comes: `ceiling.py REPORT PHOTO`, for run.py.

The ceiling is the best rate of a chain of wide convolutions that fits in the cache, on every core.
"""

import json
import os
import sys
import timeit
from collections import Counter
from pathlib import Path

import numpy as np
import torch

from cpadnet import Denoiser
from cpadnet.cores import bf16_is_slow
from cpadnet.nn import load_network
from cpadnet.nn.ranges import input_ranges
from cpadnet.photo import read_photo
from cpadnet.runtime.integers import quantise
from cpadnet.runtime.openvino import openvino

SIDE, CHANNELS, LAYERS = 48, 128, 24


def best(function, repeats):
    return min(timeit.repeat(function, number=1, repeat=repeats))


def rate(kind):
    """Multiply-adds a second."""
    op, cores = openvino.opset13, os.cpu_count()
    image = features = op.parameter([1, CHANNELS, SIDE, SIDE], np.float32)
    weights = np.random.default_rng(0).normal(0, 0.04, (CHANNELS, CHANNELS, 3, 3)).astype(np.float32)
    for _ in range(LAYERS):
        weight = op.constant(weights, name="weight")
        features = op.relu(op.convolution(features, weight, [1, 1], [1, 1], [1, 1], [1, 1]))
    graph = openvino.Model([features], [image])
    quantise(op, graph, {"weight": [0, 1]} if kind == "int8" else {})
    config = {"NUM_STREAMS": cores, "INFERENCE_PRECISION_HINT": "bf16" if kind == "bf16" else "f32"}
    queue = openvino.AsyncInferQueue(openvino.Core().compile_model(graph, "CPU", config), cores)
    values = np.ones((1, CHANNELS, SIDE, SIDE), np.float32)

    def work():
        for _ in range(2 * cores):
            queue.start_async([values])
        queue.wait_all()

    return 2 * cores * LAYERS * SIDE**2 * weights.size / best(work, 12)


def needs(floats):
    """The default model's multiply-adds a pixel, by their kind of arithmetic."""
    network, macs, side = load_network("fast"), Counter(), 64
    integers = input_ranges(network)
    for name, layer in network.named_modules():
        if isinstance(layer, torch.nn.Conv2d | torch.nn.ConvTranspose2d):

            def count(layer, inputs, output, kind="int8" if f"{name}.weight" in integers else floats):
                places = (inputs[0] if layer.transposed else output)[0, 0].numel()
                macs[kind] += places * layer.weight.numel() / side**2

            layer.register_forward_hook(count)
    network(torch.zeros(1, 3, side, side), torch.zeros(1, network.spec.encoder.size))
    return macs


def main(report, photo):
    has_bf16 = "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    denoiser, pixels = Denoiser(device="cpu"), read_photo(Path(photo)).pixels
    computed = sum(pixels[tile.window].size for tile in denoiser.prepare(pixels).tiles)
    found = {
        "speed": pixels.size / 3e6 / best(lambda: denoiser(pixels), 3),
        "small": best(lambda: denoiser(pixels[:256, :256]), 20),
        "overlap": computed / pixels.size - 1,
        "rates": {kind: rate(kind) for kind in ("fp32", "bf16", "int8") if has_bf16 or kind != "bf16"},
        "needs": needs("bf16" if has_bf16 and not bf16_is_slow() else "fp32"),
    }
    Path(report).write_text(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
