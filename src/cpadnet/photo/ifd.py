"""Small changes to a classic TIFF structure, which is also what an EXIF block is.

Maker notes hold offsets that no library knows in full, so nothing here moves a byte that is already there.
"""

import struct

from cpadnet.photo.vips import Data

BYTE, ASCII, SHORT, LONG, RATIONAL, UNDEFINED = 1, 2, 3, 4, 5, 7
_SIZES = {
    3: 2,
    4: 4,
    5: 8,
    8: 2,
    9: 4,
    10: 8,
    11: 4,
    12: 8,
    13: 4,
    16: 8,
    18: 8,
}  # of types longer than a byte
_SUBDIRECTORIES = (0x8769, 0x8825, 0xA005)  # EXIF, GPS and interoperability


def empty(order: str = "<") -> bytes:
    return (b"II" if order == "<" else b"MM") + struct.pack(order + "HI6x", 42, 8)


class Directory:
    """The first directory of a structure. `entries` maps each tag to its type, count and value or offset."""

    def __init__(self, structure: bytes) -> None:
        self.order = "<" if structure[:2] == b"II" else ">"
        (start,) = struct.unpack_from(self.order + "I", structure, 4)
        (count,) = struct.unpack_from(self.order + "H", structure, start)
        self.link = start + 2 + 12 * count  # where the next directory's offset is
        self.entries: dict[int, bytes] = dict(
            struct.iter_unpack(self.order + "H10s", structure[start + 2 : self.link])
        )
        self._added: dict[int, tuple[int, bytes]] = {}

    def set(self, tag: int, kind: int, values: bytes | list[int]) -> None:
        if not isinstance(values, bytes):
            values = struct.pack(f"{self.order}{len(values)}{'H' if kind == SHORT else 'I'}", *values)
        self._added[tag] = (kind, values)

    def serialise(self, end: int) -> tuple[bytes, bytes]:
        """The changed directory, to append to a file of `end` bytes, and bytes 4 to 8 that lead to it."""
        entries, tail = dict(self.entries), bytes(end % 2)
        for tag, (kind, value) in self._added.items():
            count = len(value) // _SIZES.get(kind, 1)
            if len(value) > 4:
                value, tail = self._long(end + len(tail)), tail + value + bytes(len(value) % 2)
            entries[tag] = struct.pack(self.order + "HI4s", kind, count, value)
        table = b"".join(struct.pack(self.order + "H10s", *entry) for entry in sorted(entries.items()))
        return tail + struct.pack(self.order + "H", len(entries)) + table + bytes(4), self._long(
            end + len(tail)
        )

    def appended_to(self, structure: bytes) -> bytes:
        tail, pointer = self.serialise(len(structure))
        return structure[:4] + pointer + structure[8:] + tail

    def _long(self, value: int) -> bytes:
        return struct.pack(self.order + "I", value)


def replace_number(structure: bytes, tag: int, old: int, new: int) -> bytes:
    """Change a one-number entry in whichever directory it is. A maker note may have its own byte order."""
    for order in "<>":
        for kind, layout in ((SHORT, "HHIH"), (LONG, "HHII")):
            if kind == LONG or max(old, new) < 2**16:
                before, after = (struct.pack(order + layout, tag, kind, 1, value) for value in (old, new))
                structure = structure.replace(before, after)
    return structure


def from_big_tiff(data: Data) -> bytes:
    """A BigTIFF's first directory, with its EXIF and GPS, as a classic TIFF without pixels."""
    order = "<" if data[:2] == b"II" else ">"
    classic = empty(order)

    def convert(place: bytes, depth: int) -> bytes:
        nonlocal classic
        (start,) = struct.unpack(order + ("Q" if len(place) == 8 else "I"), place)
        (count,) = struct.unpack_from(order + "Q", data, start)
        directory = Directory(empty(order))
        for tag, kind, number, value in struct.iter_unpack(
            order + "HHQ8s", data[start + 8 : start + 8 + 20 * count]
        ):
            size = number * _SIZES.get(kind, 1)
            if tag in _SUBDIRECTORIES and depth < 2:
                directory.set(tag, LONG, convert(value[:size], depth + 1))
            elif kind <= 12 and size <= len(data):  # the later types are offsets to pixels
                (offset,) = struct.unpack(order + "Q", value)
                directory.set(tag, kind, value[:size] if size <= 8 else data[offset : offset + size])
        tail, pointer = directory.serialise(len(classic))
        classic += tail
        return pointer

    pointer = convert(data[8:16], 0)
    return classic[:4] + pointer + classic[8:]
