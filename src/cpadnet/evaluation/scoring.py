"""Running models over a set of pairs."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from itertools import product

import numpy as np
from numpy.typing import NDArray

from cpadnet.camera import Camera
from cpadnet.cores import usable_cores
from cpadnet.datasets import PairSet
from cpadnet.denoiser import Denoiser
from cpadnet.errors import DataError
from cpadnet.evaluation import metrics
from cpadnet.evaluation.checks import check_settings, check_unseen
from cpadnet.evaluation.results import Method, Result, Sample
from cpadnet.models.spec import read_metadata

_PLAIN = Method()
_PIXELS_AT_ONCE = 2**20


def evaluate(
    pairs: PairSet,
    models: Mapping[str, Denoiser],
    method: Method = _PLAIN,
    advance: Callable[[], object] = lambda: None,
    threads: int | None = None,
) -> list[Result]:
    """A result for each model, under its label. Each pair is read once, and `advance` called after it."""
    least = max(method.patch or 0, metrics.WINDOW)
    for index, pair in enumerate(pairs.pairs):
        if min(pairs.shape(index)) < least:
            raise DataError(f"{pair.noisy.path}: too small to score; it must be at least {least} px each way")
    shots = [(pair.noisy, pair.camera) for pair in pairs.pairs]
    results = []
    for label, denoiser in models.items():
        warnings = check_unseen(label, denoiser.spec, pairs.name) + check_settings(
            denoiser.spec, shots, method
        )
        results.append(Result(pairs.name, label, method, denoiser.tile == 0, *_cost(denoiser), warnings, []))
    # A large picture keeps the cores busy with its own tiles; small ones must run side by side.
    largest = max(math.prod(pairs.shape(index)) for index in range(len(pairs)))
    workers = max(1, min(threads or usable_cores(), _PIXELS_AT_ONCE // largest))
    with ThreadPoolExecutor(workers) as pool:
        for scored in pool.map(partial(_score_pair, pairs, models.values(), method), range(len(pairs))):
            for result, samples in zip(results, scored, strict=True):
                result.samples.extend(samples)
            advance()
    return results


def _score_pair(
    pairs: PairSet, denoisers: Iterable[Denoiser], method: Method, index: int
) -> list[list[Sample]]:
    """For each denoiser, a sample for each piece."""
    camera, pieces = pairs.pairs[index].camera, _pieces(*pairs.read(index), method.patch)
    known = [(noisy, clean, metrics.psnr(noisy, clean)) for noisy, clean in pieces]
    return [
        [
            Sample(index, camera, noisy_psnr, metrics.score(denoise(denoiser, noisy, camera, method), clean))
            for noisy, clean, noisy_psnr in known
        ]
        for denoiser in denoisers
    ]


def denoise(denoiser: Denoiser, noisy: NDArray, camera: Camera, method: Method) -> NDArray:
    if not method.truncate:
        return denoiser(noisy, method.shot(camera))
    peak = np.iinfo(noisy.dtype).max
    return (denoiser(noisy / np.float32(peak), method.shot(camera)).clip(0, 1) * peak).astype(noisy.dtype)


def _pieces(noisy: NDArray, clean: NDArray, patch: int | None) -> Iterator[tuple[NDArray, NDArray]]:
    height, width, _ = noisy.shape
    rows, columns = patch or height, patch or width
    for top, left in product(range(0, height - rows + 1, rows), range(0, width - columns + 1, columns)):
        piece = np.s_[top : top + rows, left : left + columns]
        yield noisy[piece], clean[piece]


def _cost(denoiser: Denoiser) -> tuple[int | None, int | None]:
    """Parameters and MACs. A shipped model's file holds them, since counting needs PyTorch."""
    if denoiser.path.suffix == ".safetensors" and (stored := read_metadata(denoiser.path).get("cost")):
        counted = json.loads(stored)
    elif find_spec("torch"):
        from cpadnet.nn import count_cost

        counted = count_cost(denoiser.spec)._asdict()
    else:
        return None, None
    return counted["parameters"], counted["macs"]
