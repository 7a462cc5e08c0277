"""A run that is stopped, starved or killed leaves whole files or none."""

import errno
import os
import signal
import threading
from concurrent.futures import Future
from contextlib import nullcontext
from pathlib import Path

import pytest

from cpadnet import OutputError, files
from cpadnet.batch import plan, run
from cpadnet.batch.jobs import render
from cpadnet.batch.running import Workers

# The process signals itself with the second photo's bytes written, and the file not yet in place.
SIGNAL_WHILE_WRITING = """
import os, signal, time
signal.signal(signal.SIGINT, signal.default_int_handler)
calls = []
def fsync(_):
    calls.append(1)
    if len(calls) == 2:
        os.kill(os.getpid(), {number})
        time.sleep(30)
os.fsync = fsync
"""


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_a_signal_in_mid_write_leaves_no_trace_and_loses_no_original(spawn, shoot, tree, number, status):
    if number == signal.SIGKILL and not hasattr(os, "O_TMPFILE"):
        pytest.skip("needs nameless files")
    shoot("a.png", "b.png", "c.png")
    before = tree()
    process = spawn("denoise", ".", "--in-place", setup=SIGNAL_WHILE_WRITING.format(number=int(number)))
    _, err = process.communicate(timeout=60)
    assert (process.returncode, err) == (status, "")
    assert {name: data == before.get(name) for name, data in tree().items()} == {
        "a.png": False,
        "b.png": True,
        "c.png": True,
    }


@pytest.mark.parametrize("nameless", [True, False])
def test_a_full_disk_stops_the_run(cpadnet, shoot, tree, monkeypatch, nameless):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    shoot("a.png", "b.png", "c.png")
    before = tree()
    monkeypatch.setattr(os, "fsync", full)
    if not nameless:
        monkeypatch.setattr(files, "_open_nameless", lambda _: None)
    ran = cpadnet("denoise", ".", "--in-place")
    assert (ran.status, ran.err) == (1, "cpadnet: a.png: cannot be written: No space left on device\n")
    assert ran.out.endswith("1 failed, 2 not reached\n")
    assert tree() == before


def test_a_file_that_appears_after_planning_is_kept(shoot, treatment, tree):
    shoot("a.png")
    steps = plan([Path("a.png")], treatment)
    Path("a_denoised.png").write_text("precious")
    assert [outcome.status for outcome in run(steps)] == ["failed"]
    assert tree()["a_denoised.png"] == b"precious"
    assert len(tree()) == 2


def test_nothing_is_written_after_a_cancel(shoot, treatment, tree):
    shoot(*(f"in/{number}.png" for number in range(6)))
    cancel = threading.Event()
    for _ in run(plan([Path("in")], treatment, output=Path("out")), cancel=cancel):
        cancel.set()
    assert list(tree("out")) == ["0.png"]


def test_pixels_in_flight_are_bounded_and_a_larger_photo_goes_alone(shoot, treatment):
    shoot("a.png", "b.png", "c.png", "e.png", size=(10, 10))
    shoot("d.png", size=(30, 30))
    flying, seen = [], []

    def submit(job):
        flying.append(job.source.stem)
        seen.append("".join(flying))
        future = Future()
        future.set_result(render(job.source, job.treatment))
        return future

    for outcome in run(plan([Path()], treatment), nullcontext(Workers(submit, jobs=9, pixels=250))):
        flying.remove(outcome.source.stem)
    assert seen == ["a", "ab", "bc", "d", "e"]


@pytest.mark.parametrize("nameless", [True, False])
def test_writing_keeps_a_replaced_files_mode_and_names_a_fault(tmp_path, monkeypatch, nameless):
    if not nameless:
        monkeypatch.setattr(files, "_open_nameless", lambda _: None)
    path, plain = tmp_path / "new" / "file", tmp_path / "plain"
    files.write_bytes(path, b"first")
    plain.touch()
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o400)
    os.utime(path, (1, 1))
    files.write_bytes(path, b"second")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"second", 0o400)
    assert path.stat().st_mtime > 1
    with pytest.raises(OutputError, match="file/below: cannot be written"):
        files.write_bytes(path / "below", b"")
    assert list(path.parent.iterdir()) == [path]
