"""The text of a list or table."""

from pathlib import Path

from cpadnet.errors import DataError


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise DataError(f"{path}: cannot be read: {error.strerror}") from error
    except UnicodeError as error:
        raise DataError(
            f"{path}: not UTF-8 text; save it as UTF-8 (in a spreadsheet, 'CSV UTF-8')"
        ) from error


def read_lines(path: Path) -> list[tuple[int, str]]:
    """Numbered lines, without blank ones and # comments."""
    lines = enumerate((line.strip() for line in read_text(path).split("\n")), 1)
    return [(number, line) for number, line in lines if line and not line.startswith("#")]
