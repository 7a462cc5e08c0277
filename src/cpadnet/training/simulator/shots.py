"""The kinds of simulated photo. Each turns clean scenes into noisy and clean pictures, with settings."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from cpadnet.training.simulator import coding, filters, processing
from cpadnet.training.simulator.dice import Dice
from cpadnet.training.simulator.imitation import Imitation
from cpadnet.training.simulator.sensor import FULL_FRAME_SHOT, Sensor, SensorNoise

# Shot variance against full frame's, for APS-C, Four Thirds, 1 inch and phone sensors.
SENSORS = (1, 1, 1, 1.6, 1.6, 1.6, 1.9, 3.6, 11)
_PHONE = 11


@dataclass(frozen=True)
class Shots:
    """Pictures, (N, 3, H, W) in 0..1, and settings, (N, 1, 1, 1), as `Encoder.encode_arrays` takes them."""

    noisy: Tensor
    clean: Tensor
    iso: Tensor
    exposure_s: Tensor
    f_number: Tensor
    device: Tensor
    unprocessed: Tensor


def raw(scene: Tensor, dice: Dice) -> Shots:
    """A developed RAW file; some underexposed and pushed, as far as SID's magenta extremes."""
    size = dice.sometimes(0.5, _PHONE * dice.factor(0.4), dice.choice(SENSORS))
    iso = dice.sometimes(0.7, dice.log_uniform(400, 12800), dice.log_uniform(50, 102400))
    iso = torch.minimum(iso, 130000 / size)
    pushed = dice.chance(0.15) & (size < 4)
    shot = FULL_FRAME_SHOT * size * iso * dice.factor(0.5)
    shot = torch.where(pushed, (shot * dice.log_uniform(2, 300)).clamp(max=0.08), shot)
    electrons = dice.log_uniform(1, 3.5) * torch.where(pushed, (1600 / iso).sqrt().clamp(1, 4), 1)
    sensor = Sensor.draw(dice, *scene.shape[-2:])
    light = dice.sometimes(0.5, dice.log_uniform(0.06, 1), dice.factor(0.4))
    frame = sensor.mosaic(scene, light, _lens_blur(dice))
    captured = SensorNoise.draw(dice, shot, electrons).add_to(frame, dice)
    captured = dice.sometimes(0.85, captured.clamp(min=0), captured)
    noisy, clean = sensor.develop(captured), sensor.develop(frame)
    eight_bit = dice.chance(0.75)
    noisy = torch.where(eight_bit, filters.quantise(noisy), noisy)
    return with_settings(noisy, clean, iso, size, dice, unprocessed=True)


def camera(scene: Tensor, dice: Dice, iso: Tensor | None = None) -> Shots:
    """A camera's own JPEG. Its clean picture is what the mean of many such shots would be."""
    size = dice.choice(SENSORS)
    iso = _hand_held_iso(dice) / size.clamp(min=2) * 2 if iso is None else iso
    noise = SensorNoise.draw(dice, FULL_FRAME_SHOT * size * iso * dice.factor(0.55), dice.log_uniform(1.2, 5))
    sensor = Sensor.draw(dice, *scene.shape[-2:])
    frames = processing.calm_mosaic(_three_frames(scene, sensor, noise, dice), dice)
    shots = processing.reduce_noise([filters.to_ycc(sensor.develop(each)) for each in frames], dice)
    processing.sharpen(shots, dice, most=1.8, choosy=0.6)
    return with_settings(*coding.save(shots[0], (shots[1] + shots[2]) / 2, dice), iso, size, dice)


