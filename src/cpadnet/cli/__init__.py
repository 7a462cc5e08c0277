"""The command line. Each command's module imports the library only when it runs, so `--help` is quick."""

import sys

import typer

from cpadnet.errors import CpadnetError

app = typer.Typer(
    help="Denoise photos, guided by their ISO, shutter speed and F-number.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def main() -> None:
    try:
        app()
    except CpadnetError as error:
        sys.exit(f"cpadnet: {error}")
