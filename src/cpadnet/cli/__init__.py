"""The command line. Each command's module imports the library only when it runs, so `--help` is quick."""

import gc
import io
import os
import signal
import sys
from typing import Annotated

import typer

from cpadnet import __version__
from cpadnet.cli.denoise import denoise
from cpadnet.cli.display import fail
from cpadnet.cli.eval import evaluate
from cpadnet.cli.export import export
from cpadnet.cli.imitate import imitate
from cpadnet.cli.info import info
from cpadnet.cli.sweep import sweep
from cpadnet.cli.train import train
from cpadnet.cli.ui import ui
from cpadnet.errors import CpadnetError, SettingError

app = typer.Typer(
    help="Denoise photos, guided by their ISO, shutter speed and F-number.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(denoise)
app.command()(info)
app.command()(sweep)
app.command()(ui)
app.command()(train)
app.command()(imitate)
app.command("eval")(evaluate)
app.command()(export)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"cpadnet {__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Like Ctrl-C, a polite kill unwinds the stack, which removes any half-written file.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that this terminal cannot spell
    gc.set_threshold(100_000)  # Start-up makes many objects and little garbage.
    try:
        app()
    except CpadnetError as error:
        fail(error)
        sys.exit(2 if isinstance(error, SettingError) else 1)
    except SystemExit as stop:
        if stop.code in (128 + signal.SIGINT, 128 + signal.SIGTERM):
            sys.stdout.flush()
            os._exit(stop.code)  # without waiting for threads whose results nobody wants
        if "triton" not in sys.modules:  # which would report what is frozen as leaks
            gc.freeze()  # spares the interpreter a last search for garbage
        raise
