"""`cpadnet info`: what each photo's header says."""

import json
from pathlib import Path
from typing import Annotated

import typer

from cpadnet.cli.display import fail, printable
from cpadnet.cli.options import Json
from cpadnet.errors import PhotoError


def info(
    photos: Annotated[
        list[Path], typer.Argument(metavar="PHOTO...", readable=False, help="Photos to describe.")
    ],
    as_json: Json = False,
) -> None:
    """Show each photo's ISO, shutter speed, F-number, camera, size and bit depth."""
    from cpadnet.photo import read_info

    failed = False
    for path in photos:
        try:
            found = read_info(path)
        except PhotoError as error:
            fail(error)
            failed = True
            continue
        camera = found.camera
        if as_json:
            row = {
                "file": str(path),
                "iso": camera.iso and round(camera.iso),
                "exposure_s": camera.exposure_s,
                "f_number": camera.f_number,
                "camera": camera.name,
                "width": found.width,
                "height": found.height,
                "bit_depth": found.bit_depth,
            }
            print(json.dumps(row))
        else:
            size = f"{found.width} x {found.height}, {found.bit_depth}-bit"
            print(printable(f"{path}: {camera}, {camera.name or 'camera unknown'}, {size}"))
    if failed:
        raise typer.Exit(1)
