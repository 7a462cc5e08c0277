"""ONNX models on ONNX Runtime, in fp32, for Arm and macOS."""

import os

import numpy as np
from numpy.typing import NDArray

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()  # Windows has a channel of its own.


class Session:
    """As OpenVINO's."""

    def __init__(self, model: bytes, precision: str, workers: int, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads - workers + 1  # Each caller works too.
        options.enable_mem_pattern = False  # It would keep a plan, and its memory, for each size of tile.
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self.inputs: dict[str, int] = {port.name: port.shape[-1] for port in self._session.get_inputs()}

    def load(self, output: str) -> None:
        """Nothing is left to do."""

    def run(self, inputs: dict[str, NDArray[np.float32]], output: str) -> NDArray[np.float32]:
        return self._session.run([output], inputs)[0]
