import itertools
import threading
from collections import defaultdict

import pytest
import torch

from cpadnet.errors import DataError
from cpadnet.nn import build_network, load_network
from cpadnet.training.batches import Batches
from cpadnet.training.hardening import Lookalikes, anchored, harden
from cpadnet.training.loop import MODEL_FILE, STATE_FILE, train
from cpadnet.training.simulator import filters
from cpadnet.training.simulator.lookalikes import heavy_noise, pattern
from cpadnet.training.sources import open_sources
from cpadnet.training.symmetry import mirror

CPU = torch.device("cpu")


@pytest.fixture
def batches(tiny_recipe):
    recipe = tiny_recipe()
    encoder = load_network("fast").spec.encoder
    return Batches(recipe, open_sources(recipe.data, encoder, CPU)[0], encoder, CPU)


@pytest.fixture
def source(batches):
    return Lookalikes(batches.source.scenes, batches.encoder, CPU)


def test_a_pattern_is_an_8_bit_picture_and_its_own_target(source):
    for seed in range(60):
        sample = source.draw(pattern, seed, 48)
        assert sample.noisy.shape == (1, 3, 48, 48)
        assert torch.equal(sample.noisy, filters.quantise(sample.noisy))
        assert torch.equal(sample.noisy, sample.target)


def test_heavy_noise_is_heavy_and_follows_from_its_seed(source):
    for seed in range(30):
        sample = source.draw(heavy_noise, seed, 48)
        assert (sample.noisy - sample.target).std() > 5 * filters.LEVEL
        assert all(map(torch.equal, sample, source.draw(heavy_noise, seed, 48), strict=True))


def test_anchored_targets_are_the_same_in_a_mirror(batches):
    network, batch = load_network("fast"), next(batches.from_step(0))
    mirrored = batch._replace(noisy=mirror(batch.noisy), target=mirror(batch.target))
    torch.testing.assert_close(mirror(anchored(network, mirrored).target), anchored(network, batch).target)


def test_a_model_that_does_nothing_sees_noise_again_and_starts_to_remove_it(tiny_recipe, source, monkeypatch):
    torch.manual_seed(0)
    network, drawn, draw = build_network(tiny_recipe().model).eval(), defaultdict(list), Lookalikes.draw
    for weight in network.head.parameters():
        weight.data.zero_()
    samples = [source.draw(heavy_noise, seed, 32) for seed in range(1000, 1020)]

    def error():
        return sum((network(each.noisy, each.condition) - each.target).square().mean() for each in samples)

    def spy(self, kind, seed, side):
        drawn[kind].append(seed)
        return draw(self, kind, seed, side)

    monkeypatch.setattr(Lookalikes, "draw", spy)
    before, grey = error(), torch.full((1, 3, 32, 32), 0.5)
    harden(network, itertools.repeat(samples[0]._replace(noisy=grey, target=grey)), source, 40, side=32)
    assert error() < before
    assert len(set(drawn[heavy_noise])) < 55 < len(set(drawn[pattern]))


def test_a_run_stopped_while_hardening_resumes_and_keeps_its_state(tiny_recipe, tmp_path):
    recipe, stop = tiny_recipe(hardening_steps=3), threading.Event()
    status = train(
        recipe, tmp_path, device="cpu", stop=stop, report=lambda s: s.stage == "Hardening" and stop.set()
    )
    assert status.progress < 1
    trained, state = load_network(tmp_path / MODEL_FILE), (tmp_path / STATE_FILE).read_bytes()

    results = []
    for _ in range(2):
        assert train(recipe, tmp_path, device="cpu", resume=True).progress == 1
        results.append(load_network(tmp_path / MODEL_FILE))
    assert not torch.equal(results[0].head.weight, trained.head.weight)
    torch.testing.assert_close(results[0].state_dict(), results[1].state_dict(), rtol=0, atol=0)
    assert (tmp_path / STATE_FILE).read_bytes() == state


def test_a_hardened_run_is_calibrated_too(tiny_recipe, tmp_path):
    stages = []
    recipe = tiny_recipe(hardening_steps=1, calibration_steps=1)
    assert train(recipe, tmp_path, device="cpu", report=lambda s: stages.append(s.stage)).progress == 1
    assert list(dict.fromkeys(stages))[-3:] == ["Training", "Hardening", "Calibrating"]


def test_hardening_without_photos_is_refused(tiny_recipe):
    with pytest.raises(DataError, match="hardening_steps needs clean photos"):
        tiny_recipe({"mix": dict.fromkeys(["raw", "camera", "grain", "clean"], 0)}, hardening_steps=1)
