"""Running models over a set of pairs."""

import json
from collections.abc import Callable, Iterator, Mapping
from importlib.util import find_spec
from itertools import product

import numpy as np
from numpy.typing import NDArray

from cpadnet.camera import Camera
from cpadnet.datasets import PairSet
from cpadnet.denoiser import Denoiser
from cpadnet.errors import DataError
from cpadnet.evaluation import metrics
from cpadnet.evaluation.checks import check_settings, check_unseen
from cpadnet.evaluation.results import Method, Result, Sample
from cpadnet.models.spec import read_metadata

_PLAIN = Method()


def evaluate(
    pairs: PairSet,
    models: Mapping[str, Denoiser],
    method: Method = _PLAIN,
    advance: Callable[[], object] = lambda: None,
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
    for index, pair in enumerate(pairs.pairs):
        for noisy, clean in _pieces(*pairs.read(index), method.patch):
            noisy_psnr = metrics.psnr(noisy, clean)
            for result, denoiser in zip(results, models.values(), strict=True):
                scores = metrics.score(denoise(denoiser, noisy, pair.camera, method), clean)
                result.samples.append(Sample(index, pair.camera, noisy_psnr, scores))
        advance()
    return results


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