def learned(scene: Tensor, dice: Dice, cameras: Sequence[Imitation]) -> Shots:
    """As `camera`, with real cameras' noise reduction: at other noise levels, and often weakened."""
    size = dice.choice([each for each in SENSORS if each < 2])
    iso = dice.log_uniform(1400, 10000)
    shot = FULL_FRAME_SHOT * size * iso * dice.factor(0.45)
    noise = SensorNoise.draw(dice, shot, dice.log_uniform(1.2, 4))
    sensor = Sensor.fixed(dice, *scene.shape[-2:])
    plain = [sensor.develop(each) for each in _three_frames(scene, sensor, noise, dice)]
    expected = shot.sqrt() * dice.log_uniform(0.55, 1.2)
    owners = dice.uniform(0, len(cameras)).long().flatten()
    processed, tones = torch.stack(plain), filters.coarse((plain[1] + plain[2]) / 2, 16)
    for number, imitation in enumerate(cameras):
        if (own := owners == number).any():
            scale = expected[own] / imitation.shot**0.5
            processed[:, own] = torch.stack(
                [imitation.at_scale(each[own], tones[own], scale) for each in plain]
            )
    shots = [filters.to_ycc(each) for each in processed]
    processing.give_back(shots, [filters.to_ycc(each) for each in plain], dice)
    processing.sharpen(shots, dice, most=0.8, choosy=0.5)
    return with_settings(*coding.save(shots[0], (shots[1] + shots[2]) / 2, dice), iso, size, dice)


def _three_frames(scene: Tensor, sensor: Sensor, noise: SensorNoise, dice: Dice) -> list[Tensor]:
    """Raw frames. The last two have opposite noise, so their mean keeps only its average effect."""
    light = dice.sometimes(0.25, dice.log_uniform(0.15, 1), dice.factor(0.4))
    frame = sensor.mosaic(_fringed(scene, dice), light, _lens_blur(dice))
    first, second = noise.add_to(frame, dice), noise.add_to(frame, dice)
    return [first, second, 2 * frame - second]


def grain(scene: Tensor, dice: Dice) -> Shots:
    """Noise by its look rather than its cause, for resized, edited or otherwise unforeseen photos."""
    iso, shape = _hand_held_iso(dice), scene.shape[-2:]
    clean = filters.to_ycc(filters.gaussian(scene, _lens_blur(dice), 5))

    def field(channels: int, fine: Tensor, coarse: Tensor, radius: int) -> Tensor:
        layers = [filters.gaussian(dice.normal(channels, *shape), each, radius) for each in (fine, coarse)]
        first, second = (layer / layer.std((1, 2, 3), keepdim=True) for layer in layers)
        share = dice.uniform() ** 2 * 0.5
        return (1 - share).sqrt() * first + share.sqrt() * second

    luma = field(1, dice.uniform(0.3, 1), dice.uniform(1, 2.5), 6)
    chroma = field(2, dice.log_uniform(0.6, 3), dice.uniform(2, 6), 12)
    chroma = chroma * dice.log_uniform(0.15, 1.2) * dice.factor(0.25, 2)
    brightness = clean[:, :1].clamp(0, 1)
    by_tone = (brightness + 0.02) ** dice.uniform(0, 0.6) * (1.02 - brightness) ** dice.uniform(0.3, 1.6)
    edges = filters.tent((brightness - filters.tent(brightness, 2)).abs(), 2)
    by_edge = 1 + dice.sometimes(0.5, dice.uniform(0, 1.2), 0.0) * edges / (edges + 5 * filters.LEVEL)
    level = 4.2 * filters.LEVEL * (iso / 3200) ** 0.45 * dice.factor(0.6)
    noise = torch.cat([luma, chroma], dim=1) * (level * by_tone * by_edge)
    # Noise reduction leaves edges ragged, as if each pixel had moved a little.
    slope = torch.cat(torch.gradient(brightness, dim=(2, 3)), dim=1)
    moves = field(2, dice.uniform(0.5, 1.2), dice.uniform(1, 2.5), 6) * level * dice.uniform(0, 10)
    noise[:, :1] += (slope * dice.sometimes(0.5, moves.clamp(-0.6, 0.6), 0.0)).sum(1, keepdim=True)
    white = filters.to_ycc(dice.normal(3, *shape)) * level * dice.log_uniform(0.5, 6)
    noisy = clean + dice.sometimes(0.2, white, noise)
    processing.sharpen([noisy, clean], dice, most=0.8, choosy=0.0)
    return with_settings(*coding.save(noisy, clean, dice), iso, dice.choice(SENSORS), dice)


