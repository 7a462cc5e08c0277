"""Folders: what is found, what it is called, and what a second run does."""

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cpadnet import photo
from cpadnet.batch import Found, Treatment, naming, plan, run
from cpadnet.controls import Controls


def statuses(ran):
    return {line["file"]: line["status"] for line in ran.lines}


def outputs(ran):
    return {line["file"]: line["output"] for line in ran.lines}


def test_the_tree_is_mirrored_and_other_files_are_passed_over(cpadnet, shoot, tree):
    photos = ["Été [1].JPG", "day 2/a.png", "day 2/late/b[Q=1].tif"]
    shoot(*(f"in/{name}" for name in [*photos, ".thumbnails/t.jpg", "@eaDir/t.jpg"]))
    for name in ("._Été [1].JPG", "Été [1].xmp", "clip.mov", "Thumbs.db"):
        Path("in", name).write_text("not a photo")
    Path("in/loop").symlink_to(".")
    assert cpadnet("denoise", "in", "-o", "flat").status == 0
    assert list(tree("flat")) == photos[:1]
    ran = cpadnet("denoise", "in", "-o", "deep", "--recursive")
    assert (ran.status, ran.err) == (0, "")
    assert set(tree("deep")) == set(photos)
    assert ran.out.splitlines()[-1].startswith("3 denoised in ")


@pytest.mark.parametrize(
    "options", [[], ["-o", "in/clean"], ["--strip-metadata"], ["--format", "webp"], ["--in-place"]]
)
def test_a_rerun_skips_all_and_leaves_its_own_results_alone(cpadnet, shoot, tree, options):
    shoot("in/a.jpg", "in/sub/b.png")
    assert cpadnet("denoise", "in", "-r", *options).status == 0
    before = tree()
    ran = cpadnet("denoise", "in", "-r", "--json", *options)
    assert (ran.status, statuses(ran)) == (0, {"in/a.jpg": "skipped", "in/sub/b.png": "skipped"})
    assert tree() == before


def test_a_rerun_knows_results_that_were_moved_with_their_photos(cpadnet, shoot):
    shoot("in/a.jpg")
    cpadnet("denoise", "in")
    shutil.copytree("in", "moved")
    assert statuses(cpadnet("denoise", "moved", "--json")) == {"moved/a.jpg": "skipped"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--iso", "100"], "other controls"),
        (["--quality", "50"], "other format"),
        (["--model", "cpadnet"], "another model"),
    ],
)
def test_a_rerun_says_what_differs_and_replaces_it_on_request(cpadnet, shoot, tree, options, cause):
    shoot("in/a.jpg")
    cpadnet("denoise", "in", "-o", "out")
    before = tree("out")
    ran = cpadnet("denoise", "in", "-o", "out", *options)
    assert (ran.status, tree("out")) == (1, before)
    assert cause in ran.err
    assert cpadnet("denoise", "in", "-o", "out", "--overwrite", *options).status == 0
    assert tree("out").keys() == before.keys()
    assert tree("out") != before


def test_a_rerun_notices_one_retouched_pixel_whatever_the_date(cpadnet, shoot):
    shoot("in/a.tif", size=(400, 300))
    cpadnet("denoise", "in", "-o", "out")
    data = bytearray(Path("in/a.tif").read_bytes())
    data[-1000] ^= 1
    Path("in/a.tif").write_bytes(data)
    os.utime("in/a.tif", (1, 1))
    assert "a different source" in cpadnet("denoise", "in", "-o", "out").err


def test_a_result_of_the_first_release_is_recognised(shoot, treatment):
    shoot("in/a.png")
    stored = {
        "version": 1,
        "source": {"name": "a.png", "size": 4, "head": "0" * 24, "hash": "0" * 24},
        "model": "fast@0123456789ab",
        "controls": {},
        "save": {},
    }
    original = photo.read_photo(Path("in/a.png"))
    Path("in/a_denoised.png").write_bytes(
        photo.encode_photo(original, original.pixels, treatment.save, stored).data
    )
    (outcome,) = plan([Path("in")], treatment)
    assert "made with a different source and another model;" in outcome.message


def test_overwrite_keeps_files_that_we_did_not_write(cpadnet, shoot, tree):
    shoot("in/a.jpg", "in/b.jpg", "out/a.jpg")
    precious = tree("out")["a.jpg"]
    ran = cpadnet("denoise", "in", "-o", "out", "--overwrite", "--json")
    assert (ran.status, statuses(ran)) == (1, {"in/a.jpg": "failed", "in/b.jpg": "denoised"})
    assert tree("out")["a.jpg"] == precious


def test_an_output_never_lands_on_another_input(cpadnet, shoot, tree):
    shoot("in/a.jpg", "in/a_denoised.jpg")
    before = tree()
    assert cpadnet("denoise", "in", "--overwrite").status == 0
    assert before.items() < tree().items()
    assert len(tree()) == 4


def test_a_mask_among_the_photos_is_left_alone(cpadnet, shoot):
    shoot("in/a.png", "in/mask.png")
    ran = cpadnet("denoise", "in", "--mask", "in/mask.png", "--in-place", "--json")
    assert statuses(ran) == {"in/a.png": "denoised"}


