"""The runner for ONNX models on a CPU: one tile a core, on OpenVINO or ONNX Runtime."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from cpadnet.errors import ModelError
from cpadnet.models import read_spec
from cpadnet.runtime.graph import with_weights
from cpadnet.runtime.protocol import Condition, Pixels, Region
from cpadnet.runtime.samples import store, to_unit
from cpadnet.runtime.survey import samples


class CpuRunner:
    tile = 768

    def __init__(self, path: Path, graph: Path, library: str, precision: str, threads: int | None) -> None:
        self.workers = threads or os.cpu_count() or 1
        self._path, self._graph, self._library, self._precision = path, graph, library, precision
        self._session: Any = None
        self._loading = threading.Lock()
        self._cores = threading.Semaphore(self.workers)
        self.spec = read_spec(path)

    def warm(self) -> None:
        with self._loading:
            if self._session is None:
                model = with_weights(self._graph, self._path)
                session = import_module(f"cpadnet.runtime.{self._library}").Session
                try:
                    self._session = session(model, self._precision, self.workers)
                except Exception as error:
                    raise ModelError(f"{self._path}: cannot be loaded ({error})") from error

    def survey(self, pixels: Pixels, condition: Condition) -> Any:
        self.warm()
        if "given" not in self._session.sizes:
            return None

        def measure(sample: Pixels) -> Pixels:
            with self._cores:
                return self._infer(to_unit(sample), condition, None, "statistics")

        with ThreadPoolExecutor(self.workers) as pool:
            return np.mean(list(pool.map(measure, samples(pixels, self.spec.multiple))), axis=0)

    def run(self, window: Pixels, condition: Condition, survey: Any, core: Region, out: Pixels) -> None:
        self.warm()
        with self._cores:
            image = to_unit(window)
            store(image[core] + self._infer(image, condition, survey, "residual")[core], out)

    def _infer(self, image: Pixels, condition: Condition, survey: Pixels | None, output: str) -> Pixels:
        inputs = {"image": image[None]}
        if condition is not None:
            inputs["condition"] = condition[None]
        if size := self._session.sizes.get("given"):
            inputs["given"] = np.zeros((1, size), np.float32) if survey is None else survey[None]
            inputs["use_given"] = np.array([survey is not None], np.float32)
        return self._session(inputs, output)[0]
