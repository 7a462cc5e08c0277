import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from cpadnet import Camera, Denoiser
from cpadnet.controls import Controls
from cpadnet.runtime.tiling import grid, margin_for


@pytest.fixture(scope="module")
def default():
    return Denoiser(device="cpu")


@settings(max_examples=300)
@given(
    st.integers(1, 3000),
    st.integers(1, 700),
    st.integers(128, 900),
    st.sampled_from([8, 16, 24, 32, 48]),
    st.sampled_from([1, 8, 16]),
)
def test_cores_cover_the_picture_once_inside_aligned_windows(height, width, side, margin, multiple):
    covered = np.zeros((height, width), np.uint8)
    for tile in grid(height, width, side, margin, multiple):
        covered[tile.core] += 1
        for core, window, length in zip(tile.core, tile.window, (height, width), strict=True):
            assert core.start < core.stop <= length
            assert window.start % multiple == window.stop % multiple == 0
            assert window.stop - window.start <= max(side, 4 * margin)
            assert window.start <= max(core.start - margin, 0)
            assert min(core.stop + margin, length) <= window.stop < length + multiple
    assert (covered == 1).all()


@given(st.data())
def test_a_part_of_a_tile_has_the_tiles_own_pixels(picture, default, data):
    job = default.prepare(picture(421, 700), Camera(iso=6400))
    tile = data.draw(st.sampled_from(job.tiles))
    ends = (st.sets(st.integers(span.start, span.stop), min_size=2, max_size=2) for span in tile.core)
    core = tuple(slice(*sorted(data.draw(each))) for each in ends)
    whole = np.empty(job.pixels.shape, np.float32)
    whole[tile.core] = job.result(tile)
    np.testing.assert_allclose(job.result(job.part(tile, core)), whole[core], rtol=0, atol=1e-6)


@pytest.mark.parametrize("blocks", [(1, 1, 1, 2), (2, 1, 3), (1,)])
def test_a_network_sees_as_far_as_its_reach(random_network, blocks):
    network = random_network(widths=(16,) * len(blocks), blocks=blocks, encoder=None)
    image = torch.rand(1, 3, 16, 512, requires_grad=True)
    network(image)[..., 256:272].sum().backward()
    seen = image.grad.abs().sum((0, 1, 2)).nonzero()
    assert 256 - seen.min() == seen.max() - 271 == network.spec.reach


def test_side_zero_is_one_tile():
    (tile,) = grid(4000, 6001, 0, 32, 16)
    assert tile.core == (slice(0, 4000), slice(0, 6001))
    assert tile.window == (slice(0, 4000), slice(0, 6016))


@pytest.mark.parametrize("model", ["fast", "cpadnet"])
def test_no_seam_shows(model, picture):
    pixels, shot = picture(200, 300, np.float32, noise=0.15), Camera(iso=25600)
    tiled = Denoiser(model, "cpu", tile=192)
    whole = Denoiser(model, "cpu", tile=0)
    assert len(tiled.prepare(pixels).tiles) > 2
    assert np.mean((tiled(pixels, shot) - whole(pixels, shot)) ** 2) < 10 ** (-55 / 10)


@pytest.mark.parametrize("turns", [0, 1])
@pytest.mark.parametrize("controls", [Controls(), Controls(strength=1.5, luma=0.3)])
def test_in_place_gives_the_same_result(denoiser, picture, turns, controls):
    pixels = np.rot90(picture(400, 500), turns)
    expected = denoiser.denoise(pixels, None, controls)
    assert denoiser.denoise(pixels, None, controls, in_place=True) is pixels
    assert np.array_equal(pixels, expected)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("controls", [Controls(), Controls(strength=1.7, chroma=0.5, mask=np.eye(2, 3))])
def test_a_tile_on_its_own_has_the_whole_pictures_pixels(denoiser, picture, dtype, controls):
    pixels = picture(202, 303, dtype)
    whole, job = denoiser.denoise(pixels, None, controls), denoiser.prepare(pixels)
    for tile in job.tiles:
        alone = controls.blend(pixels, tile.core, job.result(tile), job.result(tile, strong=True))
        assert np.array_equal(alone, whole[tile.core])


def test_the_margin_grows_with_the_noise(picture):
    margins = [margin_for(picture(300, 300, noise=noise), "fast") for noise in (0.01, 0.06, 0.12, 0.4)]
    assert margins == [16, 32, 48, 64]


@pytest.mark.parametrize("colour", [(0, 0, 255), (0, 255, 30), (255, 255, 255), (0, 0, 0)])
def test_a_flat_colour_is_treated_at_the_edge_as_in_the_middle(colour):
    result = Denoiser("fast", "cpu", tile=128)(np.full((150, 61, 3), colour, np.uint8), Camera(iso=6400))
    assert np.abs(result - np.array(colour)).max() <= 1
