"""Deciding, from headers alone and before anything is written, what happens to each photo."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Literal

from cpadnet import files, photo
from cpadnet.batch import naming
from cpadnet.batch.finding import Found, find_photos, unwanted_twins
from cpadnet.batch.jobs import Job, Outcome, Step, Treatment, failure
from cpadnet.errors import OutputError


def plan(
    paths: Iterable[Path],
    treatment: Treatment | Callable[[Path], Treatment],
    *,
    output: Path | None = None,
    in_place: bool = False,
    overwrite: bool = False,
    recursive: bool = False,
    only: Literal["raw", "jpeg"] | None = None,
    protect: Sequence[Path] = (),
) -> list[Step]:
    """A step a photo: a job to run, or the outcome of one that is skipped or refused.

    Results go into the folder `output`, or beside their photos. Our own results are not denoised again,
    and `overwrite` replaces nothing but them. `protect` names further inputs, such as a mask, which are
    neither denoised nor replaced.
    """
    planner = _Planner(treatment if callable(treatment) else lambda _: treatment, in_place, overwrite)
    found = find_photos(paths, recursive=recursive)
    found = [each for each in found if not any(files.same_file(path, each.source) for path in protect)]
    passed = {each.source: outcome for each in found if (outcome := planner.pass_over(each))}
    photos = [each.source for each in found if each.source not in passed]
    planner.protect([*photos, *protect])
    twins = unwanted_twins(photos, only) if only else set()
    found = [each for each in found if each.source not in twins]
    outputs = planner.name([each for each in found if each.source not in passed], output)
    # A result that lies among the photos is spoken for by its source's line.
    spoken_for = {files.file_id(path) for path in outputs.values()} - {None}
    return [
        passed.get(each.source) or planner.step(each.source, outputs.get(each.source))
        for each in found
        if each.source not in passed or files.file_id(each.source) not in spoken_for
    ]


def plan_one(
    source: Path,
    treatment: Treatment,
    *,
    file: Path | None = None,
    output: Path | None = None,
    in_place: bool = False,
    overwrite: bool = False,
    protect: Sequence[Path] = (),
) -> Step:
    """As `plan`, for a photo that was singled out, to go to `file` if that is given.

    It is denoised even if it is a result of ours, and `overwrite` replaces any file but an input.
    """
    planner = _Planner(lambda _: treatment, in_place, overwrite, singled_out=True)
    if in_place and not overwrite and planner.record(source):
        return planner.already_denoised(source)
    planner.protect([source, *protect])
    return planner.step(source, file or planner.name([Found(source)], output).get(source))


class _Planner:
    def __init__(
        self, treat: Callable[[Path], Treatment], in_place: bool, overwrite: bool, singled_out: bool = False
    ) -> None:
        self._treat, self._in_place, self._overwrite = cache(treat), in_place, overwrite
        self._singled_out = singled_out
        self.record, self._claim = cache(photo.read_record), cache(self._whose)

    def pass_over(self, found: Found) -> Outcome | None:
        source = found.source
        if found.fault:
            return Outcome(source, None, "failed", found.fault)
        if not photo.is_photo(source) and os.path.lexists(source):
            return Outcome(source, None, "skipped", f"{source}: not a photo")
        return self.already_denoised(source) if self.record(source) else None

    def already_denoised(self, source: Path) -> Outcome:
        message = f"{source}: already denoised"
        if self._in_place and (differences := self._treat(source).differences(self.record(source) or {})):
            message += f", with {' and '.join(differences)}"
        if self._singled_out:
            message += "; --overwrite does it again"
        return Outcome(source, None, "skipped", message)

    def protect(self, inputs: list[Path]) -> None:
        self._inputs, self._input_ids = inputs, {files.file_id(path) for path in inputs} - {None}

    def name(self, photos: list[Found], folder: Path | None) -> dict[Path, Path]:
        if self._in_place:
            # A photo and the links to it are one file, which is denoised once.
            firsts = {os.path.realpath(each.source): each.source for each in reversed(photos)}
            return {source: Path(real) if source.is_symlink() else source for real, source in firsts.items()}
        choices = {each.source: naming.candidates(each, self._suffix(each.source), folder) for each in photos}
        return naming.assign(choices, self._inputs, self._claim)

    def step(self, source: Path, output: Path | None) -> Step:
        try:
            if output is None:
                if self._in_place:
                    return Outcome(source, None, "skipped", f"{source}: the same file as another photo")
                raise OutputError(f"{source}: every name for its result is taken")
            if self._in_place:
                self._check_in_place(source)
            elif os.path.lexists(output) and self._is_done(source, output):
                return Outcome(source, output, "skipped", f"{output}: up to date")
        except (OSError, OutputError) as error:
            return failure(source, error)
        replace, keep_all = self._in_place or os.path.lexists(output), self._in_place and not self._overwrite
        return Job(source, output, self._treat(source), replace, keep_all)

    def _suffix(self, source: Path) -> str:
        return photo.output_suffix(source, self._treat(source).save)

    def _whose(self, source: Path, output: Path) -> naming.Claim:
        made_from = (self.record(output) or {}).get("source")
        if not isinstance(made_from, dict):
            return "open"
        if (made_from.get("name") or source.name) != source.name:
            return "another's"
        return "mine" if files.has_fingerprint(source, made_from, output.stat().st_mtime) else "open"

    def _check_in_place(self, source: Path) -> None:
        if self._suffix(source) != source.suffix:
            raise OutputError(f"{source}: cannot be replaced in place by a {self._suffix(source)} file")
        if source.exists() and not os.access(source, os.W_OK):
            raise OutputError(f"{source}: is read-only")

    def _is_done(self, source: Path, output: Path) -> bool:
        """Whether a file that is in the way is the very result, or else may be replaced."""
        if files.file_id(output) in self._input_ids:
            raise OutputError(f"{output}: is an input, which -o never overwrites; see --in-place")
        if not output.is_file():
            raise OutputError(f"{output}: is in the way, and not a file")
        record = self.record(output)
        if not record and not self._singled_out:
            raise OutputError(f"{output}: is in the way, and cpadnet did not write it, so it is kept")
        if self._overwrite:
            return False
        if not record:
            raise OutputError(f"{output}: already exists; --overwrite replaces it")
        differences = self._treat(source).differences(record)
        if self._claim(source, output) != "mine":
            differences.insert(0, "a different source")
        if differences:
            raise OutputError(
                f"{output}: exists, made with {' and '.join(differences)}; --overwrite replaces it"
            )
        return True
