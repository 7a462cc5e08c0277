import os
from pathlib import Path

import pytest
from hypothesis import settings

# The tests' tensors are small, and OpenMP's spinning threads crawl when the cores are shared.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The public data sets beside the checkout. Tests that ask for them skip where they are absent."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs ../shared/data")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CPADNET_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
