"""`cpadnet ui`: the darkroom page."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, get_app_dir

from cpadnet.cli.options import Device, Model
from cpadnet.errors import SettingError


def ui(
    folder: Annotated[
        Path | None, Argument(metavar="FOLDER", help="Photos to show. Without it, drop some on the page.")
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 0,
    browser: Annotated[bool, Option(help="Open the page, as well as printing its address.")] = True,
    model: Model = "fast",
    device: Device = "auto",
) -> None:
    """Judge and steer the denoising by eye, in a page on this computer."""
    if folder is not None and not folder.is_dir():
        raise SettingError(f"{folder}: not a folder")

    import threading
    import webbrowser
    from tempfile import TemporaryDirectory

    from cpadnet.web.darkroom import Darkroom
    from cpadnet.web.server import Server

    home = Path(os.environ.get("CPADNET_HOME") or get_app_dir("cpadnet")).absolute()
    with TemporaryDirectory(prefix="cpadnet-", ignore_cleanup_errors=True) as scratch:
        server = Server(Darkroom(folder, home, Path(scratch), model, device), port)
        print(server.address, flush=True)
        print("The darkroom is at the address above. Ctrl-C stops it.", file=sys.stderr)
        if browser:
            threading.Thread(target=webbrowser.open, args=(server.address,), daemon=True).start()
        server.run()
