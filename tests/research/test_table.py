import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from cpadnet import Camera, DataError
from cpadnet.datasets import open_pairs, read_rgb

ROW = "noisy/0.png,clean/0.png"


def rewritten(trees, text, encoding="utf-8"):
    path = trees.table() / "pairs.csv"
    path.write_bytes(text.encode(encoding))
    return path


def test_a_table_gives_its_pairs_and_settings(trees):
    folder = trees.table()
    pairs = open_pairs(folder)
    assert (pairs.name, len(pairs), pairs.shape(1)) == ("own", 3, (40, 56))
    assert (pairs.pairs[1].camera, pairs.pairs[1].scene) == (Camera(800, 2, 8, "Beta"), "scene1")
    assert np.array_equal(pairs.read(1)[1], Image.open(folder / "clean/1.png"))
    assert open_pairs(folder / "pairs.csv").pairs == pairs.pairs


@pytest.mark.parametrize(
    "text",
    [
        f"noisy,clean,iso,exposure_s,f_number\n{ROW},3200,1/250,f/2.8",
        "\ufeffNoisy;CLEAN;ISO;Exposure (s);F-Number\r\n"
        "noisy\\0.png;clean\\0.png;3.200;0,004;2,8\r\n;;;;\r\n",
        "sep=;\nMy pairs, 2026\n\naperture;shutter speed;iso;clean;noisy\n"
        "F2,8;1/250s;ISO3200;clean/0.png;noisy/0.png",
        "noisy\tclean\tiso\texposure_s\tf_number\tnotes\rnoisy/0.png\tclean/0.png\t3200.0\t4E-03\t2.8\ta, b",
        f',noisy,clean,iso,exposure_s,f_number,\n0,{ROW}, "3,200", 0.004 ,2.8,\n',
    ],
)
def test_spreadsheet_spellings_read_alike(trees, text):
    (pair,) = open_pairs(rewritten(trees, text)).pairs
    assert pair.camera == Camera(3200, 0.004, 2.8)
    assert pair.noisy.path == trees.root / "own/noisy/0.png"


def test_empty_cells_and_placeholders_are_unknown(trees):
    path = rewritten(trees, f"noisy,clean,iso,exposure_s,f_number,camera\n{ROW},,N/A,-")
    assert open_pairs(path).pairs[0].camera == Camera()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("before,after\na,b", "no header row"),
        ("noisy,clean,iso\n", "holds no pairs"),
        (f"noisy,clean,shutter\n{ROW},250", "line 2: .*1/250 or 250s"),
        (f"noisy,clean,exposure_s\n{ROW},Jan-60", "line 2: 'Jan-60' is not a shutter"),
        (f"noisy,clean,f_number\n{ROW},2,8", "line 2: more cells"),
        (f"noisy,clean,iso,exposure_ms\n{ROW},100,4", "unknown column 'exposure_ms'.* exposure_s"),
        (f"noisy,clean,iso,ISO\n{ROW},1,2", "more than one column"),
        ("noisy,clean,iso\nnoisy/0.png,,100", "line 2: no clean file"),
        ("noisy,clean,iso\nnoisy/7.png,clean/8.png,100", "7.png: no such file; .*8.png: no such file"),
        (f"noisy,clean,camera\n{ROW},é", "CSV UTF-8"),
    ],
)
def test_faults_are_named(trees, text, message):
    with pytest.raises(DataError, match=message):
        open_pairs(rewritten(trees, text, "cp1252"))


def test_pictures_of_different_sizes_are_named(trees):
    folder = trees.table()
    trees.save(folder / "clean/1.png", trees.pair((40, 50))[1])
    with pytest.raises(DataError, match=r"noisy/1.png is 56 x 40 but .*clean/1.png is 50 x 40"):
        open_pairs(folder)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_16_bits_are_kept_and_an_8_bit_partner_is_widened(trees, suffix):
    path = rewritten(trees, f"noisy,clean,iso\nnoisy/0.png,deep{suffix},100")
    deep = trees.random.integers(0, 65536, (40, 56, 3), np.uint16)
    cv2.imwrite(str(path.with_name(f"deep{suffix}")), deep[..., ::-1])
    noisy, clean = open_pairs(path).read(0)
    assert np.array_equal(clean, deep)
    assert np.array_equal(noisy, read_rgb(path.parent / "noisy/0.png").astype(int) * 257)
    assert np.array_equal(open_pairs(path).read_patch(0, 3, 5, 32)[1], deep[3:35, 5:37])


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
def test_pictures_are_turned_as_displayed(trees, suffix):
    path = rewritten(trees, f"noisy,clean,iso\nturned{suffix},clean/0.png,100")
    upright, exif = read_rgb(path.parent / "clean/0.png"), Image.Exif()
    exif[0x0112] = 6
    trees.save(path.with_name(f"turned{suffix}"), np.rot90(upright), exif=exif, quality=95)
    assert np.abs(open_pairs(path).read(0)[0] - upright.astype(int)).mean() < 2


def test_8_bit_pairs_need_only_numpy_and_pillow(trees):
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["cv2", "exiv2", "pyvips", "rawpy", "scipy", "torch"]))
from cpadnet.datasets import open_pairs
print(open_pairs({str(trees.table())!r}).read_patch(0, 1, 2, 16)[0].shape)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "(16, 16, 3)\n"
