"""Running a plan: several photos at a time, so that decoding and encoding overlap the network."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace

from cpadnet import files
from cpadnet.batch.jobs import Job, Outcome, Rendered, Step, failure, render
from cpadnet.cores import usable_cores
from cpadnet.errors import DiskFullError, OutputError

_PIXELS_IN_FLIGHT = 150_000_000
_MOST_THREADS = 12
_CANCEL_POLL_S = 0.1


@dataclass(frozen=True)
class Workers:
    """Where jobs are rendered, and how many jobs and pixels may be under way. A larger photo goes alone."""

    submit: Callable[[Job], Future[Rendered]]
    jobs: int
    pixels: int | None = None

    def has_room(self, started: list[Job], job: Job) -> bool:
        if not started or len(started) >= self.jobs:
            return not started
        return self.pixels is None or sum(each.pixels for each in (*started, job)) <= self.pixels


@contextmanager
def local_workers(threads: int | None = None) -> Iterator[Workers]:
    """A photo a core: while one is decoded or encoded, another keeps the network busy."""
    cores = usable_cores()
    count = min(threads or max(cores, 2), _MOST_THREADS)
    pool = ThreadPoolExecutor(count)
    try:
        yield Workers(
            lambda job: pool.submit(render, job.source, job.treatment), 2 * count, _PIXELS_IN_FLIGHT
        )
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def run(
    steps: Sequence[Step],
    workers: AbstractContextManager[Workers] | None = None,
    *,
    cancel: threading.Event | None = None,
) -> Generator[Outcome]:
    """Each step's outcome, in order. A photo that fails does not stop the rest, but a full disk does.

    Only the calling thread writes, so nothing is written once it is cancelled or stops asking.
    """
    cancel = cancel or threading.Event()
    jobs = deque(step for step in steps if isinstance(step, Job))
    started: deque[tuple[Job, Future[Rendered]]] = deque()
    if not (workers and jobs):  # A cluster is not joined for nothing.
        workers = local_workers()
    with workers as pool:
        for step in steps:
            while jobs and pool.has_room([job for job, _ in started], jobs[0]):
                started.append((jobs[0], pool.submit(jobs.popleft())))
            if isinstance(step, Outcome):
                yield step
                continue
            while not cancel.is_set() and wait([started[0][1]], _CANCEL_POLL_S).not_done:
                pass
            if cancel.is_set():
                return
            try:
                outcome = _write(step, *started.popleft()[1].result())
            except DiskFullError as error:
                yield failure(step.source, error)
                return
            except Exception as error:
                outcome = failure(step.source, error)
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