def test_clashing_names_are_parted_and_stay_put_as_photos_are_added(cpadnet, shoot, tree):
    shoot("b/x.png", "b/x.tif", "c/X.png")
    first = outputs(cpadnet("denoise", "b", "c", "-o", "out", "--format", "png", "--json"))
    assert first == {"b/x.png": "out/x.png", "b/x.tif": "out/x_tif.png", "c/X.png": "out/X_c.png"}
    shoot("a/x.png")
    ran = cpadnet("denoise", "a", "c", "b", "b/x.png", "-o", "out", "--format", "png", "--json")
    assert outputs(ran) == first | {"a/x.png": "out/x_a.png"}
    assert [line["status"] for line in ran.lines] == ["denoised", "skipped", "skipped", "skipped"]
    assert len(set(tree("out").values())) == 4


def test_separate_runs_over_a_pair_do_not_replace_each_other(cpadnet, shoot, tree):
    shoot("x.png", "x.tif")
    for name in ("x.tif", "x.png"):
        assert cpadnet("denoise", name, "--format", "jpeg", "--overwrite").status == 0
    assert set(tree()) == {"x.png", "x.tif", "x_denoised.jpg", "x_png_denoised.jpg"}


@given(
    st.sets(
        st.tuples(
            st.sampled_from(["a", "A", "b/a"]),
            st.sampled_from(["x", "X", "x_a", "x_cr2", "x_denoised", "\u00e9", "e\u0301"]),
            st.sampled_from([".jpg", ".JPG", ".cr2"]),
        )
    ),
    st.sampled_from([None, Path("out"), Path("a")]),
)
def test_every_photo_gets_a_name_of_its_own(parts, folder):
    sources = [Path(place, stem + suffix) for place, stem, suffix in sorted(parts)]
    choices = {source: naming.candidates(Found(source), ".jpg", folder) for source in sources}
    named = naming.assign(choices, sources, lambda *_: "open")
    folded = {str(path).lower().replace("e\u0301", "\u00e9") for path in named.values()}
    assert len(folded) == len(sources)
    assert not folded & {str(path).lower() for path in sources}


@pytest.mark.parametrize(("only", "chosen"), [("raw", "in/IMG.CR2"), ("jpeg", "in/img.jpg")])
def test_only_picks_one_of_a_pair_and_keeps_lone_photos(cpadnet, shoot, only, chosen):
    shoot("in/img.jpg", "in/lone.jpg")
    for name in ("in/IMG.CR2", "in/single.nef"):
        Path(name).touch()
    ran = cpadnet("denoise", "in", "--only", only, "--dry-run", "--json")
    assert set(statuses(ran)) == {chosen, "in/lone.jpg", "in/single.nef"}


def test_a_dry_run_writes_nothing_and_foretells_the_real_one(cpadnet, shoot, tree):
    shoot("in/a.jpg", "in/b.png", size=(200, 150))
    arguments = "denoise", "in", "-o", "out", "--format", "tiff", "--bit-depth", "16", "--json"
    dry = cpadnet(*arguments, "--dry-run")
    assert not Path("out").exists()
    assert "2 to denoise, about " in dry.err
    assert outputs(dry) == outputs(cpadnet(*arguments))
    for line in dry.lines:
        assert 0.5 < line["bytes"] / Path(line["output"]).stat().st_size < 2


def test_each_bad_photo_gets_one_line_and_the_rest_go_on(cpadnet, shoot, tree):
    shoot("in/cut.jpg", "in/good.jpg", size=(200, 150))
    os.truncate("in/cut.jpg", 4000)
    Path("in/empty.png").touch()
    Path("in/text.tif").write_text("no picture")
    Path("in/dangling.jpg").symlink_to("nowhere")
    ran = cpadnet("denoise", "in", "missing.jpg", "-o", "out", "--json")
    bad = ["in/cut.jpg", "in/dangling.jpg", "in/empty.png", "in/text.tif", "missing.jpg"]
    assert (ran.status, list(tree("out"))) == (1, ["good.jpg"])
    assert statuses(ran) == dict.fromkeys(bad, "failed") | {"in/good.jpg": "denoised"}
    *faults, summary = ran.err.splitlines()
    assert [line.split(": ")[1] for line in faults] == bad
    assert summary.endswith("5 failed")


def test_a_folder_without_photos_is_a_fault(cpadnet, shoot):
    shoot("in/sub/a.jpg")
    ran = cpadnet("denoise", "in")
    assert (ran.status, ran.err) == (1, "cpadnet: in: no photos found; --recursive searches subfolders\n")


def test_each_photo_may_have_its_own_controls(shoot, denoiser):
    shoot("in/0.png", "in/2.png")
    steps = plan([Path("in")], lambda source: Treatment(denoiser, Controls(strength=int(source.stem))))
    records = [photo.read_info(outcome.output).record for outcome in run(steps)]
    assert [record["controls"] for record in records] == [{"strength": 0}, {"strength": 2}]
