"""The file formats: their names, signatures and limits, and the options for saving."""

import re
from dataclasses import dataclass
from pathlib import Path

from cpadnet.errors import SettingError

MAX_PIXELS = 400_000_000


@dataclass(frozen=True)
class Format:
    """What a format that we write can hold. A bit depth of 32 is floating point."""

    suffixes: tuple[str, ...]
    bit_depths: tuple[int, ...]
    longest_side: int
    alpha: bool = True
    cmyk: bool = False
    iptc: bool = True


FORMATS = {
    "jpeg": Format((".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"), (8,), 65500, alpha=False, cmyk=True),
    "png": Format((".png",), (8, 16), 2**31 - 1),
    "tiff": Format((".tif", ".tiff"), (8, 16, 32), 2**31 - 1, cmyk=True),
    "webp": Format((".webp",), (8,), 16383, iptc=False),
    "avif": Format((".avif",), (8, 10, 12), 16384, iptc=False),
    "heic": Format((".heic", ".heif", ".hif"), (8, 10, 12), 65535, iptc=False),
}
_BY_SUFFIX = {suffix: name for name, kind in FORMATS.items() for suffix in kind.suffixes}
_RAW_SUFFIX = re.compile(
    r"\.(3fr|arq|arw|bay|cap|cr2|cr3|crw|cs1|dc2|dcr|dcs|dng|drf|erf|fff|iiq|k25|kc2|kdc|mdc|mef|mos|mrw|nef"
    r"|nrw|orf|ori|pef|ptx|pxn|qtk|raf|raw|rdc|rw2|rwl|sr2|srf|srw|sti|x3f)",
    re.IGNORECASE,
)
# The first match wins. Most RAW formats begin as a TIFF does, and only their tags tell them apart.
_SIGNATURES = {
    "jpeg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG\r\n\x1a\n",
    "webp": rb"RIFF....WEBP",
    "raw": rb"....ftypcrx |II\*\0....CR|II[RU]|MMOR|II....HEAPCCDR|FUJIFILM|\0MRM|FOVb",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "avif": rb"....ftyp(....){0,6}avi[fs]",
    "heic": rb"....ftyp(he[iv][cxms]|mif1|msf1)",
}


@dataclass(frozen=True)
class SaveOptions:
    """How to write a result. None keeps what the input has.

    `format` is a name or suffix, such as `jpeg` or `.tif`. `quality`, from 1 to 100, affects lossy formats.
    """

    format: str | None = None
    quality: int | None = None
    bit_depth: int | None = None
    strip_metadata: bool = False

    def __post_init__(self) -> None:
        if self.format is not None:
            name = _BY_SUFFIX.get("." + self.format.strip().lower().lstrip("."))
            if name is None:
                raise SettingError(
                    f"cannot write {self.format!r} files; the formats are {', '.join(FORMATS)}"
                )
            object.__setattr__(self, "format", name)
        if self.quality is not None and self.quality not in range(1, 101):
            raise SettingError(f"quality must be a whole number from 1 to 100, not {self.quality!r}")
        depths = FORMATS[self.format].bit_depths if self.format else (8, 10, 12, 16, 32)
        if self.bit_depth is not None and self.bit_depth not in depths:
            choices = " or ".join(map(str, depths))
            raise SettingError(f"{self.format or 'the'} bit depth must be {choices}, not {self.bit_depth!r}")


def sniff(head: bytes) -> str | None:
    """The format that a file's first bytes announce."""
    return next((name for name, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL)), None)


def format_of(path: Path) -> str | None:
    """The format that a file's name announces: a key of FORMATS, or `raw`."""
    return "raw" if is_raw(path) else _BY_SUFFIX.get(path.suffix.lower())


def is_raw(path: Path) -> bool:
    return bool(_RAW_SUFFIX.fullmatch(path.suffix))


def is_photo(path: Path) -> bool:
    """Whether the name is a photo's. macOS writes a `._NAME` beside each file on a foreign disk."""
    return format_of(path) is not None and not path.name.startswith("._")


def output_suffix(path: Path, options: SaveOptions) -> str:
    """The suffix for the result of `path`: its own, as it is spelt, unless the format changes."""
    own = format_of(path)
    target = options.format or ("tiff" if own == "raw" else own)
    if target is None or (target == own and path.suffix.lower() != ".mpo"):
        return path.suffix
    return FORMATS[target].suffixes[0]
