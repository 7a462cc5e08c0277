"""One photo at a time: names, controls, and what `-o` may and may not replace."""

import os
import stat
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from cpadnet import Camera, __version__
from cpadnet.cli.display import printable


def test_result_lies_beside_the_photo_and_its_line_gives_the_values_used(cpadnet, shoot, tree):
    shoot("night.JPG")
    ran = cpadnet("denoise", "night.JPG", "--shutter", "1/250s")
    assert (ran.status, ran.err) == (0, "")
    assert ran.out.startswith("night.JPG -> night_denoised.JPG (ISO 3200, 1/250 s, f/2.8;")
    assert list(tree()) == ["night.JPG", "night_denoised.JPG"]


def test_command_and_library_write_the_same_pixels(cpadnet, shoot, denoiser):
    shoot("a.jpg")
    Image.linear_gradient("L").resize((48, 32)).save("mask.png")
    typed = [
        "--iso",
        "ISO6400",
        "--f-number",
        "F5,6",
        "--strength",
        "1,5",
        "--luma",
        "50%",
        "--mask",
        "mask.png",
    ]
    assert cpadnet("denoise", "a.jpg", "-o", "new/typed.png", *typed).status == 0
    controls = {"override": Camera(iso=6400, f_number=5.6), "strength": 1.5, "luma": 0.5, "mask": "mask.png"}
    denoiser.denoise_file("a.jpg", "called.png", **controls)
    assert Image.open("new/typed.png").format == "PNG"
    assert np.array_equal(Image.open("new/typed.png"), Image.open("called.png"))


@pytest.mark.parametrize(
    ("output", "written"),
    [
        ("clean", "clean/a.jpg"),
        ("v1.x/", "v1.x/a.jpg"),
        ("2024.05", "2024.05/a.jpg"),
        (".", "a_denoised.jpg"),
    ],
)
def test_output_may_be_a_folder(cpadnet, shoot, tree, output, written):
    shoot("a.jpg")
    assert cpadnet("denoise", "a.jpg", "-o", output).status == 0
    assert set(tree()) == {"a.jpg", written}


@pytest.mark.parametrize("output", ["a.png", "sub/../a.png", "soft.png", "hard.png", "mask.png"])
def test_an_input_is_never_overwritten(cpadnet, shoot, tree, output):
    shoot("a.png", "mask.png", "sub/other.png")
    Path("soft.png").symlink_to("a.png")
    Path("hard.png").hardlink_to("a.png")
    before = tree()
    ran = cpadnet("denoise", "a.png", "--mask", "mask.png", "-o", output, "--overwrite")
    assert ran.status == 1
    assert "is an input" in ran.err
    assert tree() == before


def test_an_existing_output_is_replaced_only_on_request(cpadnet, shoot):
    shoot("a.jpg")
    Path("b.jpg").write_text("precious")
    ran = cpadnet("denoise", "a.jpg", "-o", "b.jpg")
    assert (ran.status, Path("b.jpg").read_text()) == (1, "precious")
    assert ran.err == "cpadnet: b.jpg: already exists; --overwrite replaces it\n"
    assert cpadnet("denoise", "a.jpg", "-o", "b.jpg", "--overwrite").status == 0
    assert Image.open("b.jpg").size == (48, 32)


def test_a_result_that_is_singled_out_is_denoised_again(cpadnet, shoot):
    shoot("a.png")
    cpadnet("denoise", "a.png", "-o", "once.png")
    assert cpadnet("denoise", "once.png", "-o", "twice.png", "--json").lines[0]["status"] == "denoised"


def test_in_place_keeps_permissions_and_links_and_happens_once(cpadnet, shoot, tree):
    shoot("a.png")
    Path("a.png").chmod(0o640)
    Path("link.png").symlink_to("a.png")
    before = tree()
    assert cpadnet("denoise", "link.png", "--in-place").status == 0
    after = tree()
    assert after.keys() == before.keys()
    assert after["a.png"] != before["a.png"]
    assert Path("link.png").is_symlink()
    assert stat.S_IMODE(Path("a.png").stat().st_mode) == 0o640
    assert "denoised, with other controls" in cpadnet("denoise", "a.png", "--in-place", "--luma", "0").out
    assert tree() == after
    assert cpadnet("denoise", "a.png", "--in-place", "--overwrite").status == 0
    assert tree() != after


def test_in_place_never_loses_a_part_of_the_original(cpadnet, shoot, tree):
    shoot("a.jpg")
    page = Image.open("a.jpg").copy()
    page.save("pages.tif", save_all=True, append_images=[page])
    Path("a.nef").write_bytes(b"raw")
    before = tree()
    for arguments, cause in [
        (["pages.tif"], "would lose"),
        (["a.nef"], ".tif"),
        (["a.jpg", "--format", "png"], ".png"),
    ]:
        ran = cpadnet("denoise", *arguments, "--in-place")
        assert ran.status == 1
        assert cause in ran.err
    assert tree() == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--shutter", "250"], "1/250 or 250s"),
        (["--strength", "3"], "from 0 to 2"),
        (["--luma", "much"], "'much'"),
        (["--chroma", "nan"], "from 0 to 2"),
        (["--quality", "0"], "1 to 100"),
        (["-o", "out.gif"], "gif"),
        (["-o", ""], "empty"),
        (["", "--in-place"], "empty"),
        (["-o", "out.png", "--format", "tiff"], "contradicts"),
        (["-o", "out", "--in-place"], "not both"),
        (["a.jpg", "-o", "out.jpg"], "give a folder"),
    ],
)
def test_a_bad_option_is_one_line_and_nothing_is_written(cpadnet, shoot, tree, arguments, cause):
    shoot("a.jpg")
    ran = cpadnet("denoise", "a.jpg", *arguments)
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert cause in ran.err
    assert list(tree()) == ["a.jpg"]


def test_names_stay_text_in_the_terminal(cpadnet, shoot):
    name = "[red]\x1b[2J\n\u202e" + os.fsdecode(b"\xe9") + ".jpg"
    shoot(name)
    assert cpadnet("denoise", name).out.startswith(r"[red]\x1b[2J\n\u202e\udce9.jpg -> ")
    again = cpadnet("denoise", name, "--json").lines[0]
    assert (again["file"], again["status"]) == (name, "skipped")
    assert printable("café 夜") == "café 夜"


def test_the_longest_name_is_shortened_to_fit(cpadnet, shoot):
    shoot("夜" * 83 + ".jpg")
    assert cpadnet("denoise", ".", "--json").lines[0]["output"] == "夜" * 80 + "_denoised.jpg"


def test_version(cpadnet):
    assert cpadnet("--version").out == f"cpadnet {__version__}\n"


def test_help_loads_no_heavy_library(spawn):
    heavy = "{'numpy', 'rich', 'pyvips', 'PIL', 'torch', 'openvino'}"
    setup = (
        f"import atexit, sys; atexit.register(lambda: print('loaded:', sorted({heavy} & set(sys.modules))))"
    )
    out, _ = spawn("denoise", "--help", setup=setup).communicate(timeout=60)
    assert "--in-place" in out
    assert out.endswith("loaded: []\n")


def test_a_command_that_loaded_pytorchs_compiler_ends_quietly(spawn):
    _, errors = spawn("--version", setup="import torch._dynamo").communicate(timeout=60)
    assert errors == ""
