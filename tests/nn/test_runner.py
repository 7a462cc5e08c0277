from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cpadnet import Camera, Denoiser, ModelError
from cpadnet.nn import save_network
from cpadnet.runtime import pytorch, survey

SHOT = Camera(3200, 1 / 60, 2.8)
DEVICES = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]


def picture(height, width):
    """Noise on ramps, so that no two tiles have the same statistics."""
    down, across = np.mgrid[:height, :width] / np.array([height, width])[:, None, None]
    ramps = np.stack([down, across, down * across], axis=-1)
    return (0.8 * ramps + 0.2 * np.random.default_rng(0).random(ramps.shape)).astype(np.float32)


def psnr(first, second):
    return -10 * np.log10(np.mean(np.square(first - second, dtype=np.float64)) + 1e-20)


@pytest.fixture
def opened(tmp_path):
    def open_(network, device="cpu", precision="fp32", **options):
        save_network(network, tmp_path / "m.safetensors")
        return Denoiser(tmp_path / "m.safetensors", device, precision, **options)

    return open_


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("architecture", ["fast", "naf", "restormer"])
def test_every_type_gives_the_networks_own_result(tiny, opened, architecture, device):
    network = tiny(architecture)
    pixels = (picture(24, 40) * 255).round() / 255
    condition = torch.from_numpy(network.spec.encoder.encode(SHOT))[None]
    expected = network(torch.from_numpy(pixels).permute(2, 0, 1)[None], condition)[0].permute(1, 2, 0).numpy()
    denoiser = opened(network, device)
    np.testing.assert_allclose(denoiser(pixels, SHOT), expected, atol=1e-4)
    for kind in (np.uint8, np.uint16):
        white = np.iinfo(kind).max
        result = denoiser((pixels * white).round().astype(kind)[::-1].copy()[::-1], SHOT)
        assert result.dtype == kind
        np.testing.assert_allclose(result, expected.clip(0, 1) * white, atol=0.5 + 1e-4 * white)
    quick = opened(network, device, "auto")(pixels, SHOT)
    assert (quick - expected).std() < 0.03 * (expected - pixels).std()


@pytest.mark.parametrize("architecture", ["naf", "restormer"])
@pytest.mark.parametrize("size", [(200, 264), (136, 1400)])
def test_tiles_agree_with_the_whole_only_by_sharing_statistics(tiny, opened, monkeypatch, architecture, size):
    network, pixels = tiny(architecture), picture(*size)
    whole = opened(network, tile=0)(pixels, SHOT)
    shared = psnr(opened(network, tile=192)(pixels, SHOT), whole)
    monkeypatch.setattr(pytorch.TorchRunner, "survey", lambda *_: None)
    apart = psnr(opened(network, tile=192)(pixels, SHOT), whole)
    assert shared > max(apart + 10, 80 if max(size) <= survey.SIDE else 55), (shared, apart)


@pytest.mark.parametrize("architecture", ["naf", "restormer"])
def test_a_graphs_switch_picks_given_or_own_statistics(tiny, architecture):
    network, (first, second) = tiny(architecture, None), torch.rand(2, 1, 3, 8, 8)
    other = network.pooled(second / 4, None, None)[1]
    for switch, statistics in ((0.0, None), (1.0, other)):
        switched = network.pooled(first, None, other, torch.tensor([switch]))[0]
        torch.testing.assert_close(switched, network.pooled(first, None, statistics)[0])


@given(st.integers(1, 20000), st.integers(1, 20000))
def test_mosaics_are_small_and_of_one_shape(height, width):
    mosaics = survey.samples(np.broadcast_to(np.uint8(7), (height, width, 3)), 8)
    ((rows, columns, _),) = {each.shape for each in mosaics}
    assert len(mosaics) <= 4
    assert rows % 8 == columns % 8 == 0 < min(rows, columns) <= max(rows, columns) <= survey.SIDE


def test_threads_get_the_serial_results(tiny, opened):
    denoiser, pixels = opened(tiny("naf"), DEVICES[-1], "auto", tile=128), picture(40, 200)
    shots = [Camera(100 * 2**stops) for stops in range(6)]
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda shot: denoiser(pixels, shot), shots))
    assert all(np.array_equal(got, denoiser(pixels, shot)) for got, shot in zip(results, shots, strict=True))
    assert not np.array_equal(results[0], results[-1])


@pytest.mark.parametrize("architecture", ["fast", "naf", "restormer"])
def test_what_overflows_fp16_is_done_in_fp32(tiny, opened, monkeypatch, architecture):
    network, pixels = tiny(architecture), picture(8, 136)
    network.stem.weight *= 1e6
    network.head.weight /= 1e6
    monkeypatch.setattr(pytorch, "_half_type", lambda _: torch.float16)
    quick, exact = (opened(network, DEVICES[-1], each, tile=128)(pixels, SHOT) for each in ("auto", "fp32"))
    np.testing.assert_array_equal(quick, exact)


def test_damaged_weights_and_absent_gpus_are_named(tiny, opened):
    network = tiny("fast")
    network.head.bias[0] = torch.nan
    with pytest.raises(ModelError, match="not finite"):
        opened(network)(picture(8, 8), SHOT)
    with pytest.raises(ModelError, match="cuda:99"):
        opened(network, "cuda:99")
