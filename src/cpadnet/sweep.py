"""A sheet of 100% crops of one photo under different controls, like the paper's Figures 4 and 5."""

import io
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from cpadnet.controls import Controls
from cpadnet.denoiser import RECORD_VERSION, Denoiser
from cpadnet.errors import SettingError
from cpadnet.photo import Photo, SaveOptions, encode_photo, read_photo, to_display
from cpadnet.runtime.protocol import Pixels, Region

CROP_SIDE = 384
_GAP, _LABEL_HEIGHT, _FONT_SIZE = 8, 30, 16
_PAPER, _INK, _MARK = "#202020", "#eeeeee", "#ffd400"


@dataclass(frozen=True)
class Panel:
    label: str
    denoiser: Denoiser
    controls: Controls


def draw_sheet(
    photo: Photo,
    rows: Sequence[Sequence[Panel]],
    centre: tuple[int, int] | None = None,
    side: int = CROP_SIDE,
) -> Image.Image:
    """The whole photo with the crop marked, then each row: the original crop and its panels, in sRGB.

    `centre` is the crop's x and y in the photo as displayed; by default a telling one is chosen.
    """
    height, width = photo.pixels.shape[:2]
    x, y = centre or choose_centre(photo.pixels, side)
    if not (0 <= x < width and 0 <= y < height):
        raise SettingError(f"the crop's centre, {x},{y}, is outside the photo's {width} x {height}")
    crop = _span(y, side, height), _span(x, side, width)

    def cell(label: str, pixels: Pixels) -> tuple[str, Image.Image]:
        return label, Image.fromarray(to_display(photo, np.ascontiguousarray(pixels)))

    def denoised(panel: Panel) -> tuple[str, Image.Image]:
        return cell(panel.label, denoise_crop(photo, crop, panel))

    original = cell(f"Original, 100% at {x},{y}", photo.pixels[crop])
    with ThreadPoolExecutor() as pool:
        cells = [[original, *pool.map(denoised, row)] for row in rows]
    return _lay_out((str(photo.info.camera), _overview(photo, crop, original[1].size)), cells)


def encode_sheet(sheet: Image.Image, save: SaveOptions) -> bytes:
    """With a record, by which a run over its folder knows it for ours and passes over it."""
    plain = io.BytesIO()
    sheet.save(plain, "PNG", compress_level=0)
    photo = read_photo(plain.getvalue())
    return encode_photo(photo, photo.pixels, save, {"version": RECORD_VERSION, "sheet": True}).data


def choose_centre(pixels: Pixels, side: int) -> tuple[int, int]:
    """Where noise and its removal both show: detail beside plain areas, darkish, and near the middle."""
    height, width = pixels.shape[:2]
    step = max(1, side // 96)
    grey = Image.fromarray(pixels[::step, ::step, 1] / np.float32(np.iinfo(pixels.dtype).max))
    tone = np.asarray(grey.reduce(4))  # averaged, so that noise does not pass for detail
    if min(tone.shape) < 2:
        return width // 2, height // 2
    telling = np.exp(-(((tone - 0.35) / 0.3) ** 2))
    edges = np.sqrt(np.hypot(*np.gradient(tone)))
    size = [min(length, max(1, side // (4 * step))) for length in tone.shape]
    blocks = np.lib.stride_tricks.sliding_window_view(np.stack([telling, edges]), size, (1, 2))[:, ::4, ::4]
    (exposure, detail), variety = blocks.mean((3, 4)), blocks[1].std((2, 3))
    down, across = np.meshgrid(*(np.arange(count) - (count - 1) / 2 for count in detail.shape), indexing="ij")
    off_centre = (down / detail.shape[0]) ** 2 + (across / detail.shape[1]) ** 2
    score = (detail + variety + 1e-6) * exposure * np.exp(-2 * off_centre)
    row, column = np.unravel_index(score.argmax(), score.shape)
    x, y = (int((4 * place + extent / 2) * 4 * step) for place, extent in ((column, size[1]), (row, size[0])))
    return min(x, width - 1), min(y, height - 1)


def denoise_crop(photo: Photo, crop: Region, panel: Panel) -> Pixels:
    """The crop of the denoised photo, at the cost of the crop and a tile's margin."""
    denoiser, controls, shape = panel.denoiser, panel.controls, photo.pixels.shape
    controls.check_size(shape)
    denoiser.check_strength(controls)
    job = denoiser.prepare(photo.pixels, photo.info.camera, controls.override)
    tile = job.around(crop)
    strong = job.result(tile, strong=True) if controls.needs_strong(crop, shape) else None
    return controls.blend(photo.pixels, crop, job.result(tile), strong)


def _span(centre: int, side: int, length: int) -> slice:
    start = max(0, min(centre - side // 2, length - side))
    return slice(start, min(start + side, length))


def _overview(photo: Photo, crop: Region, box: tuple[int, int]) -> Image.Image:
    height, width = photo.pixels.shape[:2]
    step = max(1, max(width // box[0], height // box[1]) // 3)
    picture = Image.fromarray(to_display(photo, np.ascontiguousarray(photo.pixels[::step, ::step])))
    picture.thumbnail(box)
    scale = picture.width / width
    corners = [edge * scale for edge in (crop[1].start, crop[0].start, crop[1].stop, crop[0].stop)]
    ImageDraw.Draw(picture).rectangle(corners, outline=_MARK, width=2)
    return picture


def _lay_out(overview: tuple[str, Image.Image], rows: list[list[tuple[str, Image.Image]]]) -> Image.Image:
    font = ImageFont.load_default(_FONT_SIZE)
    places = [(0, 0, *overview)]
    places += [(row, column, *cell) for row, cells in enumerate(rows) for column, cell in enumerate(cells, 1)]
    width, height = rows[0][0][1].size
    across = max(width, *(int(font.getlength(label)) + 1 for _, _, label, _ in places)) + _GAP
    down = height + _LABEL_HEIGHT + _GAP
    sheet = Image.new("RGB", (_GAP + across * (1 + max(map(len, rows))), down * len(rows)), _PAPER)
    for row, column, label, picture in places:
        left, top = _GAP + column * across, row * down + _LABEL_HEIGHT
        sheet.paste(picture, (left, top))
        ImageDraw.Draw(sheet).text((left, top - _GAP), label, _INK, font, anchor="ls")
    return sheet
