"""Tiles for the screen, and what is remembered of them."""

import io
import math
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from cpadnet.photo import read_photo
from cpadnet.runtime.tiling import Job
from cpadnet.web import preview
from cpadnet.web.cache import Cache

STROKES = [
    {"amount": 1, "radius": 0.1, "points": [[0.2, 0.1], [0.6, 0.3]]},
    {"amount": -1, "radius": 0.05, "points": [[0.5, 0.0], [0.5, 1.0]]},
]


def picture(client, photo, edits, reduction=1, original=False):
    """Every tile, put together as the page does."""
    grid = client.json("POST", f"photos/{photo}/grid", edits)
    asked = {"edits": edits, "tiles": list(range(len(grid))), "reduction": reduction, "original": original}
    stream = io.BytesIO(client.post(f"photos/{photo}/tiles", json=asked).content)
    boxes = [[math.ceil(at / reduction) for at in (x, y, x + w, y + h)] for x, y, w, h in grid]
    whole = np.zeros((boxes[-1][3], boxes[-1][2], 4), np.uint8)
    for left, top, right, bottom in boxes:
        tile = whole[top:bottom, left:right]
        tile.flat = np.frombuffer(stream.read(tile.size), np.uint8)
    assert not stream.read()
    assert (whole[..., 3] == 255).all()
    return whole[..., :3]


@pytest.fixture
def runs(monkeypatch):
    """One item for each run of the network: whether it was for the strong result."""
    runs, result = [], Job.result

    def counted(job, tile, strong=False, **keywords):
        runs.append(strong)
        return result(job, tile, strong, **keywords)

    monkeypatch.setattr(Job, "result", counted)
    return runs


@pytest.fixture
def tall(client, folder, make_photo):
    """Stored on its side, and longer than a tile."""
    make_photo(folder / "tall.jpg", 1301, 203, orientation=6)
    return client.ids()["tall.jpg"]


@pytest.mark.parametrize("edits", [{}, {"iso": 12800, "luma": 0.5, "strength": 0.9, "strokes": STROKES}])
def test_the_preview_is_the_export(client, folder, tall, edits):
    client.json("PUT", f"edits/{tall}", edits)
    client.export(tall, format="png")
    exported = read_photo(folder / "tall_denoised.png").pixels
    assert exported.shape == (1301, 203, 3)
    assert len(client.json("POST", f"photos/{tall}/grid", edits)) > 1
    np.testing.assert_array_equal(picture(client, tall, edits), exported)


@pytest.mark.parametrize("original", [False, True])
def test_zoomed_out_is_the_same_picture_smaller(client, tall, original):
    edits = {"strokes": STROKES}
    smaller = Image.fromarray(picture(client, tall, edits, 1, original)).reduce(4)
    difference = picture(client, tall, edits, 4, original) - np.asarray(smaller, int)
    assert np.abs(difference).mean() < 0.6


def test_only_a_dial_reruns_the_network(client, tall, runs):
    def ask(**edits):
        runs.clear()
        assert client.post(f"photos/{tall}/tiles", json={"edits": edits, "tiles": [0]}).content
        return runs

    assert ask() == [False]
    assert ask(strength=0.5) == ask(luma=0.2, chroma=0.7) == ask(strokes=STROKES[1:]) == []
    assert ask(strength=1.5) == [True]
    assert ask(strokes=STROKES) == []
    assert ask(f_number=8) == [False]


def test_only_what_is_in_view_is_denoised_until_the_view_moves(client, tall, runs):
    def ask(top, height, **edits):
        asked = {"edits": edits, "tiles": [0], "within": [20, top, 100, height]}
        content = client.post(f"photos/{tall}/tiles", json=asked).content
        return np.frombuffer(content, np.uint8).reshape(height, 100, 4)[..., :3]

    first = ask(10, 50)
    ask(20, 30, strength=0.5)
    assert len(runs) == 1
    moved = ask(30, 50)
    ask(200, 99)
    assert len(runs) == 2
    whole = picture(client, tall, {})
    np.testing.assert_array_equal(first, whole[10:60, 20:120])
    np.testing.assert_array_equal(moved, whole[30:80, 20:120])
    beyond = {"edits": {}, "tiles": [0], "within": [0, 1200, 100, 50]}
    assert client.post(f"photos/{tall}/tiles", json=beyond).status_code == 409


def test_a_view_larger_than_the_cache_still_reuses_results(serve, folder, tall, runs, monkeypatch):
    monkeypatch.setattr(preview, "Cache", lambda _limit, *weigh: Cache(1, *weigh))
    client = serve(folder)
    client.ids()
    picture(client, tall, {"strength": 1.5})
    runs.clear()
    picture(client, tall, {"strength": 1.2})
    assert runs == []


def test_a_dropped_request_stops_the_work(client, tall, monkeypatch):
    begun = []

    def slow(_preview, index):
        begun.append(index)
        time.sleep(0.01)
        return b"tile"

    monkeypatch.setattr(preview.Preview, "after", slow)
    with client.stream("POST", f"photos/{tall}/tiles", json={"edits": {}, "tiles": [0] * 5000}) as response:
        next(response.iter_raw())
    count = None
    while count != len(begun):
        count = len(begun)
        time.sleep(0.2)
    assert count < 5000


def test_a_photo_changed_on_disk_is_read_again(client, folder, make_photo):
    photo = client.ids()["b.png"]
    picture(client, photo, {}, original=True)
    make_photo(folder / "b.png", 50, 40, seed=7)
    np.testing.assert_array_equal(picture(client, photo, {}, original=True), Image.open(folder / "b.png"))


def test_a_damaged_photo_is_named(client, folder):
    (folder / "cut.jpg").write_bytes((folder / "a.jpg").read_bytes()[:1500])
    response = client.post(f"photos/{client.ids()['cut.jpg']}/grid", json={})
    assert response.json()["detail"].startswith("cut.jpg: ")


def test_the_cache_keeps_to_its_bytes():
    cache = Cache(10, len)
    for key in "abcabd":
        cache.get(key, lambda: bytes(3))
    assert [key for key in "abcd" if key in cache] == ["a", "b", "d"]
    cache.get("large", lambda: bytes(50))
    assert (cache.size, "large" in cache) == (50, True)


def test_the_cache_makes_a_value_once_and_forgets_a_failure():
    cache, made = Cache(10, len), []

    def make():
        made.append(time.sleep(0.05))
        return b"value"

    with pytest.raises(ZeroDivisionError):
        cache.get("key", lambda: 1 / 0)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(cache.get, ["key"] * 4, [make] * 4)) == {b"value"}
    assert len(made) == 1
