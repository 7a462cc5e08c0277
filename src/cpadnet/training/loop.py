"""The training loop."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch
from torch.utils.tensorboard import SummaryWriter

from cpadnet.errors import DataError, ModelError, OutputError
from cpadnet.nn import Network, build_network, load_network, save_network
from cpadnet.training.batches import Batch, Batches
from cpadnet.training.calibration import calibrate
from cpadnet.training.hardening import Lookalikes, anchored, harden
from cpadnet.training.optimiser import prime_for_muon, rate_at
from cpadnet.training.processes import Process, join
from cpadnet.training.recipe import Recipe
from cpadnet.training.sources import open_sources
from cpadnet.training.state import Clock, load_state, save_state
from cpadnet.training.step import Stepper, compile_network
from cpadnet.training.validation import Validation

MODEL_FILE = "model.safetensors"
STATE_FILE = "state.safetensors"
_LOG_EVERY = 50


@dataclass(frozen=True)
class Status:
    """`progress` is the share done of the `stage`; `scores` are the validation PSNRs, when just measured."""

    stage: str
    progress: float
    step: int = 0
    loss: float = math.nan
    scores: dict[str, float] | None = None


def train(
    recipe: Recipe,
    folder: Path,
    *,
    device: str = "auto",
    resume: bool = False,
    report: Callable[[Status], object] = lambda status: None,
    stop: threading.Event | None = None,
) -> Status:
    """Train into `folder`: the model, the state to resume from, and TensorBoard's logs.

    Setting `stop` ends the run after the current step, with a checkpoint. Under `torchrun`, only the
    first process writes and reports.
    """
    if resume and not (folder / STATE_FILE).is_file():
        raise DataError(f"{folder}: no run to resume")
    if not resume and any((folder / name).exists() for name in (MODEL_FILE, STATE_FILE)):
        raise OutputError(f"{folder}: already holds a run; add --resume, or choose another folder with -o")
    with join(device) as process:
        run = _Run(recipe, folder, process, report if process.rank == 0 else lambda status: None)
        if resume:
            run.clock = load_state(folder / STATE_FILE, recipe, run.network, run.stepper.optimisers)
        stop = stop or threading.Event()
        status = run.finish(stop)
    if status.progress == 1 and process.rank == 0:
        if recipe.hardening_steps and not run.harden(stop):
            return replace(status, stage="Hardening", progress=0)
        if recipe.calibration_steps and not run.calibrate(stop):
            return replace(status, stage="Calibrating", progress=0)
    return status


class _Run:
    def __init__(
        self, recipe: Recipe, folder: Path, process: Process, report: Callable[[Status], object]
    ) -> None:
        self.recipe, self.folder, self.process, self.report = recipe, folder, process, report
        self.clock = Clock()
        torch.manual_seed(recipe.seed)
        if recipe.start:
            self.network = self._place(load_network(recipe.start))
        elif recipe.model:
            self.network = self._place(build_network(recipe.model))
            if recipe.optimiser.name == "muon":
                prime_for_muon(self.network)
        spec, data = self.network.spec, recipe.data
        if data.patch % spec.multiple:
            raise DataError(
                f"data.patch must be a multiple of {spec.multiple} for this model, not {data.patch}"
            )
        if recipe.calibration_steps and spec.architecture != "fast":
            raise DataError("calibration_steps must be 0: only the fast architecture runs in 8-bit integers")
        if data.batch % process.world:
            raise DataError(f"data.batch of {data.batch} cannot be shared among {process.world} processes")
        teacher = self._load_teacher(recipe.teacher) if recipe.teacher else None
        source, held_out = open_sources(data, spec.encoder, process.device)
        seen = [*spec.trained_on, *(teacher.spec.trained_on if teacher else ())]
        if source.pairs:
            source.pairs.prepare(lambda done, total: report(Status("Caching", done / total)))
            seen.append(source.pairs.name)
        self.network.spec = replace(spec, trained_on=tuple(dict.fromkeys(seen)))
        self.batches = Batches(
            recipe, source, spec.encoder, process.device, teacher, process.rank, process.world
        )
        self.validation = Validation(held_out, data, spec.encoder, process.device)
        self.stepper = Stepper(self.network.train(), recipe, distributed=process.world > 1)

    def finish(self, stop: threading.Event) -> Status:
        recipe, clock = self.recipe, self.clock
        status = Status("Training", clock.progress(recipe), clock.step)
        log = SummaryWriter(self.folder, purge_step=clock.step + 1) if self.process.rank == 0 else None
        batches, started, stopping = self.batches.from_step(clock.step), None, 0.0
        try:
            while status.progress < 1 and not stopping:
                if self.network.spec.dropout:
                    torch.manual_seed(hash((recipe.seed, clock.step, self.process.rank)))
                rate = rate_at(status.progress, recipe.optimiser)
                loss = self.stepper(next(batches), rate)
                clock.step += 1
                # The clock starts after the first step, which may spend minutes compiling.
                started = started or time.monotonic() - clock.seconds
                clock.seconds, stopping = self.process.largest(time.monotonic() - started, stop.is_set())
                status = replace(status, progress=clock.progress(recipe), step=clock.step)
                saving = stopping or status.progress == 1 or clock.step % recipe.checkpoint_every == 0
                if saving or clock.step % _LOG_EVERY == 0 or not loss.is_cuda:
                    status = replace(status, loss=loss.item())
                    if not math.isfinite(status.loss):
                        raise ModelError(f"training diverged by step {clock.step}; lower optimiser.rate")
                    if log:
                        log.add_scalar("train/loss", status.loss, clock.step)
                        log.add_scalar("train/rate", rate, clock.step)
                status = replace(status, scores=self._checkpoint(log) if saving and log else None)
                self.report(status)
        finally:
            if log:
                log.close()
        return status

    def harden(self, stop: threading.Event) -> bool:
        """Save a hardened copy of the model, unless stopped first. The run's state is left as it is."""
        steps, network = self.recipe.hardening_steps, self._place(build_network(self.network.spec))
        network.load_state_dict(self.network.state_dict())
        ordinary = map(partial(anchored, self.network.eval()), self._closing("Hardening", steps, stop))
        harden(network.eval(), ordinary, self._lookalikes(), steps)
        if finished := not stop.is_set():
            save_network(network, self.folder / MODEL_FILE)
        return finished

    def calibrate(self, stop: threading.Event) -> bool:
        """Fit the saved model to 8-bit arithmetic, unless stopped first."""
        path, steps = self.folder / MODEL_FILE, self.recipe.calibration_steps
        batches = self._closing("Calibrating", steps, stop)
        if self.recipe.hardening_steps:
            batches = self._lookalikes().among(batches)
        network = self._place(load_network(path))
        ranges = calibrate(network, batches, steps)
        if finished := not stop.is_set():
            save_network(network, path, ranges=ranges)
        return finished

    def _closing(self, stage: str, steps: int, stop: threading.Event) -> Iterator[Batch]:
        """The run's batches anew, without a teacher, for a stage that follows it."""
        for done, batch in enumerate(replace(self.batches, teacher=None).from_step(0)):
            if stop.is_set():
                return
            self.report(Status(stage, done / steps))
            yield batch

    def _lookalikes(self) -> Lookalikes:
        assert self.batches.source.scenes
        return Lookalikes(self.batches.source.scenes, self.network.spec.encoder, self.process.device)

    def _checkpoint(self, log: SummaryWriter) -> dict[str, float]:
        save_network(self.network, self.folder / MODEL_FILE)
        save_state(self.folder / STATE_FILE, self.recipe, self.clock, self.network, self.stepper.optimisers)
        scores, sheets = self.validation.run(self.network)
        for name, score in scores.items():
            log.add_scalar(f"psnr/{name}", score, self.clock.step)
            log.add_image(name, sheets[name], self.clock.step)
        return scores

    def _load_teacher(self, model: str) -> Network:
        teacher = self._place(load_network(model))
        if teacher.spec.encoder not in (None, self.network.spec.encoder):
            raise ModelError(f"{model}: a teacher needs the same camera ranges and devices as its student")
        if self.recipe.compile and self.process.device.type == "cuda":
            compile_network(teacher)
        return teacher

    def _place(self, network: Network) -> Network:
        return network.to(self.process.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
