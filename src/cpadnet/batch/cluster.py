"""Rendering on a Ray cluster whose machines see the photos at the same paths."""

import logging
import math
import os
import pickle
import signal
import socket
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cpadnet.batch.jobs import Job, Rendered, Treatment, render
from cpadnet.batch.running import Workers
from cpadnet.errors import CpadnetError, SettingError

_RETRIES = 5
_CONNECT_TIMEOUT_S = 10
_JOBS_A_WORKER = 4
_QUIET = {
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this stops Ray on any system from finding its own address by a route to 8.8.8.8.
    # A driver has no need to: it takes the address of the node that it runs on.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


@contextmanager
def ray_workers(address: str, threads: int = 1, gpu: bool = False) -> Iterator[Workers]:
    """A task a photo, on `threads` cores. Ray repeats one whose worker dies, and the caller writes."""
    with connected(address) as ray:
        machines = [node["Resources"] for node in ray.nodes()]
        if not any(each.get("CPU", 0) >= threads and each.get("GPU", 0) >= gpu for each in machines):
            raise SettingError(f"no machine at {address} has {threads} cores{' and a GPU' * gpu}")
        task = ray.remote(num_cpus=threads, num_gpus=int(gpu), max_retries=_RETRIES)(_render)
        stored = cache(lambda treatment: ray.put(pickle.dumps(treatment)))

        def submit(job: Job) -> Future[Rendered]:
            return task.remote(job.source.absolute(), stored(job.treatment)).future()

        yield Workers(submit, _JOBS_A_WORKER * math.ceil(ray.cluster_resources()["CPU"] / threads))


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Join the cluster at `address`, or start one on 127.0.0.1 for `local`, and yield the `ray` module."""
    if not find_spec("ray"):
        raise SettingError('--ray needs Ray: install cpadnet with its "ray" extra')
    with ExitStack() as stack:
        stack.enter_context(_environment(_QUIET))
        if address == "local":
            # Without this file, a new cluster asks three clouds' metadata services where it is,
            # even with usage reporting off.
            home = stack.enter_context(tempfile.TemporaryDirectory())
            Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
            stack.enter_context(_environment({"HOME": home, "USERPROFILE": home}))
        import ray

        stack.callback(ray.shutdown)
        on_terminate = signal.getsignal(signal.SIGTERM)
        try:
            place = urlsplit(address if "//" in address else f"//{address}")
            if place.port:  # Ray would go on trying a mistyped address for many minutes.
                socket.create_connection((place.hostname, place.port), _CONNECT_TIMEOUT_S).close()
            ray.init(address, include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR)
        except Exception as error:  # Ray's own errors share no base with those that it passes on.
            cause = str(error).strip().partition("\n")[0]
            raise CpadnetError(f"cannot join the Ray cluster at {address}: {cause}") from error
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_terminate)  # Ray has put in its own
        yield ray


@contextmanager
def _environment(changes: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in changes if name in os.environ}
    os.environ.update(changes)
    try:
        yield
    finally:
        for name in changes:
            del os.environ[name]
        os.environ.update(before)


def _render(source: Path, treatment: bytes) -> Rendered:
    return render(source, _load(treatment))


@lru_cache(maxsize=1)
def _load(treatment: bytes) -> Treatment:
    """A worker keeps its model from one photo to the next."""
    return pickle.loads(treatment)
