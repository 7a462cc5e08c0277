"""`cpadnet denoise`."""

import os
from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from cpadnet.cli import options
from cpadnet.errors import OutputError, PhotoError, SettingError
from cpadnet.files import is_folder


class Kind(StrEnum):
    RAW = "raw"
    JPEG = "jpeg"


def denoise(
    names: Annotated[list[str], Argument(metavar="PHOTO_OR_FOLDER...", help="What to denoise.")],
    output: Annotated[
        str | None,
        Option(
            "-o", "--output", metavar="FILE_OR_FOLDER", help="Default: NAME_denoised.EXT beside the photo."
        ),
    ] = None,
    iso: Annotated[str | None, Option(metavar="3200", help="Higher than shot removes more.")] = None,
    shutter: Annotated[str | None, Option(metavar="1/250", help="Faster than shot removes more.")] = None,
    f_number: Annotated[str | None, Option(metavar="2.8", help="Higher than shot removes more.")] = None,
    camera: options.CameraName = None,
    strength: Annotated[str, Option(metavar="0..2", help="0 is the input, 1 normal, 2 strong.")] = "1",
    luma: Annotated[str, Option(metavar="0..2", help="Scales the strength for grain.")] = "1",
    chroma: Annotated[str, Option(metavar="0..2", help="Scales the strength for colour noise.")] = "1",
    mask: options.Mask = None,
    format: Annotated[
        str | None, Option(metavar="NAME", help="jpeg, png, tiff, webp, avif or heic. Default: the input's.")
    ] = None,
    quality: Annotated[
        int | None, Option(metavar="1..100", help="Of a lossy format. Default: no coarser than the input.")
    ] = None,
    bit_depth: Annotated[
        int | None, Option(metavar="N", help="8, 10, 12, 16, or 32 for floats. Default: the input's.")
    ] = None,
    strip_metadata: Annotated[
        bool, Option("--strip-metadata", help="Keep only colour and orientation.")
    ] = False,
    recursive: Annotated[
        bool, Option("-r", "--recursive", help="Search subfolders, and mirror them.")
    ] = False,
    only: Annotated[
        Kind | None, Option(case_sensitive=False, help="Which one of a RAW + JPEG pair to denoise.")
    ] = None,
    in_place: Annotated[bool, Option("--in-place", help="Replace each photo with its result.")] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace outputs; of several photos, only those that cpadnet wrote.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="List the work and its disk space.")] = False,
    as_json: options.Json = False,
    model: options.Model = "fast",
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    threads: options.Threads = None,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Spread the photos over a Ray cluster.")
    ] = None,
) -> None:
    """Denoise photos, or folders of them, by the settings that they were shot with."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's idle threads would spin during start-up
    from concurrent.futures import ThreadPoolExecutor

    from cpadnet import batch
    from cpadnet.cli.report import Report
    from cpadnet.denoiser import Denoiser
    from cpadnet.photo import SaveOptions

    if "" in (*names, output):  # as from an unset variable; a Path would take it for the current folder
        raise SettingError("a file or folder's name is empty")
    photos = [Path(name) for name in names]
    if in_place and output is not None:
        raise SettingError("give --in-place or -o, not both")
    alone = len(photos) == 1 and not is_folder(photos[0])
    file, folder = _destination(output, alone)
    save = SaveOptions(_format(format, file, photos[0]), quality, bit_depth, strip_metadata)
    controls = options.read_controls(
        camera,
        mask,
        iso=iso,
        exposure_s=shutter,
        f_number=f_number,
        strength=strength,
        luma=luma,
        chroma=chroma,
    )
    denoiser = Denoiser(model, device, precision, threads=(threads or 1) if ray else threads)
    treatment = batch.Treatment(denoiser, controls, save)
    if alone and not (dry_run or ray):
        ThreadPoolExecutor(1).submit(denoiser.warm)  # while the photo libraries load; a fault shows later

    protect = [mask] if mask else []
    rules: dict[str, Any] = {
        "output": folder,
        "in_place": in_place,
        "overwrite": overwrite,
        "protect": protect,
    }
    if alone:
        steps = [batch.plan_one(photos[0], treatment, file=file, **rules)]
    else:
        steps = batch.plan(photos, treatment, recursive=recursive, only=only.value if only else None, **rules)
    if not steps:
        advice = "" if recursive else "; --recursive searches subfolders"
        raise PhotoError(f"{', '.join(map(str, photos))}: no photos found{advice}")

    if dry_run:
        steps = [step.forecast() if isinstance(step, batch.Job) else step for step in steps]
    if ray:
        from cpadnet.batch.cluster import ray_workers

        workers = ray_workers(ray, threads or 1, gpu=device.startswith("cuda"))
    else:
        workers = batch.local_workers(threads)
    report = Report(steps, as_json)
    with report.showing() as show, closing(batch.run(steps, workers)) as outcomes:
        for outcome in outcomes:
            show(outcome)
    raise Exit(1 if report.counts["failed"] else 0)


def _destination(output: str | None, alone: bool) -> tuple[Path | None, Path | None]:
    """What `-o` names: a file, or else a folder."""
    from cpadnet.photo import is_photo

    if output is None:
        return None, None
    path = Path(output)
    if is_folder(path):
        return None, path
    if not output.endswith(("/", os.sep)) and (is_photo(path) or (alone and path.suffix[1:2].isalpha())):
        if not alone:
            raise SettingError(f"-o {output} names one file; for several photos, give a folder")
        return path, None
    if os.path.lexists(path):
        raise OutputError(f"{path}: is not a folder")
    return None, path


def _format(format: str | None, file: Path | None, source: Path) -> str | None:
    """The format that `-o FILE` implies, unless it is the one that the photo would get anyway."""
    from cpadnet.photo import SaveOptions, output_suffix

    if file is None:
        return format
    named = SaveOptions(file.suffix)
    if format and SaveOptions(format) != named:
        raise SettingError(f"--format {format} contradicts -o {file}")
    usual = output_suffix(source, SaveOptions())
    return format or (None if usual.lower() == file.suffix.lower() else named.format)
