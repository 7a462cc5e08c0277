"""Make a validation set that resembles camera JPEGs, from low-ISO photos that were not trained on.

It shows whether a model copes with processing by other code than the simulator's. Noise reduction is
OpenCV's, or with --like a real camera's. Coding is libjpeg's, and a reference is the mean of many shots, as
in the public camera-JPEG test sets.
"""

import argparse
import csv
import itertools
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch

from cpadnet.photo import read_info
from cpadnet.training.imitate import imitate
from cpadnet.training.simulator import Dice, filters
from cpadnet.training.simulator.sensor import Sensor, SensorNoise

SIDE, CROPS, SHOTS = 256, 48, 40
WHITE_BALANCE = np.float32([1.7, 1, 2])
COLOUR_MATRIX = np.float32([[1.55, -0.55, 0], [-0.35, 1.55, -0.2], [-0.05, -0.6, 1.65]])
SITES = np.tile([[0, 1], [1, 2]], (SIDE // 2, SIDE // 2))
LUMA_REDUCERS = (
    lambda luma, level: cv2.bilateralFilter(luma, 5, 4 * level, 1.2),
    lambda luma, level: cv2.addWeighted(
        cv2.fastNlMeansDenoising(luma, None, 1.5 * level, 3, 7), 0.7, luma, 0.3, 0
    ),
    lambda luma, level: cv2.addWeighted(cv2.medianBlur(luma, 3), 0.7, luma, 0.3, 0),
)


def shoot(iso, reduce_luma, random, scene):
    linear = (scene / np.float32(255)) ** 2.2 @ np.linalg.inv(COLOUR_MATRIX).T / WHITE_BALANCE
    raw = np.take_along_axis(linear, SITES[..., None], 2)[..., 0].clip(0)
    shot = 4e-7 * iso
    raw = (raw + random.normal(size=raw.shape) * np.sqrt(shot * raw + (2.5 * shot) ** 2)) * WHITE_BALANCE[
        SITES
    ]
    developed = cv2.demosaicing(
        ((raw + 0.05).clip(0, 1.05) * 60000).astype(np.uint16), cv2.COLOR_BayerBG2BGR_EA
    )
    developed = (developed[..., ::-1] / np.float32(60000) - 0.05) @ COLOUR_MATRIX.T
    encoded = (developed.clip(0, 1) ** (1 / 2.2) * 255).round().astype(np.uint8)
    luma, *chroma = cv2.split(cv2.cvtColor(encoded, cv2.COLOR_BGR2YCrCb))
    level = np.sqrt(iso) / 12
    luma = reduce_luma(luma, level)
    luma = cv2.addWeighted(luma, 1.8, cv2.GaussianBlur(luma, (0, 0), 1), -0.8, 0)
    chroma = [cv2.bilateralFilter(cv2.medianBlur(each, 3), 11, 4 * level, 3) for each in chroma]
    return cv2.cvtColor(cv2.merge([luma, *chroma]), cv2.COLOR_YCrCb2BGR)


@torch.no_grad()
def shoot_like(imitation, sensor, dice, scene):
    rgb = torch.from_numpy(scene).flip(2).permute(2, 0, 1)[None] / 255
    frame = sensor.mosaic(rgb, light=torch.tensor(1.0), blur=dice.uniform(0, 0))
    shot, none = torch.tensor(imitation.shot), torch.tensor(0.0)
    captured = SensorNoise(shot, 2.5 * shot, none, none).add_to(frame, dice)
    processed = filters.quantise(imitation(sensor.develop(captured)))
    return (255 * processed[0]).round().byte().permute(1, 2, 0).flip(2).numpy()


def coded(picture, quality):
    return cv2.imdecode(
        cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_COLOR
    )


def busy_crop(photo, random):
    """Enlarged and softened, as a lens draws it at 100%."""
    photo = cv2.GaussianBlur(
        cv2.resize(photo, None, fx=1.5, fy=1.5, interpolation=cv2.INTER_CUBIC), (0, 0), 0.7
    )
    corners = random.integers(0, np.array(photo.shape[:2]) - SIDE, (6, 2))
    return max((photo[top : top + SIDE, left : left + SIDE] for top, left in corners), key=np.std)


def main(folder, paths, like, steps):
    random, photos = np.random.default_rng(0), [cv2.imread(str(path)) for path in paths]
    folder.mkdir(parents=True)
    if like:
        dice = Dice.seeded(1, 0)
        camera = partial(shoot_like, imitate(like, steps), Sensor.fixed(dice, SIDE, SIDE), dice)
        cameras = [(read_info(like).camera.iso, camera)]
    else:
        kinds = itertools.product((1600, 3200, 6400, 12800), LUMA_REDUCERS)
        cameras = [(iso, partial(shoot, iso, reduce_luma, random)) for iso, reduce_luma in kinds]
    settings = itertools.cycle(itertools.product(cameras, (97, 80)))
    with (folder / "pairs.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["noisy", "clean", "iso", "exposure_s", "f_number"])
        for number, ((iso, camera), quality) in enumerate(itertools.islice(settings, CROPS)):
            scene = busy_crop(photos[random.integers(len(photos))], random)
            noisy, *others = (coded(camera(scene), quality) for _ in range(SHOTS + 1))
            names = f"{number}_noisy.png", f"{number}_clean.png"
            for name, picture in zip(names, (noisy, np.mean(others, 0).round()), strict=True):
                cv2.imwrite(str(folder / name), picture.astype(np.uint8))
            table.writerow([*names, iso, "1/100", 4])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder for the pairs")
    parser.add_argument("paths", type=Path, nargs="+", metavar="photo")
    parser.add_argument("--like", type=Path, help="a high-ISO RAW file with a full-size JPEG inside")
    parser.add_argument("--steps", type=int, default=500, help="of learning that camera's processing")
    main(**vars(parser.parse_args()))
