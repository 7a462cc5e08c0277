"""Showing users' text in a terminal."""

import sys
import unicodedata

# Controls, undecodable bytes and line breaks; and the marks that reverse the direction of a line.
_UNSAFE_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
_UNSAFE_DIRECTIONS = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def printable(text: object) -> str:
    """One line that a terminal shows and does not obey: control characters are spelled out."""
    return "".join(
        ascii(character)[1:-1]
        if unicodedata.category(character) in _UNSAFE_CATEGORIES
        or unicodedata.bidirectional(character) in _UNSAFE_DIRECTIONS
        else character
        for character in str(text)
    )


def fail(message: object) -> None:
    """Report a fault in one line on standard error."""
    print(f"cpadnet: {printable(message)}", file=sys.stderr)
