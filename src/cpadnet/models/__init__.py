"""The shipped weights, and what any model file says of itself. Imports no PyTorch."""

from pathlib import Path

from cpadnet.errors import ModelError
from cpadnet.models.spec import ModelSpec, read_spec

__all__ = ["SHIPPED", "ModelSpec", "locate", "read_spec"]

SHIPPED = ("fast", "cpadnet")


def locate(model: str | Path) -> Path:
    """The file of a shipped model's name, or of a path."""
    path = Path(__file__).with_name(f"{model}.safetensors") if model in SHIPPED else Path(model).expanduser()
    if not path.is_file():
        raise ModelError(f"{model}: no such model; give {', '.join(SHIPPED)} or a checkpoint file")
    return path
