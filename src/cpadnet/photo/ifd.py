"""Small changes to a classic TIFF structure, which is also what an EXIF block is.

Maker notes hold offsets that no library knows in full, so nothing here moves a byte that is already there.
"""

import struct

EMPTY = b"II*\0\x08\0\0\0" + bytes(6)
BYTE, SHORT, LONG, RATIONAL, UNDEFINED = 1, 3, 4, 5, 7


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
            count = len(value) // {SHORT: 2, LONG: 4, RATIONAL: 8}.get(kind, 1)
            if len(value) > 4:
                value, tail = self._long(end + len(tail)), tail + value + bytes(len(value) % 2)
            entries[tag] = struct.pack(self.order + "HI4s", kind, count, value)
        table = b"".join(struct.pack(self.order + "H10s", *entry) for entry in sorted(entries.items()))
        return tail + struct.pack(self.order + "H", len(entries)) + table + bytes(4), self._long(
            end + len(tail)
        )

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
