"""Time the darkroom page in headless Chromium, beside the network's own time in the same run.

    python benchmarks/page.py [PHOTO]

Without a photo it makes a 24 MP JPEG. It needs the `dev` extra and `chromium` on PATH; memory needs Linux.
"""

import itertools
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright
from skimage.data import coffee

from cpadnet import Denoiser
from cpadnet.photo import read_photo
from cpadnet.runtime.tiling import overlap

ROUNDS, FOLDER_SIZE, BROWSED = 11, 2000, 12
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
DONE = "#stage[data-state=ready] #picture[aria-busy=false]"

# The seconds from setting a control, or for null pressing Enter on it, until each tile in view is drawn.
REPAINT = """async ([id, value]) => {
  const picture = document.getElementById("picture"), control = document.getElementById(id);
  const drawn = new Promise((resolve) => {
    const check = (_, observer) => picture.ariaBusy === "false" && resolve(observer.disconnect());
    new MutationObserver(check).observe(picture, {attributeFilter: ["aria-busy"]});
  });
  const start = performance.now();
  control.value = value;
  const enter = new KeyboardEvent("keydown", {key: "Enter", bubbles: true});
  control.dispatchEvent(value === null ? enter : new Event("input"));
  await drawn;
  return (performance.now() - start) / 1000;
}"""
IN_VIEW = """async () => {
  const {inView, visibleTiles} = await import(new URL("static/view.js", document.baseURI));
  return [visibleTiles(), inView()];
}"""


def make_photo(path):
    scene = np.asarray(Image.fromarray(coffee()).resize((6000, 4000)), np.int16)
    noisy = scene + np.random.default_rng(0).integers(-12, 13, scene.shape, np.int16)
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x8827] = 3200  # ISO
    Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(path, quality=90, exif=exif)


@contextmanager
def serving(folder, home):
    command = [sys.executable, "-m", "cpadnet", "ui", str(folder), "--no-browser"]
    environment = {**os.environ, "CPADNET_HOME": str(home)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            yield server.stdout.readline().strip(), server.pid
        finally:
            server.terminate()


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def report(name, value, note=""):
    print(f"{name:<52}{value * 1000:7.0f} ms  {note}")


def time_repaints(page, photo):
    job = Denoiser().prepare(photo.pixels, photo.info.camera)

    def network(tiles):
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for _ in pool.map(lambda tile: job.result(tile).shape, tiles):
                pass

    def repaints(control, values):
        return median(
            page.evaluate(REPAINT, [control, value])
            for value in itertools.islice(itertools.cycle(values), ROUNDS)
        )

    page.keyboard.press("s")  # no split, so that the result fills the viewer
    network(job.tiles[:4])
    whole = seconds(network, job.tiles)
    report("network alone, whole photo", whole)
    fill = page.evaluate(REPAINT, ["iso", 40])
    report("fit: dial change, whole photo", fill, f"{fill / whole:.2f}x")
    report("fit: strength", repaints("strength", [0.5, 0.8]))

    page.evaluate(REPAINT, ["strength", 1])
    page.keyboard.press("1")
    page.wait_for_selector(DONE)
    indices, (left, top, width, height) = page.evaluate(IN_VIEW)
    seen = slice(top, top + height), slice(left, left + width)
    tiles = [job.part(job.tiles[index], overlap(job.tiles[index].core, seen)) for index in indices]
    computed = sum(photo.pixels[tile.window].size // 3 for tile in tiles)
    print(f"100%: {width * height / 1e6:.2f} MP in view, for which the network sees {computed / 1e6:.2f} MP")
    rounds = [(seconds(network, tiles), page.evaluate(REPAINT, ["iso", 25 + stop])) for stop in range(ROUNDS)]
    alone, dial = map(median, zip(*rounds, strict=True))
    report("100%: network alone, those pixels", alone)
    report("100%: dial change", dial, f"{median(b / a for a, b in rounds):.2f}x")
    for control in ("strength", "luma", "chroma"):
        taken = repaints(control, [0.5, 0.8])
        report(f"100%: {control}", taken, f"{taken / alone:.2f}x")
    page.keyboard.press("l")
    taken = repaints("picture", [None])
    report("100%: brush", taken, f"{taken / alone:.2f}x")


def browse(page, pid):
    """Each photo is denoised whole, so every cache fills."""
    page.keyboard.press("0")
    for number in range(1, BROWSED + 1):
        page.keyboard.press("n")
        page.wait_for_selector(DONE)
        if number % 4 == 0:
            status = dict(line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
            print(f"server's peak memory after {number} photos: {int(status['VmHWM'].split()[0]) >> 10} MiB")


def main(source=None):
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = Path(scratch, "photos")
        folder.mkdir()
        first = folder / f"0000{Path(source).suffix if source else '.jpg'}"
        shutil.copy(source, first) if source else make_photo(first)
        for number in range(1, FOLDER_SIZE):
            os.link(first, first.with_stem(f"{number:04}"))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": 1920, "height": 1080})
        start = time.perf_counter()
        with serving(folder, Path(scratch, "home")) as (address, pid):
            report("start, until the address is printed", time.perf_counter() - start)
            start = time.perf_counter()
            page.goto(address, wait_until="commit")
            for name, selector in (
                ("filmstrip", ".frame"),
                ("first photo shown", "#map img"),
                ("denoised", DONE),
            ):
                page.wait_for_selector(selector)
                report(f"{FOLDER_SIZE} photos, from opening the page: {name}", time.perf_counter() - start)
            time_repaints(page, read_photo(first))
            if sys.platform == "linux":
                browse(page, pid)


if __name__ == "__main__":
    main(*sys.argv[1:])
