"""`cpadnet eval`: score models on pairs."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from cpadnet.cli import options
from cpadnet.cli.display import fail, printable
from cpadnet.errors import SettingError

if TYPE_CHECKING:
    from cpadnet.denoiser import Denoiser
    from cpadnet.evaluation import Method, Result

_DATA = "A pairs.csv or its folder, a folder with noisy/ and clean/, or SID or SIDD data."
_MODEL = "fast (the default), cpadnet or a checkpoint file. Repeat it to set models side by side."
_HISTOGRAM = "Score nothing; draw the ISO distribution of DATA's splits."
_KAGGLE = "Score nothing; denoise SIDD's benchmark blocks into the file that Kaggle takes."


def evaluate(
    data: Annotated[list[Path], Argument(metavar="DATA...", help=_DATA)],
    model: Annotated[list[str] | None, Option(metavar="NAME_OR_FILE", help=_MODEL)] = None,
    patch: Annotated[
        int | None,
        Option(min=11, metavar="PX", help="Denoise and score non-overlapping squares, such as 256."),
    ] = None,
    untiled: Annotated[
        bool, Option("--untiled", help="Run each picture whole, at any cost in memory.")
    ] = False,
    truncate: Annotated[
        bool, Option("--truncate", help="Cut results to 8 bits instead of rounding.")
    ] = False,
    unknown_settings: Annotated[
        bool, Option("--unknown-settings", help="Withhold every camera setting from the model.")
    ] = False,
    as_json: Annotated[
        bool, Option("--json", help="Print a line of JSON for each data set and model.")
    ] = False,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Also draw PSNR by ISO and camera.")] = None,
    histogram: Annotated[Path | None, Option(metavar="FILE", help=_HISTOGRAM)] = None,
    kaggle: Annotated[Path | None, Option(metavar="FILE", help=_KAGGLE)] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace an existing plot or Kaggle file.")
    ] = False,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    threads: options.Threads = None,
) -> None:
    """Score models on noisy and clean pairs: PSNR and both SSIMs, in total and by ISO and camera."""
    from cpadnet.datasets import list_settings
    from cpadnet.denoiser import Denoiser
    from cpadnet.evaluation import Method, plots

    outputs = [path for path in (plot, histogram, kaggle) if path]
    if len(outputs) > 1:
        raise SettingError("give only one of --plot, --histogram and --kaggle")
    if outputs:
        options.refuse_existing(outputs[0], overwrite)
    if drawing := plot or histogram:
        plots.check_plot(drawing)
    if histogram:
        plots.plot_iso_histogram(
            histogram, dict(split for path in data for split in list_settings(path).items())
        )
        return
    tile = 0 if untiled else None
    models = {
        name: Denoiser(name, device, precision, threads=threads, tile=tile) for name in model or ["fast"]
    }
    method = Method(patch, truncate, unknown_settings)
    if kaggle:
        _submit(kaggle, data, models, method)
    else:
        tables = _score(data, models, method, as_json, threads)
        if plot:
            plots.plot_scores(plot, tables)


def _score(
    data: list[Path], models: dict[str, Denoiser], method: Method, as_json: bool, threads: int | None
) -> list[list[Result]]:
    from cpadnet.datasets import open_pairs
    from cpadnet.evaluation import scoring
    from cpadnet.evaluation.table import format_table

    tables: list[list[Result]] = []
    for pairs in [open_pairs(path) for path in data]:
        with _progress(pairs.name, len(pairs)) as advance:
            results = scoring.evaluate(pairs, models, method, advance, threads)
        if as_json:
            print(*(json.dumps(result.to_json()) for result in results), sep="\n", flush=True)
        else:
            print("\n" * bool(tables) + format_table(results, printable), flush=True)
        for warning in dict.fromkeys(warning for result in results for warning in result.warnings):
            fail(f"warning: {warning}")
        tables.append(results)
    return tables


def _submit(output: Path, data: list[Path], models: dict[str, Denoiser], method: Method) -> None:
    from cpadnet.datasets import list_benchmark
    from cpadnet.evaluation.kaggle import write_submission

    if len(data) > 1 or len(models) > 1:
        raise SettingError("--kaggle takes one file of blocks and one model")
    blocks, (denoiser,) = list_benchmark(data[0]), models.values()
    with _progress(output.name, len(blocks)) as advance:
        warnings = write_submission(output, blocks, denoiser, method, advance)
    for warning in warnings:
        fail(f"warning: {warning}")
    print(f"{printable(output)}: {len(blocks)} blocks")


@contextmanager
def _progress(name: str, total: int) -> Iterator[Callable[[], None]]:
    """A bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task(escape(printable(name)), total=total)
        yield lambda: progress.advance(task)
