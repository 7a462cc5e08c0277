"""Rendering on a Ray cluster whose machines see the photos at the same paths."""

import atexit
import math
import os
import pickle
import tempfile
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from cpadnet.batch.jobs import Job, Rendered, Treatment, render
from cpadnet.batch.running import Workers
from cpadnet.errors import CpadnetError, SettingError

_RETRIES = 5
_JOBS_A_WORKER = 4
_QUIET: dict[str, Any] = {"log_to_driver": False, "logging_level": "error"}
_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this stops Ray on any system from finding its own address by a route to 8.8.8.8.
    # A driver has no need to: it takes the address of the node that it runs on.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


@contextmanager
def ray_workers(address: str, threads: int = 1, gpu: bool = False) -> Iterator[Workers]:
    """A task a photo, on `threads` cores. Ray repeats one whose worker dies, and the caller writes."""
    ray = connect(address)
    try:
        resources = {"CPU": threads, "GPU": int(gpu)}
        if not any(
            all(node["Resources"].get(name, 0) >= amount for name, amount in resources.items())
            for node in ray.nodes()
        ):
            raise SettingError(f"no machine at {address} has {threads} cores{' and a GPU' * gpu}")
        task = ray.remote(num_cpus=threads, num_gpus=int(gpu), max_retries=_RETRIES)(_render)
        stored = cache(lambda treatment: ray.put(pickle.dumps(treatment)))

        def submit(job: Job) -> Future[Rendered]:
            return task.remote(job.source.absolute(), stored(job.treatment)).future()

        yield Workers(submit, _JOBS_A_WORKER * math.ceil(ray.cluster_resources()["CPU"] / threads), math.inf)
    finally:
        ray.shutdown()


def connect(address: str) -> Any:
    """Join the cluster at `address`, or start one on 127.0.0.1 for `local`. Returns the `ray` module."""
    if not find_spec("ray"):
        raise SettingError('--ray needs Ray: install cpadnet with its "ray" extra')
    os.environ.update(_ENVIRONMENT)
    import ray

    try:
        if address == "local":
            with _without_cloud_lookup() as home:
                ray.init(address, include_dashboard=False, runtime_env={"env_vars": {"HOME": home}}, **_QUIET)
        else:
            ray.init(address, **_QUIET)
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise CpadnetError(f"no Ray cluster at {address}: {str(error).splitlines()[0]}") from error
    return ray


@contextmanager
def _without_cloud_lookup() -> Iterator[str]:
    """Lend a new cluster a home folder that describes it, and yield the real one.

    Without that file Ray asks three clouds' metadata services where it is, even with usage reporting off.
    """
    home, lent = str(Path.home()), tempfile.TemporaryDirectory()
    atexit.register(lent.cleanup)
    Path(lent.name, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    os.environ["HOME"] = lent.name
    try:
        yield home
    finally:
        os.environ["HOME"] = home


def _render(source: Path, treatment: bytes) -> Rendered:
    return render(source, _load(treatment))


@lru_cache(maxsize=1)
def _load(treatment: bytes) -> Treatment:
    """A worker keeps its model from one photo to the next."""
    return pickle.loads(treatment)
