"""Output names that never clash, and that stay the same from run to run."""

import hashlib
import os
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Literal

from cpadnet.batch.finding import Found

_LONGEST_NAME_BYTES = 255

Claim = Literal["mine", "open", "another's"]


def candidates(photo: Found, suffix: str, folder: Path | None) -> list[Path]:
    """The names that a photo's result may take, best first.

    They are `IMG.jpg`; then `IMG_cr2.jpg` or `IMG_FOLDER.jpg`; then one made unique by the photo's path.
    Beside the photo, each ends in `_denoised`.
    """
    source = photo.source
    home = Path(os.path.realpath(source.parent))
    place = source.parent if folder is None else folder / photo.subfolder
    beside = folder is None or _key(Path(os.path.realpath(place))) == _key(home)
    hint = home.name[:32] if suffix == source.suffix else source.suffix[1:].lower()
    unique = hashlib.sha256(os.fsencode(home / source.name)).hexdigest()[:8]
    ending = "_denoised" + suffix if beside else suffix
    return [place / _fitted(source.stem, mark + ending) for mark in ("", f"_{hint}", f"_{unique}")]


def _fitted(stem: str, ending: str) -> str:
    while len(os.fsencode(stem + ending)) > _LONGEST_NAME_BYTES:
        stem = stem[:-1]
    return stem + ending


def assign(
    choices: dict[Path, list[Path]], inputs: Iterable[Path], claim: Callable[[Path, Path], Claim]
) -> dict[Path, Path]:
    """Give each source one of its choices. `claim(source, name)` says whose result is there already.

    A photo keeps the name that its result has, whatever has been added to the folder since.
    """
    real_folder = cache(lambda folder: Path(os.path.realpath(folder)))

    def key(path: Path) -> str:
        return _key(real_folder(path.parent) / path.name)

    taken = {key(path) for path in inputs}
    outputs: dict[Path, Path] = {}
    # A photo that keeps its format has the first call on the plain name.
    sources = sorted(choices, key=lambda source: choices[source][0].suffix != source.suffix)
    for wanted in ("mine", "open"):
        for rank in range(3):
            for source in sources:
                name = choices[source][rank]
                if source not in outputs and key(name) not in taken and claim(source, name) == wanted:
                    outputs[source] = name
                    taken.add(key(name))
    return outputs


def _key(path: Path) -> str:
    """Equal for names that any disk would confuse, since results get copied to such disks."""
    return unicodedata.normalize("NFC", str(path)).casefold()
