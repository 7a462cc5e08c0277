"""A real camera's processing, learned from one Bayer RAW file and the full-size JPEG inside it.

The two hold the same noise, before and after the camera's noise reduction. A network that maps one to the
other can then process any number of simulated exposures, as that camera would at that ISO.
"""

import io
from dataclasses import replace

import cv2
import numpy as np
import rawpy
import torch
from PIL import Image
from torch.nn import functional

from cpadnet import Camera
from cpadnet.nn import load_network
from cpadnet.photo import read_info
from cpadnet.training.natural import Natural
from cpadnet.training.simulator import Dice, filters
from cpadnet.training.simulator.sensor import Sensor

PATCH, BATCH, KNOTS, GAMMA, TOE = 96, 24, 16, 2.4, 0.002


def read_pair(path):
    """The raw frame in 0..1 and the JPEG, aligned and starting on a red site; and the white balance."""
    with rawpy.imread(str(path)) as raw:
        black = float(np.mean(raw.black_level_per_channel))
        frame = (raw.raw_image_visible.astype(np.float32) - black) / (raw.white_level - black)
        jpeg = np.array(Image.open(io.BytesIO(raw.extract_thumb().data)), np.float32) / 255
        colours, gains = raw.raw_colors_visible.copy(), torch.tensor(raw.camera_whitebalance[:3])
    spare = np.subtract(frame.shape, jpeg.shape[:2])
    if not 0 <= spare.min() <= spare.max() < 200:
        raise SystemExit(f"{path}: the JPEG inside is not full size")
    (top, left), side = np.array(jpeg.shape[:2]) // 2, 400
    searched = cv2.GaussianBlur(frame[top:, left:][: side + spare[0], : side + spare[1]], (3, 3), 0)
    likeness = cv2.matchTemplate(
        np.sqrt(searched.clip(0)), jpeg[top:, left:][:side, :side].mean(2), cv2.TM_CCOEFF_NORMED
    )
    top, left = np.unravel_index(likeness.argmax(), likeness.shape)
    row, column = np.argwhere(colours[top:, left:][:2, :2] == 0)[0]
    jpeg = torch.from_numpy(jpeg[row:, column:]).permute(2, 0, 1)
    frame = torch.from_numpy(frame[None, top + row :, left + column :])
    return frame[:, : jpeg.shape[1], : jpeg.shape[2]], jpeg, (gains / gains[1]).view(1, 3, 1, 1)


class LearnedCamera:
    def __init__(self, path, steps):
        torch.manual_seed(0)
        self.frame, self.jpeg, self.gains = read_pair(path)
        self.iso = read_info(path).camera.iso
        self.matrix, self.curve = torch.eye(3), torch.linspace(0, 1, KNOTS + 1)
        self.network = load_network("fast").to(memory_format=torch.channels_last)
        self.condition = torch.from_numpy(self.network.spec.encoder.encode(Camera(processed=False)))[None]
        frames, jpegs = self.patches(600)
        self.fit_noise(frames)
        self.fit_colours(frames, jpegs)
        self.fit_processing(steps)

    def patches(self, count):
        tops, lefts = (2 * torch.randint((side - PATCH) // 2, (count,)) for side in self.jpeg.shape[1:])
        places = [np.s_[:, y : y + PATCH, x : x + PATCH] for y, x in zip(tops, lefts, strict=True)]
        return [torch.stack([picture[place] for place in places]) for picture in (self.frame, self.jpeg)]

    def sensor(self, side):
        sites = torch.arange(side) % 2
        mask = (sites[:, None] + sites == torch.arange(3).view(1, 3, 1, 1)).float()
        drawn = Sensor.draw(Dice.seeded(1, 0), side, side)
        return replace(drawn, mask=mask, white_balance=self.gains, malvar=torch.tensor(True))

    def render(self, rgb):
        position = KNOTS * (filters.mix_channels(rgb, self.matrix).clamp(0, 0.99) + TOE) ** (1 / GAMMA)
        knot = position.long()
        return torch.lerp(self.curve[knot], self.curve[knot + 1], position - knot)

    def process(self, frames):
        """The plain development, and the learned one."""
        plain = self.render(self.sensor(frames.shape[-1]).demosaic(frames))
        return plain, self.network(plain, self.condition.expand(len(plain), -1))

    def fit_noise(self, frames):
        """A cell's two greens differ by noise alone where the scene is flat, as in the quietest tenth."""
        first, second = frames[..., ::2, 1::2], frames[..., 1::2, ::2]
        mean, variance = (functional.avg_pool2d(each, 12) for each in (first, (first - second) ** 2 / 2))
        self.shot = 1.15 * (variance / mean)[(mean > 0.02) & (mean < 0.5)].quantile(0.1)

    def fit_colours(self, frames, jpegs):
        rgb, wanted = (
            functional.avg_pool2d(each, 16) for each in (self.sensor(PATCH).demosaic(frames), jpegs)
        )
        optimiser = torch.optim.Adam([self.matrix.requires_grad_(), self.curve.requires_grad_()])
        for rate in np.linspace(0.03, 0, 400):
            optimiser.param_groups[0]["lr"] = rate
            optimiser.zero_grad()
            functional.l1_loss(self.render(rgb), wanted).backward()
            optimiser.step()
        self.matrix, self.curve = self.matrix.detach(), self.curve.detach().cummax(0).values

    def fit_processing(self, steps):
        rate = torch.zeros(())
        optimiser = Natural(self.network.parameters(), rate, 0)
        for done in np.arange(steps) / steps:
            frames, jpegs = self.patches(BATCH)
            plain, learned = self.process(frames)
            # What the matrix and the curve missed is no part of the noise reduction.
            cast = functional.avg_pool2d(jpegs - plain, PATCH // 2)
            error = learned - jpegs + functional.interpolate(cast, PATCH, mode="bilinear")
            errors = error[..., 4:-4, 4:-4].square().mean((1, 2, 3)) + filters.LEVEL**2
            optimiser.zero_grad()
            (10 * errors.log10().mean()).backward()
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 50)
            rate.fill_(3e-3 * min(25 * done, 1.3 * (1 - done), 1))
            optimiser.step()

    @torch.no_grad()
    def shoot(self, scene):
        """One exposure of a square scene. Both are 8-bit BGR, as in OpenCV."""
        position = np.interp(scene[..., ::-1] / 255, self.curve, np.linspace(0, 1, KNOTS + 1))
        linear = torch.from_numpy(position).float().permute(2, 0, 1)[None] ** GAMMA - TOE
        seen = filters.mix_channels(linear, self.matrix.inverse()) / self.gains
        frame = (seen * self.sensor(len(scene)).mask).sum(1, keepdim=True).clamp(min=0)
        frame += torch.randn_like(frame) * (self.shot * frame + (2.5 * self.shot) ** 2).sqrt()
        return (255 * self.process(frame)[1][0]).round().clamp(0, 255).byte().permute(1, 2, 0).flip(2).numpy()
