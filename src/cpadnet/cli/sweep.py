"""`cpadnet sweep`."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cpadnet import files
from cpadnet.camera import Camera, format_shutter
from cpadnet.cli import options
from cpadnet.cli.display import printable
from cpadnet.errors import OutputError, SettingError

_MOST_VALUES = 12
_SHEET_QUALITY = 100


def sweep(
    photo: Annotated[Path, Argument(metavar="PHOTO", help="The photo to crop.", readable=False)],
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="Default: NAME_sweep.png beside the photo."),
    ] = None,
    iso: Annotated[str | None, Option(metavar="100,800,6400", help="ISO values.")] = None,
    shutter: Annotated[str | None, Option(metavar="1/15,1/250", help="Shutter speeds.")] = None,
    f_number: Annotated[str | None, Option(metavar="2.8,8", help="F-numbers.")] = None,
    strength: Annotated[str | None, Option(metavar="0.5,1,2", help="Strengths.")] = None,
    luma: Annotated[str | None, Option(metavar="0,1", help="Amounts for grain.")] = None,
    chroma: Annotated[str | None, Option(metavar="0,1", help="Amounts for colour noise.")] = None,
    model: Annotated[str, Option(metavar="fast,cpadnet", help="Models' names or files.")] = "fast",
    camera: options.CameraName = None,
    mask: options.Mask = None,
    crop: Annotated[
        str | None, Option(metavar="X,Y", help="The crop's centre. Default: a telling spot.")
    ] = None,
    size: Annotated[int, Option(min=16, max=1024, metavar="PIXELS", help="The crop's side.")] = 384,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing sheet.")] = False,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    threads: options.Threads = None,
) -> None:
    """Compare settings on labelled 100% crops, side by side.

    Each control given a list makes a row; one given a single value applies to every crop. With no list,
    the row is ISO from three stops under the photo's to six over.
    """
    from cpadnet.denoiser import Denoiser
    from cpadnet.photo import SaveOptions, read_photo
    from cpadnet.sweep import Panel, draw_sheet, encode_sheet

    output = output or photo.parent / f"{photo.stem}_sweep.png"
    save = SaveOptions(output.suffix or output.name, quality=_SHEET_QUALITY)
    _check_output(output, [photo, mask or photo], overwrite)
    centre = _centre(crop) if crop is not None else None
    typed = {"iso": iso, "exposure_s": shutter, "f_number": f_number, "strength": strength}
    typed |= {"luma": luma, "chroma": chroma, "model": model}
    lists = {name: _split(text) for name, text in typed.items() if text is not None}
    denoisers = {name: Denoiser(name, device, precision, threads=threads) for name in lists["model"]}
    picture = read_photo(photo)
    shot = picture.info.camera
    if all(len(values) == 1 for values in lists.values()):
        middle = options.PARSERS["iso"](iso) if iso else shot.iso or 800
        lists["iso"] = [f"{max(middle * 2**stops, 1):.0f}" for stops in (-3, 0, 3, 6)]

    def panel(name: str, text: str) -> Panel:
        chosen = {key: values[0] for key, values in lists.items() if len(values) == 1} | {name: text}
        denoiser = denoisers[chosen.pop("model", lists["model"][0])]
        return Panel(_label(name, text, shot), denoiser, options.read_controls(camera, mask, **chosen))

    rows = [[panel(name, text) for text in values] for name, values in lists.items() if len(values) > 1]
    sheet = draw_sheet(picture, rows, centre, size)
    files.write_bytes(output, encode_sheet(sheet, save), replace=overwrite)
    print(printable(f"{photo} -> {output} ({shot})"))


def _check_output(output: Path, inputs: list[Path], overwrite: bool) -> None:
    if any(files.same_file(output, path) for path in inputs):
        raise OutputError(f"{output}: is an input, which -o never overwrites")
    options.refuse_existing(output, overwrite)


def _split(text: str) -> list[str]:
    """Semicolons may part the values, for those who write 2,8."""
    values = [value.strip() for value in text.split(";" if ";" in text else ",") if value.strip()]
    if not 0 < len(values) <= _MOST_VALUES:
        raise SettingError(f"{text!r} is not a list of 1 to {_MOST_VALUES} values")
    return values


def _centre(text: str) -> tuple[int, int]:
    if match := re.fullmatch(r"\s*(\d{1,9})\s*[,;x ]\s*(\d{1,9})\s*", text):
        return int(match[1]), int(match[2])
    raise SettingError(f"{text!r} is not a crop's centre in pixels, such as 3000,2000")


def _label(name: str, text: str, shot: Camera) -> str:
    if name == "model":
        return f"model {Path(text).stem}"
    value = options.PARSERS[name](text)
    if name not in ("iso", "exposure_s", "f_number"):
        return f"{name} {value:g}"

    def spell(value: float) -> str:
        return {"iso": f"ISO {value:.0f}", "exposure_s": f"{format_shutter(value)} s"}.get(
            name, f"f/{value:.3g}"
        )

    own = getattr(shot, name)
    return spell(value) + (" (as shot)" if own and spell(own) == spell(value) else "")
