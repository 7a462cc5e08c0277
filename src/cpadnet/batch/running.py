"""Running a plan: several photos at a time, so that decoding and encoding overlap the network."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace

from cpadnet import files
from cpadnet.batch.jobs import Job, Outcome, Rendered, Step, failure, render
from cpadnet.errors import DiskFullError, OutputError

_PIXELS_IN_FLIGHT = 150_000_000
_MOST_THREADS = 12
_CANCEL_POLL_S = 0.1


@dataclass(frozen=True)
class Workers:
    """Where jobs are rendered, and how many jobs and pixels may be under way. A larger photo goes alone."""

    submit: Callable[[Job], Future[Rendered]]
    jobs: int
    pixels: float


@contextmanager
def local_workers(threads: int | None = None) -> Iterator[Workers]:
    """A photo a core and one more, so that a decoded one always waits for the network."""
    count = min(threads or (os.cpu_count() or 1) + 1, _MOST_THREADS)
    pool = ThreadPoolExecutor(count)
    try:
        yield Workers(
            lambda job: pool.submit(render, job.source, job.treatment), 2 * count, _PIXELS_IN_FLIGHT
        )
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def run(
    steps: Iterable[Step],
    workers: AbstractContextManager[Workers] | None = None,
    *,
    cancel: threading.Event | None = None,
) -> Generator[Outcome, None, None]:
    """Each step's outcome, in order. A photo that fails does not stop the rest, but a full disk does.

    Only the calling thread writes, so nothing is written once it is cancelled or stops asking.
    """
    cancel = cancel or threading.Event()
    waiting = deque(steps)
    jobs = deque(step for step in waiting if isinstance(step, Job))
    if not jobs:
        yield from (step for step in waiting if isinstance(step, Outcome))
        return
    started: deque[Future[Rendered]] = deque()
    pixels = 0
    with workers or local_workers() as pool:
        for step in waiting:
            while (
                jobs and len(started) < pool.jobs and (not started or pixels + jobs[0].pixels <= pool.pixels)
            ):
                pixels += jobs[0].pixels
                started.append(pool.submit(jobs.popleft()))
            if isinstance(step, Outcome):
                yield step
                continue
            while not cancel.is_set() and wait([started[0]], _CANCEL_POLL_S).not_done:
                pass
            if cancel.is_set():
                return
            try:
                outcome = _write(step, *started.popleft().result())
            except DiskFullError as error:
                yield failure(step.source, error)
                return
            except Exception as error:
                outcome = failure(step.source, error)
            pixels -= step.pixels
            yield outcome


def _write(job: Job, outcome: Outcome, data: bytes) -> Outcome:
    if outcome.status == "failed":
        return replace(outcome, source=job.source)
    if job.keep_all and outcome.lost:
        raise OutputError(
            f"{job.source}: left as it is, since in place it would lose: {', '.join(outcome.lost)};"
            " --overwrite accepts that"
        )
    files.write_bytes(job.output, data, replace=job.replace)
    return replace(outcome, source=job.source, output=job.output)