def clean(scene: Tensor, dice: Dice) -> Shots:
    """A photo without noise, at any ISO, as night modes and downsized exports give."""
    ycc = filters.to_ycc(scene)
    picture = dice.sometimes(0.3, coding.save(ycc, ycc, dice)[0], filters.quantise(scene))
    picture = dice.sometimes(0.15, any_colour(dice), picture)
    picture = dice.sometimes(0.1, pixel_pattern(dice, *scene.shape[-2:]), picture)
    # As rare at the top as noisy shots are, or a very high ISO would come to suggest a clean photo.
    high = dice.sometimes(0.9, dice.log_uniform(400, 10000), dice.log_uniform(10000, 102400))
    iso = dice.sometimes(0.5, dice.log_uniform(32, 400), high)
    shots = with_settings(picture, picture, iso, dice.choice(SENSORS), dice)
    return replace(shots, unprocessed=dice.chance(0.3))


def any_colour(dice: Dice) -> Tensor:
    """Any colour, with each channel often empty or full."""
    return dice.uniform(-0.3, 1.3, channels=3).clamp(0, 1)


def pixel_pattern(
    dice: Dice,
    height: int,
    width: int,
    *,
    pitches: Sequence[int] = (1, 2, 2, 2, 3, 4, 4, 5, 6, 8, 12, 16),
    coded: float = 0.45,
    grey: float = 0.75,
) -> Tensor:
    """Two colours, as sharp as on a screen: stripes, checks, or cells like a QR code's.

    It fills the picture, because a network takes a pattern for noise only when it sees nothing else.
    `coded` and `grey` are the chances of random cells, and of greys rather than any colours.
    """
    pitch = dice.choice(pitches)
    down, across = (
        (torch.arange(length, device=dice.device) + dice.uniform(0, 32)).div(pitch, rounding_mode="floor")
        for length in (height, width)
    )
    down, across = down.mT.long(), across.long()
    bits = (dice.normal(1, 1, (height + 33) * (width + 33)) > 0).flatten(1)
    code = bits.gather(1, (down * (width + 33) + across).flatten(1)).view(-1, 1, height, width)
    lined = dice.sometimes(0.7, down + across, dice.sometimes(0.5, down, across)) % 2 > 0
    dark, light = any_colour(dice), any_colour(dice)
    coloured, dull = ~dice.chance(grey), dice.sometimes(0.3, dice.uniform(0, 0.25), 0.0)
    cells = torch.where(dice.chance(coded) & (pitch > 1), code, lined)
    return filters.quantise(torch.where(cells, light.where(coloured, 1 - dull), dark.where(coloured, dull)))


KINDS: dict[str, Callable[[Tensor, Dice], Shots]] = {
    "raw": raw,
    "camera": camera,
    "grain": grain,
    "clean": clean,
}
"""The kinds that need nothing but scenes."""


def _hand_held_iso(dice: Dice) -> Tensor:
    return dice.sometimes(0.7, dice.log_uniform(1000, 8000), dice.log_uniform(100, 51200))


def _lens_blur(dice: Dice) -> Tensor:
    return dice.sometimes(0.15, dice.uniform(1, 2.5), dice.uniform(0.1, 1))


def _fringed(scene: Tensor, dice: Dice) -> Tensor:
    """Lateral chromatic aberration: red and blue land a little to the side of green."""
    down, across = torch.gradient(scene, dim=(2, 3))
    move = dice.uniform(-0.7, 0.7, channels=3) * torch.tensor([1.0, 0, 1], device=dice.device).view(3, 1, 1)
    angle = dice.uniform(0, math.tau)
    return (scene + dice.sometimes(0.5, move, 0.0) * (down * angle.cos() + across * angle.sin())).clamp_(0, 1)


def with_settings(
    noisy: Tensor, clean: Tensor, iso: Tensor, size: Tensor, dice: Dice, unprocessed: bool = False
) -> Shots:
    # At a given ISO, an auto-exposed photo's shutter and aperture say little of its noise.
    exposure_s = dice.sometimes(0.8, dice.log_uniform(1 / 2000, 1 / 4), dice.log_uniform(1 / 16000, 30))
    f_number = torch.where((size > 6) & dice.chance(0.7), dice.uniform(1.5, 2.8), dice.log_uniform(1.2, 22))
    flag = torch.full_like(iso, unprocessed, dtype=torch.bool)
    return Shots(noisy, clean, iso, exposure_s, f_number, torch.full_like(iso, -1), flag)
