"""The file that SIDD's benchmark on Kaggle takes."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from pathlib import Path

from cpadnet.camera import Camera
from cpadnet.datasets import Picture
from cpadnet.denoiser import Denoiser
from cpadnet.errors import OutputError
from cpadnet.evaluation.checks import check_settings
from cpadnet.evaluation.results import Method
from cpadnet.evaluation.scoring import denoise
from cpadnet.files import atomic


def write_submission(
    path: Path,
    blocks: Sequence[tuple[Picture, Camera]],
    denoiser: Denoiser,
    method: Method,
    advance: Callable[[], object] = lambda: None,
) -> list[str]:
    """A row a block: its number, and its denoised bytes in base64. Returns any warnings."""
    if path.suffix.lower() != ".csv":
        raise OutputError(f"{path}: Kaggle takes a .csv file, such as SubmitSrgb.csv")
    warnings = check_settings(denoiser.spec, blocks, method)
    with atomic(path) as partial, partial.open("wb") as file:
        file.write(b"ID,BLOCK\n")
        for number, (block, camera) in enumerate(blocks):
            pixels = denoise(denoiser, block.read(), camera, method)
            file.write(b"%d,%b\n" % (number, b64encode(pixels.tobytes())))
            advance()
    return warnings
