"""`cpadnet train`."""

import json
import os
import signal
import threading
import tomllib
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from cpadnet.cli import options
from cpadnet.cli.display import fail, printable
from cpadnet.errors import SettingError


def train(
    recipe: Annotated[str, Argument(help="A TOML file, or a built-in recipe such as fast or finetune.")],
    data: Annotated[Path | None, Option(help="Real pairs: a pairs.csv, or a data set's folder.")] = None,
    photos: Annotated[Path | None, Option(help="A folder of clean photos to simulate noise over.")] = None,
    cameras: Annotated[Path | None, Option(help="A folder of cameras from `cpadnet imitate`.")] = None,
    start: Annotated[str | None, Option(metavar="NAME_OR_FILE", help="Begin from this model.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="[default: runs/RECIPE]")] = None,
    steps: Annotated[int | None, Option(min=1, help="Train for this many steps.")] = None,
    minutes: Annotated[float | None, Option(help="Train for this long.")] = None,
    seed: Annotated[int | None, Option(min=0, help="Seed of the weights and the samples.")] = None,
    change: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change the recipe, as in data.batch=8.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the run in the output folder.")] = False,
    device: options.Device = "auto",
) -> None:
    """Train a model, or fine-tune one."""
    from cpadnet.runtime import require_train_extra

    require_train_extra("train", "torch", "tensorboard")

    from rich.progress import Progress

    from cpadnet.training.loop import MODEL_FILE, Status
    from cpadnet.training.loop import train as run
    from cpadnet.training.recipe import load_recipe, merge

    places = {key: str(path) for key, path in _given(pairs=data, photos=photos, cameras=cameras).items()}
    overrides = _given(start=start, steps=steps, minutes=minutes, seed=seed, data=places or None)
    changes = reduce(merge, [*map(_parse_change, change or ()), overrides])
    loaded, folder = load_recipe(recipe, changes), output or Path("runs", Path(recipe).stem)

    stop = threading.Event()
    leading = os.environ.get("RANK", "0") == "0"  # under torchrun, one process speaks
    with Progress(transient=True, disable=not leading) as progress:
        bar = progress.add_task("Reading data", total=None)

        def show(status: Status) -> None:
            if status.step:  # from now on there is something to save
                for number in (signal.SIGINT, signal.SIGTERM):
                    signal.signal(number, lambda *_: stop.set())
            label = f"Step {status.step}, loss {status.loss:.4g}" if status.step else status.stage
            progress.update(bar, description=label, completed=status.progress, total=1)
            if status.scores:
                scores = ", ".join(f"{name} {score:.2f}" for name, score in status.scores.items())
                print(f"step {status.step}: validation PSNR {scores}", flush=True)

        status = run(loaded, folder, device=device, resume=resume, report=show, stop=stop)
    if status.progress < 1:
        fail(f"stopped at step {status.step}; add --resume to go on")
        raise Exit(130)
    if leading:
        print(printable(f"{folder / MODEL_FILE}: trained to step {status.step}"))


def _parse_change(change: str) -> dict[str, Any]:
    """TOML, in which text may go without the quotes that a shell would eat."""
    key, _, value = change.partition("=")
    quoted = [f"{key}={json.dumps(value.strip(), ensure_ascii=False)}"] if value else []
    for line in (change, *quoted):
        with suppress(tomllib.TOMLDecodeError):
            return tomllib.loads(line)
    raise SettingError(f"--set takes KEY=VALUE, such as data.batch=8, not {change!r}")


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}
