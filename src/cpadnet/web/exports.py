"""Exporting in the background, through the same plan and run as `cpadnet denoise`."""

import shutil
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from cpadnet.batch import Job, Outcome, Treatment, plan, plan_one, run
from cpadnet.batch.jobs import failure
from cpadnet.errors import CpadnetError, OutputError
from cpadnet.photo import SaveOptions, read_record
from cpadnet.web.darkroom import Darkroom
from cpadnet.web.library import Entry, readable

SUBFOLDER = "denoised"


class ExportOptions(BaseModel):
    format: str | None = None
    quality: int | None = None
    bit_depth: int | None = None
    strip_metadata: bool = False
    place: Literal["beside", "subfolder", "download"] = "beside"
    overwrite: bool = False

    def save_options(self) -> SaveOptions:
        return SaveOptions(self.format, self.quality, self.bit_depth, self.strip_metadata)

    def downloads(self, entry: Entry) -> bool:
        """A dropped photo has no folder that its result could go to."""
        return entry.dropped or self.place == "download"

    def folder(self, entry: Entry) -> Path | None:
        """For a result that is not downloaded. None is beside the photo."""
        return entry.path.parent / SUBFOLDER if self.place == "subfolder" else None


def plan_alone(source: Path, treatment: Treatment, folder: Path | None, overwrite: bool) -> Job | Outcome:
    """As the command line plans a single photo, except that only a result of ours is ever replaced."""
    step = plan_one(source, treatment, output=folder, overwrite=True)
    if isinstance(step, Job) and step.replace and not read_record(step.output):
        return failure(source, OutputError(f"{step.output} is kept, since cpadnet did not write it"))
    return plan_one(source, treatment, output=folder, overwrite=overwrite)


class Exports:
    """The latest export. `outcomes` grows as it runs."""

    def __init__(self, darkroom: Darkroom) -> None:
        self.outcomes: list[Outcome] = []
        self._darkroom, self._downloads = darkroom, darkroom.scratch / "downloads"
        self._total, self._alone = 0, False
        self._cancel, self._thread = threading.Event(), threading.Thread()

    def start(self, photo: Entry | None, options: ExportOptions) -> None:
        """Export one photo or, for None, all."""
        if self._thread.is_alive():
            raise OutputError("an export is running; wait for it, or cancel it")
        options.save_options()  # refused once here, not once a photo
        entries = [photo] if photo else self._darkroom.library.entries()
        self.outcomes, self._total, self._alone = [], len(entries), photo is not None
        self._cancel.clear()
        self._thread = threading.Thread(target=self._run, args=(entries, options))
        self._thread.start()

    def cancel(self) -> None:
        """Returns once nothing more will be written."""
        self._cancel.set()
        if self._thread.is_alive():
            self._thread.join()

    def progress(self, since: int) -> dict[str, Any]:
        running = self._thread.is_alive()  # asked first, so that "ended" comes with every outcome
        results = [
            self._describe(outcome, number) for number, outcome in enumerate(self.outcomes[since:], since)
        ]
        return {"running": running, "total": self._total, "results": results}

    def download(self, number: int) -> tuple[Path, str]:
        """A result that waits to be downloaded, and the name to give it."""
        path = self.outcomes[number].output if 0 <= number < len(self.outcomes) else None
        if path is None or path.parent != self._downloads:
            raise OutputError("this download is no longer available; export it again")
        return path, f"{path.stem}_denoised{path.suffix}"

    def _run(self, entries: list[Entry], options: ExportOptions) -> None:
        shutil.rmtree(self._downloads, ignore_errors=True)
        groups: dict[Path | None, list[Entry]] = {}
        for entry in entries:
            folder = self._downloads if options.downloads(entry) else options.folder(entry)
            groups.setdefault(folder, []).append(entry)
        steps = [step for folder, group in groups.items() for step in self._plan(group, folder, options)]
        if not self._cancel.is_set():
            self._total = len(steps)  # less the earlier results, which lie among the photos
        for outcome in run(steps, cancel=self._cancel):
            self.outcomes.append(outcome)

    def _plan(
        self, entries: list[Entry], folder: Path | None, options: ExportOptions
    ) -> Iterator[Job | Outcome]:
        library, save, treatments = self._darkroom.library, options.save_options(), {}
        for entry in entries:
            if self._cancel.is_set():
                return
            try:
                treatments[entry.path] = self._darkroom.treatment(library.find(entry.id), save)
            except CpadnetError as error:
                yield failure(entry.path, error)
        if self._alone:
            steps = [plan_alone(*photo, folder, options.overwrite) for photo in treatments.items()]
        else:
            steps = plan(treatments, treatments.__getitem__, output=folder, overwrite=options.overwrite)
        for step in steps:
            if step.output and folder != self._downloads and not library.contains(step.output):
                yield failure(step.source, OutputError(f"{step.output} leads outside the folder"))
            else:
                yield step

    def _describe(self, outcome: Outcome, number: int) -> dict[str, Any]:
        if outcome.status != "denoised" or outcome.output is None:
            text = self._darkroom.library.shorten(outcome.message or "")
            text = text.replace("--overwrite", "“Replace earlier exports”")
            return {"status": outcome.status, "text": text}
        waiting = outcome.output.parent == self._downloads
        name = self.download(number)[1] if waiting else self._darkroom.library.shorten(str(outcome.output))
        lost = f" (without its {', '.join(outcome.lost)})" if outcome.lost else ""
        text = readable(f"{outcome.source.name} → {name}{lost}")
        return {"status": outcome.status, "text": text, "download": number if waiting else None}
