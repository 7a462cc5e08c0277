"""A run as the terminal shows it: a line a photo, a progress bar and a summary."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.filesize import decimal

from cpadnet.batch import Job, Outcome, Step
from cpadnet.cli.display import fail, printable


class Report:
    """Results go to standard output, and faults and progress to standard error."""

    def __init__(self, steps: Sequence[Step], as_json: bool) -> None:
        self.counts: Counter[str] = Counter()
        self._total, self._as_json = len(steps), as_json
        self._jobs = {step.source for step in steps if isinstance(step, Job)}
        self._bytes, self._start = 0, time.perf_counter()

    @contextmanager
    def showing(self) -> Iterator[Callable[[Outcome], None]]:
        """Yield the function that shows an outcome. The summary follows, however the run ends."""
        try:
            if len(self._jobs) > 1 and sys.stderr.isatty():
                with self._bar() as show:
                    yield show
            else:
                yield self._show
        finally:
            self._summarise()

    @contextmanager
    def _bar(self) -> Iterator[Callable[[Outcome], None]]:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TimeRemainingColumn

        # Skipped photos do not count towards the time left. Lines pass above the bar untouched.
        with Progress(
            BarColumn(),
            f"{{task.fields[done]}}/{self._total} photos,",
            TimeRemainingColumn(),
            "left",
            console=Console(stderr=True, soft_wrap=True),
            transient=True,
            refresh_per_second=2,
            speed_estimate_period=600,
            redirect_stdout=sys.stdout.isatty(),
        ) as progress:
            task = progress.add_task("", total=len(self._jobs), done=0)

            def show(outcome: Outcome) -> None:
                self._show(outcome)
                progress.update(task, advance=outcome.source in self._jobs, done=self.counts.total())

            yield show

    def _show(self, outcome: Outcome) -> None:
        self.counts[outcome.status] += 1
        self._bytes += outcome.size or 0
        if outcome.status == "failed":
            fail(outcome.message)
        if self._as_json:
            print(outcome.to_json(), flush=True)
        elif outcome.status != "failed":
            print(printable(_line(outcome)), flush=True)

    def _summarise(self) -> None:
        if self._total == 1:
            return
        if self.counts["planned"]:
            parts = [f"{self.counts['planned']} to denoise, about {decimal(self._bytes)}"]
        else:
            parts = [f"{self.counts['denoised']} denoised in {time.perf_counter() - self._start:.1f} s"]
        others = {**self.counts, "not reached": self._total - self.counts.total()}
        parts += [
            f"{others[word]} {word}" for word in ("skipped", "failed", "not reached") if others.get(word)
        ]
        print(", ".join(parts), file=sys.stderr if self._as_json else sys.stdout, flush=True)


def _line(outcome: Outcome) -> str:
    if outcome.status == "skipped":
        return f"skipped {outcome.message}"
    cost = f"about {decimal(outcome.size or 0)}" if outcome.seconds is None else f"{outcome.seconds:.1f} s"
    lost = f"; not carried over: {', '.join(outcome.lost)}" if outcome.lost else ""
    return f"{outcome.source} -> {outcome.output} ({outcome.camera}; {cost}{lost})"
