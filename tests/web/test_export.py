"""Exports, and the commands that stand for them."""

import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cpadnet.photo import read_info
from cpadnet.web.command import quote_posix, quote_powershell

EDITS = {
    "iso": 12800,
    "exposure_s": 1 / 250,
    "f_number": 5.6,
    "strength": 0.65,
    "luma": 0,
    "chroma": 1.35,
    "strokes": [{"amount": 0.5, "radius": 0.2, "points": [[0.2, 0.2], [0.7, 0.6]]}],
}


def statuses(results):
    return [result["status"] for result in results]


def test_each_photo_has_its_own_settings_and_its_own_errors(client, folder):
    (folder / "c.jpg").write_bytes(b"")
    client.json("PUT", f"edits/{client.ids()['a.jpg']}", {"strength": 0.5})
    results = client.export()
    assert statuses(results) == ["failed", "denoised", "denoised"]
    assert results[0]["text"].startswith("c.jpg: ")
    controls = [read_info(folder / name).record["controls"] for name in ("a_denoised.jpg", "b_denoised.png")]
    assert controls == [{"strength": 0.5}, {}]

    result = client.ids()["a_denoised.jpg"]
    assert statuses(client.export()) == ["failed", "skipped", "skipped"]
    assert statuses(client.export(result)) == ["denoised"]


def test_only_earlier_exports_are_replaced_and_only_on_request(client, folder, make_photo):
    a, b = client.ids().values()
    theirs = make_photo(folder / "b_denoised.png", seed=5).read_bytes()
    assert statuses(client.export(b, overwrite=True)) == ["failed"]
    assert (folder / "b_denoised.png").read_bytes() == theirs
    assert "--overwrite" not in client.json("POST", f"photos/{b}/command", {"overwrite": True})

    client.export(a)
    client.json("PUT", f"edits/{a}", {"strength": 0.5})
    assert "Replace earlier exports" in client.export(a)[0]["text"]
    assert client.json("POST", f"photos/{a}/command", {"overwrite": True}).endswith("--overwrite")
    assert statuses(client.export(a, overwrite=True)) == ["denoised"]


def test_downloads_leave_the_folder_alone(client, folder):
    (result,) = client.export(client.ids()["a.jpg"], place="download", format="tiff", bit_depth=16)
    response = client.get(f"export/files/{result['download']}")
    assert "a_denoised.tif" in response.headers["content-disposition"]
    assert read_info(response.content).bit_depth == 16
    assert len(list(folder.iterdir())) == 2


def test_cancel_leaves_only_whole_files(client, folder):
    for number in range(300):
        shutil.copy(folder / "a.jpg", folder / f"{number}.jpg")
    client.ids()
    client.json("POST", "export", {"options": {"place": "subfolder"}})
    client.json("DELETE", "export")
    progress = client.json("GET", "export")
    assert not progress["running"]
    assert len(list(folder.glob("denoised/*"))) == len(progress["results"]) < progress["total"]


def test_bad_options_are_refused_before_any_work(client):
    response = client.post("export", json={"options": {"format": "jpeg", "bit_depth": 16}})
    assert "bit depth" in response.json()["detail"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not allow such names")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ('-it\'s $(touch x) `é` "[1]"!.jpg', {"place": "subfolder", "format": "png", "bit_depth": 16}),
        (os.fsdecode(b"caf\xe9\n%s\\.jpg"), {"quality": 80, "strip_metadata": True}),
    ],
)
def test_the_command_makes_the_same_file(client, folder, shell, name, options):
    (folder / "b.png").unlink()
    source = (folder / "a.jpg").rename(folder / name)
    (photo,) = client.ids().values()
    client.json("PUT", f"edits/{photo}", EDITS)
    command = client.json("POST", f"photos/{photo}/command", options)
    assert command.isprintable()
    assert statuses(client.export(photo, **options)) == ["denoised"]
    (output,) = (path for path in folder.rglob("*") if path.is_file() and path != source)
    exported = output.read_bytes()
    output.unlink()
    shell(command)
    assert output.read_bytes() == exported


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")
@given(st.binary(max_size=12) | st.text(max_size=12).map(os.fsencode))
def test_any_name_survives_the_shell(stem):
    path = b"/" + stem.replace(b"\0", b"") + b".jpg"
    assert subprocess.check_output(["sh", "-c", f"printf %s {quote_posix(os.fsdecode(path))}"]) == path


def test_powershell_quoting():
    assert quote_powershell(r"C:\photos\a.jpg") == r"C:\photos\a.jpg"
    assert quote_powershell("Jo's $x \u2019.jpg") == "'Jo''s $x \u2019\u2019.jpg'"
