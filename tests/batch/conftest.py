import json
import subprocess
import sys
from dataclasses import dataclass
from itertools import count

import numpy as np
import pytest
from PIL import Image

from cpadnet import Denoiser, cli
from cpadnet.batch import Treatment


@pytest.fixture(scope="session")
def denoiser():
    return Denoiser()


@pytest.fixture
def treatment(denoiser):
    return Treatment(denoiser)


@pytest.fixture
def shoot(tmp_path, monkeypatch):
    """Work in an empty folder, and make a different noisy photo at ISO 3200 for each name given."""
    monkeypatch.chdir(tmp_path)
    seeds = count()

    def make(*names, size=(48, 32)):
        exif = Image.Exif()
        exif.get_ifd(0x8769).update({0x8827: 3200, 0x829A: 1 / 60, 0x829D: 2.8})
        for name in names:
            noise = np.random.default_rng(next(seeds)).normal(110, 14, (size[1], size[0], 3))
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(noise.clip(0, 255).astype(np.uint8)).save(name, exif=exif.tobytes())

    return make


@pytest.fixture
def tree(tmp_path):
    """Every file under a folder, hidden ones too, with its contents."""

    def read(folder="."):
        root = tmp_path / folder
        paths = sorted(path for path in root.rglob("*") if path.is_file())
        return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}

    return read


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cpadnet(monkeypatch, capfd, denoiser):
    """Run the command line in this process, with the default model loaded only once."""
    monkeypatch.setattr(
        "cpadnet.denoiser.Denoiser",
        lambda model, device, precision, threads: (
            denoiser
            if (model, device, precision, threads) == ("fast", "auto", "auto", None)
            else Denoiser(model, device, precision, threads=threads)
        ),
    )
    for process_wide in ("signal.signal", "gc.set_threshold", "gc.freeze"):
        monkeypatch.setattr(process_wide, lambda *_: None)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["cpadnet", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return Ran(stop.value.code, *capfd.readouterr())

    return run


@pytest.fixture
def spawn():
    """Start the command line as a process of its own, after `setup` has run in it."""
    processes = []

    def start(*arguments, setup=""):
        program = f"{setup}\nfrom cpadnet.cli import main\nmain()"
        pipe = subprocess.PIPE
        command = [sys.executable, "-c", program, *arguments]
        processes.append(subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()
