"""`cpadnet imitate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cpadnet.cli import options
from cpadnet.cli.display import printable
from cpadnet.errors import OutputError


def imitate(
    raw: Annotated[Path, Argument(metavar="RAW", help="A high-ISO RAW file with a full-size JPEG inside.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="By default cameras/RAW.safetensors.")
    ] = None,
    steps: Annotated[int, Option(min=1, help="Learn for this many steps.")] = 1000,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing file.")] = False,
) -> None:
    """Learn a camera's noise reduction, for train --cameras."""
    from cpadnet.runtime import require_train_extra

    output = output or Path("cameras", f"{raw.stem}.safetensors")
    if output.suffix != ".safetensors":
        raise OutputError(f"{output}: a camera's name must end in .safetensors")
    options.refuse_existing(output, overwrite)
    require_train_extra("imitate", "torch")

    from rich.progress import Progress

    from cpadnet.training.imitate import imitate as learn

    with Progress(transient=True) as progress:
        bar = progress.add_task("Measuring colours and noise", total=steps)
        imitation = learn(
            raw, steps, lambda error: progress.update(bar, advance=1, description=f"{error:.1f} levels off")
        )
    imitation.save(output)
    print(printable(str(output)))
