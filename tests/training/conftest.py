import numpy as np
import pytest
from PIL import Image

from cpadnet.training.recipe import load_recipe


@pytest.fixture(scope="session")
def tiny_data(tmp_path_factory):
    """Six smooth pictures as `photos/`, and as pairs with Gaussian noise."""
    folder = tmp_path_factory.mktemp("tiny")
    (folder / "photos").mkdir()
    random, rows = np.random.default_rng(0), ["noisy,clean,iso,exposure_s,f_number,camera,scene"]
    for number in range(6):
        clean = Image.fromarray(random.integers(40, 215, (4, 4, 3), np.uint8)).resize((64, 48))
        clean.save(folder / "photos" / f"{number}.png")
        noisy = (np.asarray(clean) + random.normal(0, 12, (48, 64, 3))).clip(0, 255).astype(np.uint8)
        Image.fromarray(noisy).save(folder / f"{number}.png")
        rows.append(f"{number}.png,photos/{number}.png,3200,1/60,,S6,{number // 2}")
    (folder / "pairs.csv").write_text("\n".join(rows))
    return folder


@pytest.fixture
def tiny_recipe(tiny_data):
    """The default model's recipe in miniature; keywords change it further."""

    def make(data=None, **changes):
        sizes = {"patch": 32, "batch": 4, "pool": 2, "reuse": 2, "validation": 0.3}
        paths = {"pairs": str(tiny_data / "pairs.csv"), "photos": str(tiny_data / "photos")}
        model = {"widths": [16, 16], "blocks": [1, 1], "dropout": 0.1}
        return load_recipe(
            "fast", {"steps": 7, "model": model, "data": sizes | paths | (data or {})} | changes
        )

    return make
