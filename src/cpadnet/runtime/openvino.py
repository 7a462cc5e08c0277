"""ONNX models on OpenVINO, the fastest on x86-64: in 8-bit integers, bf16 where there is that, and fp32."""

import json
import os
import sys
import threading
from importlib import import_module
from queue import LifoQueue
from typing import Any

import numpy as np
from numpy.typing import NDArray

_CONVERTER = "openvino.tools.ovc"
_MOST_WEIGHT = 63  # Processors without VNNI add pairs of products in 16 bits, which 127 would overflow.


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


def quantise(graph: Any, ranges: dict[str, list[float]]) -> None:
    """Run in 8-bit integers each convolution whose input has a known range, by the name of its weight."""
    op = openvino.opset13
    for node in graph.get_ops():
        if node.get_type_name() != "Convolution":
            continue
        features, weight = node.input_values()
        if bounds := ranges.get(weight.node.friendly_name):
            reach = max(-bounds[0], bounds[1], 0.01)
            limits = np.array([-reach * 128 / 127 if bounds[0] < 0 else 0, reach], np.float32)
            node.input(0).replace_source_output(op.fake_quantize(features, *limits, *limits, 256).output(0))
            values = weight.node.data
            step = np.abs(values).max((1, 2, 3), keepdims=True, initial=1e-6) / _MOST_WEIGHT
            rounded = op.constant(np.rint(values / step).astype(np.int8))
            node.input(1).replace_source_output(op.multiply(op.convert(rounded, "f32"), step).output(0))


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
        if precision == "fp32":
            self._config["INFERENCE_PRECISION_HINT"] = "f32"
        else:
            quantise(graph, json.loads(self.metadata.get("ranges", "{}")))
        self._idle: dict[str, LifoQueue[Any]] = {}
        self._compiling = threading.Lock()

    def load(self, output: str) -> None:
        """Compile for one output alone, since whatever leads straight to an output is run in fp32."""
        with self._compiling:
            if output not in self._idle:
                graph = openvino.Model([self._graph.output(output).node], self._graph.get_parameters())
                compiled = self._core.compile_model(graph, "CPU", self._config)
                idle: LifoQueue[Any] = LifoQueue()
                for _ in range(self._workers):
                    idle.put(compiled.create_infer_request())
                self._idle[output] = idle

    def run(self, inputs: dict[str, NDArray[np.float32]], output: str) -> NDArray[np.float32]:
        self.load(output)
        request = self._idle[output].get()
        try:
            # A blocking call would run on a stream chosen by the caller's thread, busy or not.
            request.start_async(inputs, share_inputs=True)
            request.wait()
            return request.get_output_tensor().data.copy()
        finally:
            self._idle[output].put(request)
