"""Ray, on a cluster of this machine alone: 127.0.0.1, no dashboard, no usage reports."""

import os
import signal
import socket
from importlib.util import find_spec
from pathlib import Path

import pytest

from cpadnet import Denoiser
from cpadnet.batch import Treatment, cluster, plan, run
from cpadnet.controls import Controls

needs_ray = pytest.mark.skipif(not find_spec("ray"), reason="needs the ray extra")


@needs_ray
def test_a_cluster_gives_a_plain_runs_results_and_outlives_a_killed_worker(
    shoot, tree, tmp_path, monkeypatch
):
    shoot("in/a.jpg", "in/b.png", "in/c.tif", "in/cut.jpg", size=(200, 150))
    os.truncate("in/cut.jpg", 4000)
    real_render, marker = cluster._render, tmp_path / "killed"

    def die_once(source, treatment):
        if source.name == "b.png" and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return real_render(source, treatment)

    def outcomes(folder, threads, workers=None):
        treatment = Treatment(Denoiser(device="cpu", threads=threads), Controls(strength=0.8))
        for outcome in run(plan([Path("in")], treatment, output=Path(folder)), workers):
            yield outcome.source, outcome.status, outcome.camera, (outcome.message or "").partition(": ")[2]

    plain = list(outcomes("plain", None))
    monkeypatch.setattr(cluster, "_render", die_once)
    spread = []
    for outcome in outcomes("spread", 1, cluster.ray_workers("local")):
        import ray

        assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
        assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0"
        spread.append(outcome)
    assert marker.exists()
    assert spread == plain
    assert tree("spread") == tree("plain")
    assert len(tree("spread")) == 3


@needs_ray
def test_an_address_where_nothing_listens_is_refused_at_once(cpadnet, shoot):
    shoot("a.jpg")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        ran = cpadnet("denoise", "a.jpg", "--ray", f"127.0.0.1:{deaf.getsockname()[1]}")
    assert (ran.status, ran.err.count("\n")) == (1, 1)
    assert "cannot join the Ray cluster" in ran.err


def test_a_missing_extra_is_named(cpadnet, shoot, monkeypatch):
    shoot("a.jpg")
    monkeypatch.setattr(cluster, "find_spec", lambda _: None)
    ran = cpadnet("denoise", "a.jpg", "--ray", "local")
    assert ran.status == 2
    assert '"ray" extra' in ran.err
