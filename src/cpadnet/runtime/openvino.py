"""ONNX models on OpenVINO, which is the fastest on x86-64 and uses bf16 where the processor has it."""

import os
from queue import SimpleQueue

import numpy as np
from numpy.typing import NDArray

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import openvino


class Session:
    def __init__(self, model: bytes, precision: str, workers: int) -> None:
        core = openvino.Core()
        graph = core.read_model(model)
        self.metadata: dict[str, str] = (
            graph.get_rt_info(["framework"]).astype(dict) if graph.has_rt_info(["framework"]) else {}
        )
        self.sizes = {port.any_name: port.partial_shape[-1].get_length() for port in graph.inputs}
        graph.remove_result(graph.get_results()[0])
        config = {"NUM_STREAMS": workers, "INFERENCE_NUM_THREADS": workers, "ENABLE_CPU_PINNING": False}
        if precision == "fp32":
            config["INFERENCE_PRECISION_HINT"] = "f32"
        compiled = core.compile_model(graph, "CPU", config)
        self._idle: SimpleQueue[openvino.InferRequest] = SimpleQueue()
        for _ in range(workers):
            self._idle.put(compiled.create_infer_request())

    def __call__(self, inputs: dict[str, NDArray[np.float32]], output: str) -> NDArray[np.float32]:
        request = self._idle.get()
        try:
            return request.infer(inputs, share_inputs=True)[output]
        finally:
            self._idle.put(request)
