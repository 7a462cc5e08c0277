"""The page in a real browser."""

import base64
import io
import os
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
IMPORT = "await import(new URL('static/view.js', document.baseURI))"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def visit(browser):
    """Opens a server's page, which must then have no script error and ask nothing of anyone else."""
    faults = []

    def visit(client, density=1):
        page = browser.new_page(
            viewport={"width": 1100, "height": 700},
            device_scale_factor=density,
            permissions=["clipboard-read", "clipboard-write"],
        )
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request", lambda request: request.url.startswith(client.origin) or faults.append(request.url)
        )
        page.goto(client.address)
        return page

    yield visit
    for context in browser.contexts:
        context.close()
    assert not faults


def settle(page):
    expect(page.locator("#stage[data-state=ready] #picture[aria-busy=false]")).to_be_attached()


def on_screen(page, height, width):
    """The photo's pixels in a screenshot, at 100%, once every tile has been drawn."""
    settle(page)
    left, top = page.evaluate(
        f"""async () => {{
          await new Promise(requestAnimationFrame);
          const {{view}} = {IMPORT};
          return [view.left, view.top + Math.round(stage.getBoundingClientRect().top * devicePixelRatio)];
        }}"""
    )
    return np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))[top:, left:][:height, :width]


@pytest.mark.parametrize("density", [1, 1.5])
def test_steer_paint_export_and_compare_with_the_command(visit, client, folder, make_photo, shell, density):
    size = 301, 781
    original = np.asarray(Image.open(make_photo(folder / "0.png", *size[::-1])))
    page = visit(client, density)
    settle(page)
    page.keyboard.press("s")
    as_shot = on_screen(page, *size)
    assert (as_shot != original).any()

    iso = page.get_by_role("slider", name="ISO")
    expect(iso).to_have_attribute("aria-valuetext", "3200, as shot")
    for _ in range(9):
        iso.press("ArrowRight")
    expect(iso).to_have_attribute("aria-valuetext", "25600")
    dialled = on_screen(page, *size)
    assert (dialled != as_shot).any()

    page.keyboard.down("Space")
    np.testing.assert_array_equal(on_screen(page, *size), original)
    page.keyboard.up("Space")

    page.get_by_role("button", name="Less").click()
    page.mouse.move(300, 328)
    page.mouse.down()
    page.mouse.move(500, 328, steps=4)
    page.mouse.up()
    page.get_by_role("button", name="Pan").click()
    expect(page.locator("#brushwork")).to_be_hidden()
    painted = on_screen(page, *size)
    np.testing.assert_array_equal(painted[140:160, 340:440], original[140:160, 340:440])
    np.testing.assert_array_equal(painted[:40], dialled[:40])

    page.keyboard.press("Control+z")
    np.testing.assert_array_equal(on_screen(page, *size), dialled)
    page.keyboard.press("Control+Shift+z")

    page.get_by_role("button", name="Export…").click()
    page.get_by_role("button", name="Export this photo").click()
    expect(page.locator("#export-summary")).to_have_text("Done · 1 exported")
    output = folder / "0_denoised.png"
    np.testing.assert_array_equal(Image.open(output), painted)

    page.reload()
    expect(iso).to_have_attribute("aria-valuetext", "25600")
    page.get_by_role("button", name="Copy as command").click()
    expect(page.locator("#command-note")).to_have_text("Copied.")
    exported = output.read_bytes()
    output.unlink()
    shell(page.evaluate("navigator.clipboard.readText()"))
    assert output.read_bytes() == exported


def test_a_photo_larger_than_the_viewer_shows_the_export_wherever_it_is_panned(
    visit, client, folder, make_photo
):
    make_photo(folder / "0.png", 1500, 1100)
    page = visit(client)
    settle(page)
    page.keyboard.press("s")
    page.keyboard.press("1")
    page.get_by_role("slider", name="ISO").fill("40")
    settle(page)
    page.get_by_role("button", name="Export…").click()
    page.get_by_role("button", name="Export this photo").click()
    expect(page.locator("#export-summary")).to_have_text("Done · 1 exported")
    exported = np.asarray(Image.open(folder / "0_denoised.png"))
    for move in ([0, 0], [37, -90], [-300, 200]):
        left, top = page.evaluate(
            f"""async (move) => {{
              const {{pan, view}} = {IMPORT};
              pan(...move);
              return [-view.left, -view.top];
            }}""",
            move,
        )
        settle(page)
        address = page.evaluate("new Promise(requestAnimationFrame).then(() => picture.toDataURL())")
        shown = np.asarray(Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))))[..., :3]
        np.testing.assert_array_equal(shown, exported[top:, left:][: len(shown), : shown.shape[1]])


def test_dials_show_what_is_known_and_reset_to_it(visit, client):
    page = visit(client)
    shutter = page.get_by_role("slider", name="Shutter")
    expect(shutter).to_have_attribute("aria-valuetext", "1/60, as shot")
    shutter.press("ArrowRight")
    expect(shutter).to_have_attribute("aria-valuetext", "1/80")

    page.keyboard.press("n")
    expect(shutter).to_have_attribute("aria-valuetext", "unknown")
    page.keyboard.press("p")
    expect(shutter).to_have_attribute("aria-valuetext", "1/80")
    page.get_by_role("button", name="Apply to all…").click()
    page.get_by_role("button", name="Apply", exact=True).click()
    expect(page.locator(".frame.edited")).to_have_count(2)
    page.get_by_role("button", name="Reset Shutter to 1/60").click()
    expect(page.locator(".frame.edited")).to_have_count(1)


def test_a_dropped_photo_comes_back_as_a_download(visit, serve, folder):
    page = visit(serve(None))
    expect(page.get_by_text("Drop photos here")).to_be_visible()
    page.evaluate(
        """(bytes) => {
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(new File([new Uint8Array(bytes)], "night.jpg"));
          dispatchEvent(new DragEvent("drop", {dataTransfer}));
        }""",
        list((folder / "a.jpg").read_bytes()),
    )
    settle(page)
    page.keyboard.press("x")
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    assert download.value.suggested_filename == "night_denoised.jpg"
    assert Image.open(download.value.path()).size == (96, 64)


@pytest.mark.skipif(os.name == "nt", reason="Windows does not allow such names")
def test_names_and_exif_stay_text_also_in_errors(visit, client, folder, make_photo):
    markup = "<img src=x id=planted>"
    make_photo(folder / f"{markup}1.jpg", camera=markup)
    (folder / f"{markup}2.jpg").write_bytes(b"not a photo")
    page = visit(client)
    expect(page.locator("#name")).to_have_text(f"{markup}1.jpg")
    expect(page.locator("#facts")).to_contain_text(markup)
    page.keyboard.press("n")
    expect(page.locator("#stage[data-state=error] #notice")).to_contain_text(f"{markup}2.jpg: ")
    page.keyboard.press("x")
    page.get_by_role("button", name="Export all").click()
    expect(page.locator("#export-summary")).to_have_text("Done · 3 exported · 1 failed")
    expect(page.locator("#export-results .failed")).to_contain_text(f"{markup}2.jpg: ")
    expect(page.locator("#planted")).to_have_count(0)


def test_a_large_folder_draws_only_the_frames_in_view(visit, client, folder):
    for number in range(1998):
        os.link(folder / "a.jpg", folder / f"c{number:04}.jpg")
    page = visit(client)
    expect(page.locator("#count")).to_have_text("1 of 2,000 photos")
    page.get_by_role("listbox", name="Photos").press("End")
    expect(page.get_by_role("option", name="c1997.jpg", selected=True)).to_be_in_viewport()
    assert page.locator(".frame").count() < 12
