"""`cpadnet export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cpadnet.cli import options
from cpadnet.cli.display import printable
from cpadnet.errors import OutputError


def export(
    model: Annotated[str, Argument(metavar="MODEL", help="fast, cpadnet or a checkpoint file.")] = "fast",
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="By default MODEL.onnx, in this folder.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing file.")] = False,
) -> None:
    """Write a model as one ONNX file, which --model opens without PyTorch."""
    from cpadnet.runtime import require_train_extra

    output = output or Path(f"{Path(model).stem}.onnx")
    if output.suffix.lower() != ".onnx":
        raise OutputError(f"{output}: an ONNX model's name must end in .onnx")
    options.refuse_existing(output, overwrite)
    require_train_extra("export", "torch", "onnxscript")

    from cpadnet.nn import load_network, load_ranges
    from cpadnet.training.export import export_network

    export_network(load_network(model), output, ranges=load_ranges(model))
    print(printable(str(output)))
