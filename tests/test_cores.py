import pytest

from cpadnet import cores


@pytest.mark.parametrize(
    ("vendor", "flags", "slow"),
    [
        ("GenuineIntel", "avx512_bf16 avx512_fp16", True),
        ("GenuineIntel", "avx512_bf16 amx_bf16 avx512_fp16 amx_tile", False),
        ("GenuineIntel", "avx512_bf16", False),
        ("AuthenticAMD", "avx512_bf16 avx512_fp16", False),
    ],
)
def test_bf16_is_slow_on_a_recent_xeon_without_amx(monkeypatch, tmp_path, vendor, flags, slow):
    listing = tmp_path / "cpuinfo"
    listing.write_text(f"vendor_id\t: {vendor}\nflags\t\t: avx2 {flags}\n\n" * 300)
    monkeypatch.setattr(cores, "_CPUINFO", listing)
    assert cores.bf16_is_slow() is slow


def test_a_system_that_lists_no_flags_keeps_bf16(monkeypatch, tmp_path):
    monkeypatch.setattr(cores, "_CPUINFO", tmp_path / "absent")
    assert not cores.bf16_is_slow()
