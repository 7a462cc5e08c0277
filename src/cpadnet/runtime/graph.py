"""A shipped ONNX graph joined to a checkpoint's tensors.

Weights are stored once, in safetensors files. The graph beside them only names its tensors, and so
serves any checkpoint of the same shape. Protocol buffers merge when their bytes are concatenated, so
adding the tensors needs neither the `onnx` package nor a file of its own.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from cpadnet.errors import ModelError
from cpadnet.models import SHIPPED, ModelSpec, locate, read_spec
from cpadnet.models.spec import read_metadata, weight_files

# Field numbers and the float32 code, from onnx.proto.
_MODEL_GRAPH, _MODEL_METADATA, _GRAPH_INITIALIZER = 7, 14, 5
_KEY, _VALUE = 1, 2
_DIMS, _DATA_TYPE, _NAME, _RAW_DATA = 1, 2, 8, 9
_FLOAT = 1


def shipped_graph(spec: ModelSpec) -> Path | None:
    """The graph that can run a network of this description, if one is shipped."""
    paths = (locate(name) for name in SHIPPED)
    return next(
        (path.with_suffix(".onnx") for path in paths if _shape(read_spec(path)) == _shape(spec)), None
    )


def with_weights(graph: Path, checkpoint: Path) -> bytes:
    """A complete ONNX model, with the checkpoint's metadata."""
    metadata = [
        _field(_MODEL_METADATA, _field(_KEY, key.encode()) + _field(_VALUE, value.encode()))
        for key, value in read_metadata(checkpoint).items()
    ]
    try:
        tensors = (_tensor(*item) for part in weight_files(checkpoint) for item in load_file(part).items())
        return b"".join([graph.read_bytes(), *metadata, *(_field(_MODEL_GRAPH, each) for each in tensors)])
    except (OSError, SafetensorError) as error:
        raise ModelError(f"{checkpoint}: its weights are incomplete ({error})") from error


def _shape(spec: ModelSpec) -> object:
    columns = spec.encoder and (len(spec.encoder.devices), spec.encoder.steerable)
    return replace(spec, encoder=None, dropout=0.0, trained_on=()), columns


def _tensor(name: str, values: np.ndarray) -> bytes:
    fields = [_field(_DIMS, size) for size in values.shape]
    fields += [_field(_DATA_TYPE, _FLOAT), _field(_NAME, name.encode())]
    fields += [_field(_RAW_DATA, values.astype("<f4").tobytes())]
    return _field(_GRAPH_INITIALIZER, b"".join(fields))


def _field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)
