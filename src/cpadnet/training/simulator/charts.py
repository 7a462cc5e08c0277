"""Drawn scenes, for what a folder of photos has too little of: text, flat colours, hard edges and stars."""

import string

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageFont

_SIZE = 640
_LETTERS = list(string.ascii_letters + string.ascii_lowercase + string.digits + " " * 14 + ".,-/()")


def draw_charts(count: int, seed: int) -> list[NDArray[np.uint8]]:
    random = np.random.default_rng(seed)
    kinds = (_page, _shapes, _page, _patches, _shapes, _stars, _pinpoints)
    return [np.asarray(kinds[index % len(kinds)](random)) for index in range(count)]


def draw_small_print(side: int, seed: int) -> NDArray[np.uint8]:
    """Text from edge to edge, as on a terminal or a scanned page."""
    random = np.random.default_rng(seed)
    paper, *inks = (_colour(random) for _ in range(random.choice((2, 2, 5))))
    if random.random() < 0.4:
        paper, *inks = (tuple([int(grey)] * 3) for grey in random.permutation([0, 255]))
    size = int(6 * 2.7 ** random.random())
    font = ImageFont.load_default_imagefont() if random.random() < 0.1 else ImageFont.load_default(size)
    page = Image.new("RGB", (side, side), paper)
    draw = ImageDraw.Draw(page)
    draw.fontmode = "1" if random.random() < 0.2 else "L"
    layers = 1 + (random.random() < 0.25)  # Overprinted letters have as many strokes as Chinese characters.
    for top in np.repeat(np.arange(-size / 2, side, size * random.uniform(0.9, 1.4)), layers):
        text = "".join(random.choice(_LETTERS, 5 * side // (2 * size)))
        draw.text((-size * random.random(), top), text, inks[random.integers(len(inks))], font)
    return np.ascontiguousarray(np.rot90(np.array(page), random.choice(4, p=(0.7, 0.1, 0.1, 0.1))))


def _colour(random: np.random.Generator) -> tuple[int, ...]:
    """Any colour, with black, white, greys and fully saturated ones well represented."""
    colours = (random.integers(0, 256, 3), random.integers(0, 2, 3) * 255, [random.integers(0, 256)] * 3)
    return tuple(int(value) for value in colours[random.choice(3, p=(0.5, 0.25, 0.25))])


def _patches(random: np.random.Generator) -> Image.Image:
    """Nine flat fields, or smooth gradients between their colours."""
    colours = np.array([_colour(random) for _ in range(9)], dtype=np.uint8).reshape(3, 3, 3)
    blend = Image.Resampling.BICUBIC if random.random() < 0.3 else Image.Resampling.NEAREST
    return Image.fromarray(colours).resize((_SIZE, _SIZE), blend)


def _page(random: np.random.Generator) -> Image.Image:
    page = _patches(random)
    draw = ImageDraw.Draw(page)
    top = 0
    while top < _SIZE:
        size = int(8 * 8 ** random.random() ** 2)
        font, colour, bold = ImageFont.load_default(size), _colour(random), random.integers(size // 16 + 1)
        for _ in range(random.integers(1, 4)):
            text = "".join(random.choice(_LETTERS, 2 * _SIZE // size))
            draw.text((0, top), text, colour, font, stroke_width=int(bold))
            top += size + 2
        if random.random() < 0.3:
            draw.line((0, top, _SIZE, top), colour)
        top += int(random.integers(2, 50))
    return page


def _shapes(random: np.random.Generator) -> Image.Image:
    side = 2 * _SIZE
    picture = _patches(random).resize((side, side))
    draw = ImageDraw.Draw(picture)
    for radius in np.sort(8 * 40 ** random.random(random.integers(30, 300)) ** 2)[::-1]:
        centre, colour, kind = random.random(2) * side, _colour(random), random.integers(4)
        reach = radius * random.uniform(0.3, 1, 2)
        box = [*(centre - reach), *(centre + reach)]
        if kind == 0:
            draw.ellipse(box, colour, _colour(random), int(random.integers(0, 8)))
        elif kind == 1:
            draw.rectangle(box, colour)
        else:  # a wire, or a grating of them
            direction, gap = random.normal(0, 2 * radius, 2), random.normal(0, 14, 2)
            thickness = int(random.integers(1, 9))
            for step in range(1 if kind == 2 else random.integers(2, 12)):
                draw.line([*(centre + step * gap), *(centre + step * gap + direction)], colour, thickness)
    return picture.reduce(2)


def _stars(random: np.random.Generator) -> Image.Image:
    lit = random.random((_SIZE, _SIZE, 1)) < random.uniform(3e-4, 3e-3)
    light = lit * random.random((_SIZE, _SIZE, 1)) ** 2 * random.uniform(170, 255, (_SIZE, _SIZE, 3))
    blur = random.uniform(0.4, 1.1)
    stars = np.asarray(Image.fromarray(light.astype(np.uint8)).filter(ImageFilter.GaussianBlur(blur)))
    sky = random.uniform(0, 30) * random.uniform(0.5, 1.5, 3)
    return Image.fromarray(np.clip(stars * (8 * blur**2 + 1) + sky, 0, 255).astype(np.uint8))


def _pinpoints(random: np.random.Generator) -> Image.Image:
    """Stars of one pixel, as a downsized night sky has. A model that has seen none takes them for noise."""
    lit = random.random((_SIZE, _SIZE, 1)) < random.uniform(1e-3, 6e-3)
    light = random.uniform(60, 255, (_SIZE, _SIZE, 1)) * random.uniform(0.9, 1, (_SIZE, _SIZE, 3))
    sky = random.uniform(-10, 30) * random.uniform(0.5, 1.5, 3)
    return Image.fromarray(np.where(lit, light, sky).clip(0).astype(np.uint8))
