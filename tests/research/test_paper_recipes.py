import json
import os
import socket
import subprocess
import sys
from itertools import product

import pytest
import torch
from typer.testing import CliRunner

from cpadnet.cli import app
from cpadnet.datasets import read_rgb
from cpadnet.models.paper import NETWORKS, paper_spec
from cpadnet.nn import build_network, load_network
from cpadnet.training.recipe import Mix, Optimiser, load_recipe

ROWS = list(product(["sid", "sidd"], NETWORKS))
SMALL = ["--set", "model.widths=[8,16,32,64]", "--set", "model.blocks=[1,1,1,1]", "--set", "data.patch=32"]


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def weights(network):
    return torch.cat([parameter.detach().flatten() for parameter in network.parameters()])


def initial_weights(network):
    torch.manual_seed(0)
    return weights(build_network(network.spec))


@pytest.mark.parametrize(("dataset", "network"), ROWS)
def test_each_row_of_table_1_is_the_papers(dataset, network):
    recipe = load_recipe(f"{dataset}-{network}")
    data = recipe.data
    assert recipe.model == paper_spec(network, dataset)
    assert not (
        recipe.model.encoder and recipe.model.encoder.steerable
    )  # no jitter, dropped settings or pushes
    assert (recipe.steps, recipe.precision, recipe.start, recipe.teacher) == (200_000, "fp32", None, None)
    assert recipe.optimiser == Optimiser(
        "adam", "l1", "cosine", 2e-4, 1e-6, warm_up=0, weight_decay=0, clip=0
    )
    assert (data.patch, data.stride) == (256, {"sid": 196, "sidd": 180}[dataset])
    assert data.batch == (2 if "restormer" in network else 8)
    assert (data.mix, data.reuse, data.flips, data.graft, data.validation) == (Mix(pairs=1), 1, False, 0, 0)


@pytest.mark.parametrize(("dataset", "network"), ROWS)
def test_each_row_trains_and_is_scored_in_the_official_layout(trees, dataset, network):
    if dataset == "sid":
        folder, names = trees.sid(suffix=".ARW"), ("sid-sony-train+val", "sid-sony-test")
    else:
        trees.sidd()
        folder, names = trees.blocks()[0], ("sidd-medium", "sidd-validation")
    model = trees.root / "run/model.safetensors"
    run("train", f"{dataset}-{network}", "--data", folder, "--steps", 2, "-o", model.parent, *SMALL)
    trained = load_network(model)
    assert 0 < (weights(trained) - initial_weights(trained)).abs().max() < 4e-4  # two steps of Adam
    result = json.loads(run("eval", folder, "--model", model, "--truncate", "--untiled", "--json").stdout)
    assert (*trained.spec.trained_on, result["data"], result["warnings"]) == (*names, [])


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_processes_under_torchrun_train_as_one_does(trees):
    # Each process draws its own dropout.
    train = ["train", "sid-cpadnet", "--data", trees.sid(), "--steps", 6, "--set", "model.dropout=0", *SMALL]
    train += ["--device", "cpu"]
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2]
    torchrun += ["--master-addr", "127.0.0.1", "--master-port", port]
    command = [*torchrun, "-m", "--", "cpadnet", *train, "-o", trees.root / "two"]
    subprocess.run(
        list(map(str, command)), env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, check=True, timeout=300
    )
    run(*train, "-o", trees.root / "one")
    one, two = (load_network(trees.root / name / "model.safetensors") for name in ("one", "two"))
    assert (weights(one) - weights(two)).norm() < 0.01 * (weights(one) - initial_weights(one)).norm()


def test_one_command_fine_tunes_a_shipped_model_on_own_pairs(trees):
    folder, model = trees.table((96, 96)), trees.root / "mine/model.safetensors"
    for path in folder.glob("clean/*"):  # something to learn that no shipped model knows
        trees.save(path, read_rgb(path) + 12)
    run("train", "finetune", "--data", folder, "--steps", 12, "-o", model.parent, "--set", "data.batch=4")
    scored = run("eval", folder, "--model", "fast", "--model", model, "--json")
    shipped, tuned = map(json.loads, scored.stdout.splitlines())
    assert tuned["psnr"] > shipped["psnr"]
    assert (shipped["warnings"], len(tuned["warnings"])) == ([], 1)
