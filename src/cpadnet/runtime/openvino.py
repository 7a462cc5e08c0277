"""ONNX models on OpenVINO, the fastest on x86-64: in 8-bit integers, bf16 where that is fast, and fp32."""

import json
import os
import sys
import threading
from functools import lru_cache, partial
from importlib import import_module
from queue import LifoQueue
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cpadnet.cores import bf16_is_slow
from cpadnet.runtime.integers import quantise

_CONVERTER = "openvino.tools.ovc"


def _import_openvino() -> Any:
    """OpenVINO, whose model converter is loaded only if asked for. That doubles the time to import it."""
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    if "openvino" in sys.modules:
        return import_module("openvino")
    sys.modules[_CONVERTER] = None  # type: ignore[assignment]
    try:
        module = import_module("openvino")
    finally:
        del sys.modules[_CONVERTER]

    def on_demand(name: str) -> Any:
        if name != "convert_model":
            raise AttributeError(f"module 'openvino' has no attribute {name!r}")
        return import_module(_CONVERTER).convert_model

    vars(module)["__getattr__"] = on_demand
    return module


openvino = _import_openvino()
# The binding sets up its NumPy types on first use, and deadlocks if two threads do that at once.
openvino.Tensor(np.zeros(1, np.float32), shared_memory=True).element_type.to_dtype()


class _Modulation:
    """The values that depend on the condition alone, cut off a graph, where they become `inputs`.

    Their layers are many and mostly tiny, so interpreting them costs far less than compiling them.
    """

    def __init__(self, graph: Any) -> None:
        unvarying, conditioned, compiled = range(3)
        kinds: dict[str, int] = {}
        cuts = []
        for node in graph.get_ordered_ops():
            feeds = [(port, kinds[port.get_source_output().node.name]) for port in node.inputs()]
            kind = max((kind for _, kind in feeds), default=unvarying)
            if node.get_type_name() in ("Parameter", "GroupConvolution"):  # which cannot be interpreted
                kind = conditioned if node.friendly_name == "condition" else compiled
            cuts += [port for port, feed in feeds if (feed, kind) == (conditioned, compiled)]
            kinds[node.name] = kind
        sources = [port.get_source_output() for port in cuts]
        self.inputs = [openvino.opset13.parameter(port.get_shape(), np.float32) for port in cuts]
        for port, new in zip(cuts, self.inputs, strict=True):
            port.replace_source_output(new.output(0))
        model = openvino.Model(sources, [graph.input("condition").node])
        self._values = lru_cache(2)(partial(_evaluate, model))  # a photo's normal and strong conditions

    def __call__(self, condition: NDArray[np.float32]) -> list[Any]:
        return self._values(tuple(condition[0]))


def _evaluate(model: Any, row: tuple[float, ...]) -> list[Any]:
    values = [openvino.Tensor(port.element_type, port.shape) for port in model.outputs]
    model.evaluate(values, [openvino.Tensor(np.array([row], np.float32))])
    return values


class Session:
    """Compiled once for pictures of any size. `workers` calls at once share `threads` cores."""

    def __init__(self, model: bytes, precision: str, workers: int, threads: int) -> None:
        self._core = openvino.Core()
        self._graph = graph = self._core.read_model(model)
        self.metadata: dict[str, str] = {
            name: value.astype(str) for name, value in dict(graph.get_rt_info()).get("framework", {}).items()
        }
        self.inputs: dict[str, int] = {
            port.any_name: port.partial_shape[-1].max_length for port in graph.inputs
        }
        self._workers = workers
        self._config: dict[str, Any] = {
            "NUM_STREAMS": workers,
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_CPU_PINNING": False,
            "ENABLE_HYPER_THREADING": True,
            "CPU_RUNTIME_CACHE_CAPACITY": 128,  # By default it keeps kernels for every size that it has met.
        }
        if precision == "fp32" or bf16_is_slow():
            self._config["INFERENCE_PRECISION_HINT"] = "f32"
        if precision != "fp32":
            quantise(openvino.opset13, graph, json.loads(self.metadata.get("ranges", "{}")))
        self._ports = {port.any_name: port.node for port in graph.inputs}
        self._modulation = _Modulation(graph) if self._ports.pop("condition", None) else None
        self._idle: dict[str, LifoQueue[Any]] = {}
        self._compiling = threading.Lock()

    def load(self, output: str) -> None:
        """Compile for one output alone, since whatever leads straight to an output is run in fp32."""
        with self._compiling:
            if output not in self._idle:
                inputs = [*self._ports.values(), *(self._modulation.inputs if self._modulation else [])]
                graph = openvino.Model([self._graph.output(output).node], inputs)
                compiled = self._core.compile_model(graph, "CPU", self._config)
                idle: LifoQueue[Any] = LifoQueue()
                for _ in range(self._workers):
                    idle.put(compiled.create_infer_request())
                self._idle[output] = idle

    def run(self, inputs: dict[str, NDArray[np.float32]], output: str) -> NDArray[np.float32]:
        self.load(output)
        modulation = self._modulation(inputs["condition"]) if self._modulation else []
        request = self._idle[output].get()
        try:
            # A blocking call would run on a stream chosen by the caller's thread, busy or not.
            request.start_async([*(inputs[name] for name in self._ports), *modulation], share_inputs=True)
            request.wait()
            return request.get_output_tensor().data.copy()
        finally:
            self._idle[output].put(request)
