"""Matrix ICC profiles: telling whether one is linear, and making one for colour that has none."""

import struct

import numpy as np

Primaries = tuple[float, ...]  # x and y of red, green, blue and white

_D65 = (0.3127, 0.3290)
_D50_XYZ = np.array([0.9642, 1.0, 0.8249])
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
SRGB: Primaries = (0.64, 0.33, 0.30, 0.60, 0.15, 0.06, *_D65)
ADOBE_RGB: Primaries = (0.64, 0.33, 0.21, 0.71, 0.15, 0.06, *_D65)
REC_2020: Primaries = (0.708, 0.292, 0.170, 0.797, 0.131, 0.046, *_D65)
_P3 = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
_CICP_PRIMARIES = {
    9: ("Rec. 2020", REC_2020),
    11: ("DCI-P3", (*_P3, 0.314, 0.351)),
    12: ("Display P3", (*_P3, *_D65)),
}
_LINEAR, _PQ, _HLG = 8, 16, 18
HDR_TRANSFERS = (_PQ, _HLG)


def _fixed(*values: float) -> bytes:
    return struct.pack(f">{len(values)}i", *(round(value * 65536) for value in values))


SRGB_CURVE = b"para\0\0\0\0\0\3\0\0" + _fixed(2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)


def gamma_curve(gamma: float) -> bytes:
    return b"para\0\0\0\0\0\0\0\0" + _fixed(gamma)


def is_linear(profile: bytes) -> bool:
    """Whether the samples are in proportion to light, or nearly."""
    try:
        tags = _read(profile)
        curve = tags.get(b"gTRC") or tags[b"kTRC"]
        if curve[:4] == b"para":
            return abs(struct.unpack_from(">i", curve, 12)[0] / 65536 - 1) < 0.2
        table = np.frombuffer(curve, ">u2", struct.unpack_from(">I", curve, 8)[0], 12)
    except KeyError, ValueError, struct.error:
        return False
    if len(table) < 2:
        return not len(table) or abs(table[0] / 256 - 1) < 0.2
    probes = np.array([0.25, 0.5])
    return np.allclose(np.interp(probes, np.linspace(0, 1, len(table)), table) / 65535, probes, rtol=0.2)


def with_curve(profile: bytes | None, name: str, curve: bytes, *, grey: bool) -> bytes:
    """The primaries of `profile`, or sRGB's, with another tone curve."""
    tags = _read(profile) if profile else {}
    if grey or b"rXYZ" not in tags:
        return build(name, SRGB, curve, grey=grey)
    return _write(
        name, {key: tags[key] for key in (b"rXYZ", b"gXYZ", b"bXYZ", b"chad") if key in tags}, curve
    )


def grey_as_rgb(profile: bytes) -> bytes | None:
    curve = _read(profile).get(b"kTRC")
    return curve and build("Grey", SRGB, curve)


def from_cicp(cicp: tuple[int, int], *, grey: bool) -> bytes | None:
    """None for sRGB. An HDR profile names its transfer, and tone-maps for software that ignores that."""
    primaries, transfer = cicp
    name, points = _CICP_PRIMARIES.get(primaries, ("sRGB", SRGB))
    if transfer in HDR_TRANSFERS:
        label = b"cicp\0\0\0\0" + bytes((primaries, transfer, 0, 1))
        name += " PQ" if transfer == _PQ else " HLG"
        return build(name, points, _hdr_curve(transfer), grey=grey, extra={} if grey else {b"cicp": label})
    if gamma := {4: 2.2, 5: 2.8, _LINEAR: 1.0, 17: 2.6}.get(transfer):
        return build(f"{name}, gamma {gamma}", points, gamma_curve(gamma), grey=grey)
    return None if points is SRGB else build(name, points, SRGB_CURVE, grey=grey)


def hdr_cicp(profile: bytes | None) -> tuple[int, int] | None:
    """The primaries and transfer that an HDR profile names."""
    label = _read(profile or b"").get(b"cicp", b"")
    return (label[8], label[9]) if len(label) > 9 and label[9] in HDR_TRANSFERS else None


def build(
    name: str,
    primaries: Primaries,
    curve: bytes,
    *,
    grey: bool = False,
    extra: dict[bytes, bytes] | None = None,
) -> bytes:
    if grey:
        return _write(name, {}, curve)
    x, y = np.reshape(primaries, (4, 2)).T
    points = np.stack([x, y, 1 - x - y]) / y
    colours, white = points[:, :3], points[:, 3]
    adapt = np.linalg.inv(_BRADFORD) @ np.diag(_BRADFORD @ _D50_XYZ / (_BRADFORD @ white)) @ _BRADFORD
    columns = (adapt @ (colours * np.linalg.solve(colours, white))).T
    tags = {key: _xyz(column) for key, column in zip((b"rXYZ", b"gXYZ", b"bXYZ"), columns, strict=True)}
    return _write(name, tags | {b"chad": b"sf32\0\0\0\0" + _fixed(*adapt.ravel())} | (extra or {}), curve)


def _hdr_curve(transfer: int) -> bytes:
    """ITU-R BT.2100 signal to light, with BT.2408's reference white near 1 and a shoulder above 0.6."""
    signal = np.linspace(0, 1, 1024)
    if transfer == _PQ:
        root = signal ** (1 / 78.84375)
        nits = 10000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578)
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
    light = nits / 203
    light = np.where(light < 0.6, light, 1 - 0.16 / np.maximum(light - 0.2, 0.4))
    return b"curv\0\0\0\0" + struct.pack(">I", len(light)) + np.rint(light * 65535).astype(">u2").tobytes()


def _xyz(values: np.ndarray) -> bytes:
    return b"XYZ \0\0\0\0" + _fixed(*values)


def _text(text: str) -> bytes:
    return b"mluc" + struct.pack(">3I4s2I", 0, 1, 12, b"enUS", 2 * len(text), 28) + text.encode("utf-16-be")


def _read(profile: bytes) -> dict[bytes, bytes]:
    count = min(int.from_bytes(profile[128:132]), (len(profile) - 132) // 12)
    entries = (struct.unpack_from(">4s2I", profile, 132 + 12 * index) for index in range(count))
    return {key: profile[start : start + size] for key, start, size in entries}


def _write(name: str, colourants: dict[bytes, bytes], curve: bytes) -> bytes:
    """An ICC 4.4 display profile: RGB if it has colourants, or else grey."""
    curves = dict.fromkeys((b"rTRC", b"gTRC", b"bTRC") if colourants else (b"kTRC",), curve)
    tags = {b"desc": _text(name), b"cprt": _text("CC0"), b"wtpt": _xyz(_D50_XYZ)} | colourants | curves
    table, body = struct.pack(">I", len(tags)), b""
    start = 132 + 12 * len(tags)
    for key, value in tags.items():
        table += struct.pack(">4s2I", key, start + len(body), len(value))
        body += value + bytes(-len(value) % 4)
    kind = b"\4\x40\0\0mntr" + (b"RGB " if colourants else b"GRAY") + b"XYZ "
    header = struct.pack(">I4x16s6H4s28x", start + len(body), kind, 2025, 1, 1, 0, 0, 0, b"acsp")
    return (header + _fixed(*_D50_XYZ)).ljust(128, b"\0") + table + body
