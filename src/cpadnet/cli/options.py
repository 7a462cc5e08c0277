"""Options that several commands share, and reading the controls as they are typed."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from cpadnet.camera import Camera, parse_f_number, parse_iso, parse_shutter
from cpadnet.errors import OutputError, SettingError

if TYPE_CHECKING:
    from cpadnet.controls import Controls


def _cap_libraries(threads: int | None) -> int | None:
    """The codecs and NumPy read these when they are first imported."""
    if threads:
        os.environ.update(dict.fromkeys(("VIPS_CONCURRENCY", "OMP_NUM_THREADS"), str(threads)))
    return threads


Model = Annotated[str, Option("--model", metavar="NAME_OR_FILE", help="fast, cpadnet or a checkpoint file.")]
Device = Annotated[str, Option("--device", metavar="NAME", help="auto, cpu, cuda or cuda:N.")]
Precision = Annotated[
    str, Option("--precision", metavar="NAME", help="auto (16-bit where the hardware has it) or fp32.")
]
Threads = Annotated[
    int | None,
    Option("--threads", min=1, metavar="N", callback=_cap_libraries, help="Use at most this many cores."),
]
Json = Annotated[bool, Option("--json", help="Print one line of JSON a photo, and nothing else.")]
CameraName = Annotated[
    str | None, Option("--camera", metavar="NAME", help="The camera's name, in place of the file's.")
]
Mask = Annotated[
    Path | None, Option("--mask", metavar="FILE", help="A grey picture that scales the strength by place.")
]


def parse_amount(text: str) -> float:
    """Read `0.8`, `0,8` or `80%`."""
    number = text.strip().replace(",", ".")
    try:
        return float(number[:-1]) / 100 if number.endswith("%") else float(number)
    except ValueError:
        raise SettingError(f"{text!r} is not an amount from 0 to 2, such as 0.8") from None


PARSERS: dict[str, Callable[[str], float]] = {
    "iso": parse_iso,
    "exposure_s": parse_shutter,
    "f_number": parse_f_number,
    "strength": parse_amount,
    "luma": parse_amount,
    "chroma": parse_amount,
}


def refuse_existing(output: Path, overwrite: bool) -> None:
    if os.path.lexists(output) and not overwrite:
        raise OutputError(f"{output}: already exists; --overwrite replaces it")


def read_controls(camera: str | None, mask: Path | None, **typed: str | None) -> Controls:
    """The controls, from the text of each that was given, by its name in PARSERS."""
    from cpadnet import photo
    from cpadnet.controls import Controls

    values: dict[str, Any] = {name: PARSERS[name](text) for name, text in typed.items() if text is not None}
    dials = {name: values.pop(name, None) for name in ("iso", "exposure_s", "f_number")}
    return Controls(Camera(name=camera, **dials), mask=photo.read_mask(mask) if mask else None, **values)
