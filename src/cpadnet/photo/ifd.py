"""The first directory of a classic TIFF structure, which is also what an EXIF block is."""

import struct

EMPTY = b"II*\0\x08\0\0\0" + bytes(6)
BYTE, SHORT, LONG, RATIONAL, UNDEFINED = 1, 3, 4, 5, 7
_CODES = {BYTE: "B", SHORT: "H", LONG: "I", RATIONAL: "I", UNDEFINED: "B"}


class Directory:
    """Changes go in a new directory at the end of the file, so that no offset in the old one moves."""

    def __init__(self, structure: bytes) -> None:
        self.order = "<" if structure[:2] == b"II" else ">"
        (start,) = struct.unpack_from(self.order + "I", structure, 4)
        (count,) = struct.unpack_from(self.order + "H", structure, start)
        entries = (
            struct.unpack_from(self.order + "H10s", structure, start + 2 + 12 * n) for n in range(count)
        )
        self._entries: dict[int, bytes] = dict(entries)
        self._added: dict[int, tuple[int, bytes]] = {}

    def __contains__(self, tag: int) -> bool:
        return tag in self._entries

    def set(self, tag: int, kind: int, values: bytes | list[int]) -> None:
        if not isinstance(values, bytes):
            values = struct.pack(f"{self.order}{len(values)}{_CODES[kind]}", *values)
        self._added[tag] = (kind, values)

    def serialise(self, end: int) -> tuple[bytes, bytes]:
        """Bytes 4 to 8 of a file that is `end` bytes long so far, and what to append to it."""
        entries, tail = dict(self._entries), bytes(end % 2)
        for tag, (kind, value) in self._added.items():
            count = len(value) // {SHORT: 2, LONG: 4, RATIONAL: 8}.get(kind, 1)
            if len(value) > 4:
                value, tail = self._long(end + len(tail)), tail + value + bytes(len(value) % 2)
            entries[tag] = struct.pack(self.order + "HI4s", kind, count, value)
        table = b"".join(struct.pack(self.order + "H10s", *entry) for entry in sorted(entries.items()))
        return self._long(end + len(tail)), tail + struct.pack(
            self.order + "H", len(entries)
        ) + table + bytes(4)

    def _long(self, value: int) -> bytes:
        return struct.pack(self.order + "I", value)
