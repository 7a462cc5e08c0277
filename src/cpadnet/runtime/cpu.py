"""The runner for ONNX models on a CPU, by OpenVINO or ONNX Runtime."""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from cpadnet import schema
from cpadnet.cores import usable_cores
from cpadnet.errors import CpadnetError, ModelError
from cpadnet.models.spec import FORMAT_VERSION, ModelSpec, read_spec
from cpadnet.runtime.graph import with_weights
from cpadnet.runtime.protocol import Condition, Pixels, Region
from cpadnet.runtime.samples import store, to_planes
from cpadnet.runtime.survey import samples

# A tile a core is the quickest, but each takes memory of its own, and ten times as much in the paper's
# networks. Further cores share tiles.
_FAST_TILE, _FAST_WORKERS = 640, 4
_OTHER_TILE, _OTHER_WORKERS = 512, 2


class CpuRunner:
    """Runs an exported model, or a checkpoint on the shipped `graph`. See `Runner`."""

    def __init__(
        self, path: Path, graph: Path | None, library: str, precision: str, threads: int | None
    ) -> None:
        cores = usable_cores()
        self._threads = min(threads or cores, cores)
        spec = read_spec(path) if graph else None
        self.workers = min(
            self._threads, _FAST_WORKERS if spec and spec.architecture == "fast" else _OTHER_WORKERS
        )
        self._path, self._graph, self._library, self._precision = path, graph, library, precision
        self._sessions: dict[int, Any] = {}  # By process: a session's threads do not survive a fork.
        self._opening = threading.Lock()
        self._turn = threading.Semaphore(self.workers)
        self.spec = spec or _exported_spec(self._session.metadata, path)
        self.tile = _FAST_TILE if self.spec.architecture == "fast" else _OTHER_TILE

    @property
    def _session(self) -> Any:
        with self._opening:
            if (process := os.getpid()) not in self._sessions:
                session = import_module(f"cpadnet.runtime.{self._library}").Session
                try:
                    model = with_weights(self._graph, self._path) if self._graph else self._path.read_bytes()
                    self._sessions[process] = session(model, self._precision, self.workers, self._threads)
                except CpadnetError:
                    raise
                except Exception as error:  # The runtimes' own errors share no base.
                    raise ModelError(f"{self._path}: the model is incomplete or damaged") from error
            return self._sessions[process]

    def warm(self) -> None:
        self._session.load("residual")

    def survey(self, pixels: Pixels, condition: Condition) -> Pixels | None:
        if "given" not in self._session.inputs:
            return None

        def measure(sample: Pixels) -> Pixels:
            with self._turn:
                return self._infer(to_planes(sample), condition, None, "statistics")

        with ThreadPoolExecutor(self.workers) as pool:
            return np.mean(list(pool.map(measure, samples(pixels, self.spec.multiple))), axis=0)

    def run(self, window: Pixels, condition: Condition, survey: Any, core: Region, out: Pixels) -> None:
        with self._turn:
            image = to_planes(window)
            result = self._infer(image, condition, survey, "residual")
            result += image  # Here, in fp32, so that 16-bit pictures do not band.
            store(result[:, *core], out)

    def _infer(self, image: Pixels, condition: Condition, survey: Pixels | None, output: str) -> Pixels:
        inputs = {"image": image[None]}
        if condition is not None:
            inputs["condition"] = condition[None]
        if size := self._session.inputs.get("given"):
            inputs["given"] = np.zeros((1, size), np.float32) if survey is None else survey[None]
            inputs["use_given"] = np.array([survey is not None], np.float32)
        result = self._session.run(inputs, output)[0]
        if not np.isfinite(result).all():
            raise ModelError(f"{self._path}: its result is not finite, so its weights are damaged")
        return result


def _exported_spec(metadata: dict[str, str], path: Path) -> ModelSpec:
    if metadata.get("format") != str(FORMAT_VERSION):
        raise ModelError(f"{path}: not made by `cpadnet export`, or made by a newer one")
    try:
        return schema.build(ModelSpec, json.loads(metadata["spec"]))
    except (KeyError, ValueError) as error:
        raise ModelError(f"{path}: its description is damaged ({error})") from error
