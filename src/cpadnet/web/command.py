"""The command line that makes the same file as an export."""

import os
import re
import shlex
from pathlib import Path

from cpadnet.batch import Job
from cpadnet.camera import format_shutter, parse_shutter
from cpadnet.web.darkroom import Darkroom
from cpadnet.web.exports import SUBFOLDER, ExportOptions, plan_alone
from cpadnet.web.library import Entry


def command(darkroom: Darkroom, entry: Entry, options: ExportOptions) -> str:
    """Leaves out whatever is the default. Brushwork is written to a mask file, which the command names."""
    edits, save = darkroom.store.load(entry.id), options.save_options()
    treatment = darkroom.treatment(entry, save)
    controls = treatment.controls
    folder = Path(SUBFOLDER) if options.downloads(entry) else options.folder(entry)
    # For one photo the command's --overwrite replaces anyone's file, so it is given only for one of ours.
    overwrite = False
    if options.overwrite and not options.downloads(entry):
        step = plan_alone(entry.path, treatment, folder, overwrite=True)
        overwrite = isinstance(step, Job) and step.replace
    given = {
        "-o": folder and f"{folder}{os.sep}",
        "--model": edits.model != "fast" and edits.model,
        "--device": darkroom.device != "auto" and darkroom.device,
        "--iso": edits.iso and _number(edits.iso),
        "--shutter": edits.exposure_s and _shutter(edits.exposure_s),
        "--f-number": edits.f_number and _number(edits.f_number),
        "--strength": controls.strength != 1 and _number(controls.strength),
        "--luma": controls.luma != 1 and _number(controls.luma),
        "--chroma": controls.chroma != 1 and _number(controls.chroma),
        "--mask": controls.mask is not None and darkroom.store.mask_file(controls.mask),
        "--format": save.format,
        "--quality": save.quality,
        "--bit-depth": save.bit_depth,
    }
    words = ["cpadnet", "denoise", str(entry.path)]
    words += [word for name, value in given.items() if value for word in (name, str(value))]
    words += ["--strip-metadata"] * save.strip_metadata + ["--overwrite"] * overwrite
    return " ".join(map(quote_powershell if os.name == "nt" else quote_posix, words))


def quote_posix(word: str) -> str:
    """Control characters and undecodable bytes would not survive a clipboard, so printf makes them."""
    if word.isprintable():
        return shlex.quote(word)
    escaped = "".join(
        chr(byte) if re.fullmatch(rb"[\w ./]", bytes([byte])) else f"\\{byte:03o}"
        for byte in os.fsencode(word)
    )
    return f"\"$(printf '{escaped}')\""


def quote_powershell(word: str) -> str:
    """PowerShell takes curly quotes for straight ones, and either is escaped by doubling it."""
    if re.fullmatch(r"[\w./\\:-]+", word):
        return word
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"


def _number(value: float) -> str:
    return repr(value).removesuffix(".0")


def _shutter(seconds: float) -> str:
    """As on the dial, where that is exact."""
    marked = format_shutter(seconds)
    return marked if "/" in marked and parse_shutter(marked) == seconds else f"{_number(seconds)}s"
