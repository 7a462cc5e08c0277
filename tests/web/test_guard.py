"""Who may ask, and what they may reach."""

import http.client
import os
import signal
import subprocess
import sys

import httpx
import pytest

from cpadnet.errors import SettingError
from cpadnet.web import guard
from cpadnet.web.darkroom import Darkroom
from cpadnet.web.server import Server


def test_everything_needs_the_token(client):
    page = client.get(client.address)
    assert page.status_code == 200
    assert "default-src 'self'" in page.headers["content-security-policy"]
    for path in (
        "/",
        "/?token=",
        "/?token=é",
        "/api/library",
        "/wrong/api/library",
        "/static/main.js",
        "/docs",
    ):
        assert client.get(client.origin + path).status_code == 403, path


def test_other_sites_are_refused_even_with_the_token(client):
    for headers in (
        {"host": "photos.example"},
        {"host": "127.0.0.1.example"},
        {"origin": "https://photos.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
    ):
        assert client.get("library", headers=headers).status_code == 403, headers
    assert client.get("library", headers={"origin": client.origin}).status_code == 200


def test_bodies_are_limited(client, monkeypatch):
    monkeypatch.setattr(guard, "MAX_UPLOAD", 1000)
    monkeypatch.setattr(guard, "MAX_JSON", 100)
    assert client.post("photos?name=big.jpg", content=bytes(1001)).status_code == 413
    assert client.post("photos?name=big.jpg", content=iter([bytes(10)])).status_code == 411
    assert client.put("edits", content=bytes(101)).status_code == 413
    assert list(client.ids()) == ["a.jpg", "b.png"]


def test_paths_lead_nowhere(client):
    for path in (
        "static/../server.py",
        "static/%2e%2e/server.py",
        "api/photos/..%2fa.jpg",
        "api/photos/a.jpg",
    ):
        connection = http.client.HTTPConnection(client.origin.removeprefix("http://"))  # keeps the dots
        connection.request("GET", f"/{client.token}/{path}")
        assert connection.getresponse().status in (400, 404), path
        connection.close()


def test_links_do_not_lead_outside(client, folder, tmp_path, make_photo):
    secret = make_photo(tmp_path / "secret.jpg")
    (folder / "out.jpg").symlink_to(secret)
    (folder / "in.jpg").symlink_to("a.jpg")
    ids = client.ids()
    assert list(ids) == ["a.jpg", "b.png", "in.jpg"]

    (folder / "a.jpg").unlink()
    (folder / "a.jpg").symlink_to(secret)
    for name in ("a.jpg", "in.jpg"):
        assert "outside the folder" in client.get(f"photos/{ids[name]}/thumbnail/64").json()["detail"]

    (tmp_path / "elsewhere").mkdir()
    (folder / "denoised").symlink_to(tmp_path / "elsewhere")
    assert [result["status"] for result in client.export(place="subfolder")] == ["failed"] * 3
    assert not any((tmp_path / "elsewhere").iterdir())


def test_a_dropped_name_is_only_a_name(client, folder, tmp_path):
    photo = client.post(
        "photos", params={"name": "../../x.jpg"}, content=(folder / "a.jpg").read_bytes()
    ).json()
    assert photo["name"] == ".._.._x.jpg"
    assert not list(tmp_path.rglob("x.jpg"))
    assert "not a kind of photo" in client.post("photos?name=notes.txt", content=b"text").json()["detail"]


def test_a_busy_port_is_explained(client, tmp_path):
    with pytest.raises(SettingError, match="cannot listen on port"):
        Server(Darkroom(None, tmp_path, tmp_path), httpx.URL(client.origin).port)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_the_command_serves_loopback_and_cleans_up(folder, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    environment = {**os.environ, "CPADNET_HOME": str(tmp_path), "TMPDIR": str(scratch)}
    command = [sys.executable, "-m", "cpadnet", "ui", folder, "--no-browser"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment
    ) as ui:
        try:
            address = ui.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            assert httpx.get(address, trust_env=False, timeout=30).status_code == 200
            assert list(scratch.glob("cpadnet-*"))
        finally:
            ui.send_signal(signal.SIGTERM)
        assert "Traceback" not in ui.communicate()[1]
    assert not list(scratch.glob("cpadnet-*"))
