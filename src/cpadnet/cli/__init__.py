"""The command line. Each command's module imports the library only when it runs, so `--help` is quick."""

import io
import signal
import sys

import typer

from cpadnet.cli.display import fail
from cpadnet.cli.eval import evaluate
from cpadnet.cli.train import train
from cpadnet.errors import CpadnetError, SettingError

app = typer.Typer(
    help="Denoise photos, guided by their ISO, shutter speed and F-number.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(train)
app.command("eval")(evaluate)


def main() -> None:
    # Like Ctrl-C, a polite kill unwinds the stack, which removes any half-written file.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that this terminal cannot spell
    try:
        app()
    except CpadnetError as error:
        fail(error)
        sys.exit(2 if isinstance(error, SettingError) else 1)
