import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from cpadnet.evaluation.metrics import score


def direct_ssim_3d(x, y, peak):
    offsets = np.indices((11, 11, 11)) - 5
    window = np.exp(-(offsets**2).sum(axis=0) / (2 * 1.5**2))
    x, y = x / peak, y / peak
    mx, my, xx, yy, xy = (
        ndimage.correlate(each, window / window.sum(), mode="nearest") for each in (x, y, x * x, y * y, x * y)
    )
    luminance = (2 * mx * my + 0.01**2) / (mx**2 + my**2 + 0.01**2)
    return np.mean(luminance * (2 * (xy - mx * my) + 0.03**2) / (xx - mx**2 + yy - my**2 + 0.03**2))


@given(
    height=st.integers(11, 100),
    width=st.integers(11, 60),
    dtype=st.sampled_from([np.uint8, np.uint16]),
    level=st.floats(0, 1),
    texture=st.floats(0, 0.3),
    noise=st.floats(0.01, 0.3),
)
def test_scores_equal_independent_computations(height, width, dtype, level, texture, noise):
    random, peak = np.random.default_rng(height), np.iinfo(dtype).max
    clean = level + texture * random.normal(size=(height, width, 3))
    x, y = ((each.clip(0, 1) * peak).astype(dtype) for each in (random.normal(clean, noise), clean))
    scores = score(x, y)
    assert scores.psnr == pytest.approx(peak_signal_noise_ratio(y, x, data_range=peak), abs=1e-9)
    per_channel = structural_similarity(
        x, y, channel_axis=2, gaussian_weights=True, use_sample_covariance=False, data_range=peak
    )
    assert scores.ssim == pytest.approx(per_channel, abs=5e-5)
    assert scores.ssim_3d == pytest.approx(direct_ssim_3d(x, y, peak), abs=5e-5)


def test_identical_pictures_have_finite_scores():
    picture = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
    assert score(picture, picture) == (100, 1, 1)
