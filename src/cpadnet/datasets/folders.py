"""`noisy/` and `clean/` folders, paired by name, with settings from the noisy photos' EXIF."""

from pathlib import Path

from cpadnet.datasets.pairs import Listing, Pair, raise_faults
from cpadnet.datasets.pictures import Picture
from cpadnet.errors import DataError
from cpadnet.photo import is_photo


def list_folders(noisy_folder: Path, clean_folder: Path) -> Listing:
    noisy, clean = _by_name(noisy_folder), _by_name(clean_folder)
    raise_faults(
        f"{path} has no match in {folder}"
        for ours, theirs, folder in ((noisy, clean, clean_folder), (clean, noisy, noisy_folder))
        for name, path in ours.items()
        if name not in theirs
    )
    pictures = {name: Picture(path) for name, path in noisy.items()}
    pairs = [
        Pair(picture, Picture(clean[name]), picture.camera(), name) for name, picture in pictures.items()
    ]
    return Listing(noisy_folder.parent.resolve().name, pairs)


def _by_name(folder: Path) -> dict[str, Path]:
    """Photos by their path within `folder`, less its suffix and letter case."""
    photos: dict[str, Path] = {}
    for path in sorted(folder.rglob("*")):
        relative = path.relative_to(folder)
        if is_photo(path) and not any(part.startswith(".") for part in relative.parts):
            name = relative.with_suffix("").as_posix().casefold()
            if photos.setdefault(name, path) != path:
                raise DataError(f"{photos[name]} and {path} share a name; keep one, or write a pairs.csv")
    return photos
