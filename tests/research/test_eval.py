import base64
import csv
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio
from typer.testing import CliRunner

from cpadnet import Camera, CpadnetError, Denoiser
from cpadnet.cli import app
from cpadnet.datasets import open_pairs
from cpadnet.evaluation import Method, evaluate
from cpadnet.models.paper import paper_spec
from cpadnet.nn import build_network, count_cost, save_network


def run(*arguments):
    return CliRunner().invoke(app, ["eval", *map(str, arguments)], catch_exceptions=False)


def lines(*arguments):
    return [json.loads(line) for line in run(*arguments, "--json").stdout.splitlines()]


@pytest.fixture
def tiny(tmp_path):
    """Saves a tiny CPADNet whose result depends on the settings."""

    def save(dataset="sid", **changes):
        torch.manual_seed(0)
        network = build_network(
            replace(paper_spec("cpadnet", dataset), widths=(4, 8), blocks=(1, 1), **changes)
        )
        for parameter in network.parameters():
            torch.nn.init.normal_(parameter, std=0.15)
        save_network(network, tmp_path / "tiny.safetensors")
        return str(tmp_path / "tiny.safetensors")

    return save


def test_scores_are_the_means_of_the_denoisers_own_results(trees, tiny):
    folder, model = trees.table(), tiny()
    pairs, denoiser = open_pairs(folder), Denoiser(model)
    expected = [
        peak_signal_noise_ratio(pairs.read(index)[1], denoiser(pairs.read(index)[0], pair.camera))
        for index, pair in enumerate(pairs.pairs)
    ]
    (result,) = lines(folder / "pairs.csv", "--model", model)
    assert (result["samples"], result["psnr"]) == (3, pytest.approx(np.mean(expected)))
    groups = [pytest.approx(expected[1]), pytest.approx(np.mean(expected[::2]))]
    assert {row["iso"]: row["psnr"] for row in result["by_iso"]} == {800: groups[0], 3200: groups[1]}
    assert {row["camera"]: row["psnr"] for row in result["by_camera"]} == {
        "Beta": groups[0],
        "Alpha": groups[1],
    }
    assert (result["parameters"], result["macs"]) == count_cost(denoiser.spec)[:2]
    assert result["warnings"] == []


def test_patches_are_denoised_alone_and_can_be_truncated(trees, tiny):
    pairs, denoiser = open_pairs(trees.table()), Denoiser(tiny(), precision="fp32")
    (result,) = evaluate(pairs, {"tiny": denoiser}, Method(patch=16, truncate=True))
    noisy, clean = pairs.read_patch(0, 16, 32, 16)
    exact = denoiser(noisy.astype(np.float32) / 255, pairs.pairs[0].camera)
    cut = np.floor(exact.clip(0, 1) * 255).astype(np.uint8)
    assert len(result.samples) == 3 * 2 * 3
    assert result.samples[5].scores.psnr == pytest.approx(peak_signal_noise_ratio(clean, cut))
    assert not np.array_equal(cut, denoiser(noisy, pairs.pairs[0].camera))


def test_withheld_settings_score_as_a_table_without_them(trees):
    folder = trees.table()
    blank = folder / "blank.csv"
    blank.write_text("noisy,clean,iso\n" + "".join(f"noisy/{n}.png,clean/{n}.png,\n" for n in range(3)))
    (withheld,), (unknown,) = lines(folder, "--unknown-settings"), lines(blank)
    assert withheld["psnr"] == unknown["psnr"]
    assert [[row["iso"] for row in each["by_iso"]] for each in (withheld, unknown)] == [[800, 3200], [None]]
    assert (withheld["warnings"], unknown["warnings"]) == ([], ["no picture's ISO is given"])


def test_models_stand_side_by_side_and_names_stay_text(trees, tiny):
    folder, model, plot = trees.table(), tiny(), trees.root / "scores.png"
    table = folder / "pairs.csv"
    table.write_text(table.read_text().replace("Beta", "\x1b[2J[red]$\\nope$"))
    results = lines(folder, "--model", "fast", "--model", model, "--untiled")
    shown = run(folder, "--model", "fast", "--model", model, "--untiled", "--plot", plot).stdout
    total = next(line for line in shown.splitlines() if line.startswith("all")).split()
    assert total[3:] == [
        f"{r[key]:.{4 if 'ssim' in key else 2}f}" for r in results for key in ("psnr", "ssim", "ssim_3d")
    ]
    assert shown.splitlines()[1].split() == ["fast", "tiny"]
    assert "untiled" in shown and "\x1b" not in shown and "[red]" in shown
    assert np.array(Image.open(plot)).std() > 0


def test_a_model_trained_on_the_data_is_warned_of(trees, tiny):
    model, folder = tiny(trained_on=("sid-sony-train+val",)), trees.sid()
    assert "was trained on sid-sony-train+val" in run(folder / "Sony_val_list.txt", "--model", model).stderr
    assert run(folder, "--model", model).stderr == ""


def test_the_kaggle_file_holds_each_block_denoised_by_its_images_settings(trees, tiny):
    (folder, arrays), model, output = trees.blocks(), tiny("sidd"), trees.root / "SubmitSrgb.csv"
    run(folder / "BenchmarkNoisyBlocksSrgb.mat", "--model", model, "--kaggle", output)
    header, *rows = csv.reader(output.read_text().splitlines())
    assert (header, [row[0] for row in rows]) == (["ID", "BLOCK"], list("012345"))
    expected = Denoiser(model)(arrays["BenchmarkNoisyBlocksSrgb"][1, 2], Camera(1600, 0.001, name="GP"))
    assert base64.b64decode(rows[5][1]) == expected.tobytes()


def test_the_histogram_needs_only_the_lists(trees):
    folder, output = trees.sid(), trees.root / "iso.svg"
    (folder / "Sony").rename(trees.root / "away")
    run(folder, "--histogram", output)
    assert all(text in output.read_text() for text in ("sid-sony-train+val (4)", "sid-sony-test (2)", "6400"))


def test_faults_are_refused_before_scoring(trees, tiny):
    folder, blocks, model = trees.table(), trees.blocks()[0], tiny("sidd")
    (blocks / "benchmark_instances.txt").unlink()
    for arguments, message in [
        ((folder, "--patch", 48), "0.png: too small to score"),
        ((folder, "--model", model), r"0.png: this model needs the photo's camera \(one of G4"),
        ((blocks, "--model", model), "benchmark_instances.txt beside the blocks"),
        ((folder, "--plot", folder / "noisy/0.png"), "already exists"),
        ((folder, "--plot", folder / "scores.txt"), "must end in"),
    ]:
        with pytest.raises(CpadnetError, match=message):
            run(*arguments)


def test_a_shipped_model_is_scored_without_the_train_extra(trees):
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["cv2", "matplotlib", "onnx", "scipy", "skimage", "torch"]))
sys.argv = ["cpadnet", "eval", {str(trees.table())!r}, {str(trees.blocks()[0])!r}, "--json"]
from cpadnet.cli import main
main()
"""
    own, blocks = map(json.loads, subprocess.check_output([sys.executable, "-c", script]).splitlines())
    assert (own["data"], blocks["data"], blocks["samples"]) == ("own", "sidd-validation", 6)
    assert (own["parameters"], own["macs"]) == count_cost(Denoiser().spec)[:2]
