import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import mkdtemp

import httpx
import numpy as np
import pytest
from PIL import Image

from cpadnet.web.darkroom import Darkroom
from cpadnet.web.server import Server

ISO, EXPOSURE, F_NUMBER, MODEL, ORIENTATION, EXIF = 0x8827, 0x829A, 0x829D, 0x0110, 0x0112, 0x8769


@pytest.fixture(scope="session")
def make_photo():
    def make(path, width=96, height=64, *, iso=3200, camera="Test One", orientation=1, seed=0):
        """A noisy ramp, shot at 1/60 s and f/2.8 unless `iso` is None."""
        ramp = np.linspace(60, 190, width)[None, :, None] * np.linspace(0.6, 1, height)[:, None, None]
        noisy = ramp + np.random.default_rng(seed).normal(0, 9, (height, width, 3))
        exif = Image.Exif()
        exif.update({MODEL: camera, ORIENTATION: orientation})
        if iso:
            exif.get_ifd(EXIF).update({ISO: iso, EXPOSURE: 1 / 60, F_NUMBER: 2.8})
        Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(path, exif=exif.tobytes(), quality=95)
        return path

    return make


@pytest.fixture
def folder(tmp_path, make_photo):
    folder = tmp_path / "photos"
    folder.mkdir()
    make_photo(folder / "a.jpg")
    make_photo(folder / "b.png", iso=None, seed=1)
    return folder


class Client(httpx.Client):
    """Calls a running server as the page does."""

    def __init__(self, address):
        self.address = address
        self.origin, self.token = address.split("/?token=")
        super().__init__(base_url=f"{self.origin}/{self.token}/api", trust_env=False, timeout=60)

    def json(self, method, path, body=None):
        response = self.request(method, path, json=body)
        assert response.is_success, response.text
        return response.json()

    def ids(self):
        return {photo["name"]: photo["id"] for photo in self.json("GET", "library")["photos"]}

    def export(self, photo=None, **options):
        progress = self.json("POST", "export", {"photo": photo, "options": options})
        while progress["running"]:
            time.sleep(0.02)
            progress = self.json("GET", "export")
        return progress["results"]


@pytest.fixture(scope="session")
def denoisers():
    """Loaded once for every server."""
    return {}


@pytest.fixture
def serve(tmp_path, denoisers):
    """Starts real servers on loopback. They share a home, as one user's successive runs do."""

    @contextmanager
    def running(folder):
        darkroom = Darkroom(folder, tmp_path / "home", Path(mkdtemp(dir=tmp_path)))
        darkroom.denoisers = {
            name: denoisers.setdefault(name, each) for name, each in darkroom.denoisers.items()
        }
        server = Server(darkroom, 0)
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            with Client(server.address) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()

    with ExitStack() as stack:
        yield lambda folder: stack.enter_context(running(folder))


@pytest.fixture
def client(serve, folder):
    return serve(folder)


@pytest.fixture
def shell(tmp_path):
    """Runs a copied command as a user would."""
    if not shutil.which("sh"):
        pytest.skip("needs a POSIX shell")
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    return lambda command: subprocess.run(["sh", "-c", command], cwd=tmp_path, env=environment, check=True)
