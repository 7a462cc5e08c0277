"""A Bayer sensor and a plain RAW development, with the paper's noise: variance = read + shot x signal."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from cpadnet.training.simulator import filters
from cpadnet.training.simulator.dice import Dice

FULL_FRAME_SHOT = 3.3e-7
"""A full-frame sensor's shot variance at white, for each unit of ISO."""

# In sixteenths: green at a red or blue site; a colour found left and right; one found diagonally.
_MALVAR = (
    [[0, 0, -2, 0, 0], [0, 0, 4, 0, 0], [-2, 4, 8, 4, -2], [0, 0, 4, 0, 0], [0, 0, -2, 0, 0]],
    [[0, 0, 1, 0, 0], [0, -2, 0, -2, 0], [-2, 8, 10, 8, -2], [0, -2, 0, -2, 0], [0, 0, 1, 0, 0]],
    [[0, 0, -3, 0, 0], [0, 4, 0, 4, 0], [-3, 0, 12, 0, -3], [0, 4, 0, 4, 0], [0, 0, -3, 0, 0]],
)


def _bayer(height: int, width: int, odd_row: Tensor, odd_column: Tensor) -> Tensor:
    """The colour that each site sees, given where red is."""
    rows, columns, colours = (torch.arange(size, device=odd_row.device) for size in (height, width, 3))
    return ((rows[:, None] + odd_row) % 2 + (columns + odd_column) % 2 == colours.view(1, 3, 1, 1)).float()


@dataclass(frozen=True)
class Sensor:
    """One random camera a picture."""

    mask: Tensor  # (N, 3, H, W): the colour that each site sees
    white_balance: Tensor
    colour_matrix: Tensor
    gamma: Tensor
    toe: Tensor  # offset of the gamma curve: larger is less steep at black
    contrast: Tensor  # share of an S-curve
    malvar: Tensor  # which of two ways to demosaic; the next two shape the other
    detail_sharing: Tensor  # 0 demosaics each colour alone; 1 shares all detail between them
    edge_following: Tensor  # 0 demosaics linearly; more follows edges, and makes mazes of noise

    @classmethod
    def draw(cls, dice: Dice, height: int, width: int) -> Sensor:
        mask = _bayer(height, width, dice.chance(0.5), dice.chance(0.5))
        daylight, one = dice.uniform(), torch.ones(dice.count, 1, 1, 1, device=dice.device)
        gains = torch.cat([1.25 + 1.1 * daylight, one, 2.7 - 1.3 * daylight], dim=1) * dice.factor(0.12, 3)
        # How much of each other colour is taken out of red, green and blue.
        limits = [
            (0, 0),
            (0.3, 0.9),
            (-0.1, 0.2),
            (0.1, 0.35),
            (0, 0),
            (0, 0.5),
            (-0.1, 0.1),
            (0.4, 1),
            (0, 0),
        ]
        taken = torch.cat([dice.uniform(*each) for each in limits], dim=1) * dice.uniform(0.3, 1.1)
        taken = taken.view(-1, 3, 3)
        return cls(
            mask=mask,
            white_balance=gains / gains[:, 1:2],
            colour_matrix=torch.diag_embed(1 + taken.sum(2)) - taken,
            gamma=dice.uniform(1.9, 2.5),
            toe=dice.log_uniform(1e-4, 1e-2),
            contrast=dice.sometimes(0.3, 1.0, dice.uniform(0, 0.9)),
            malvar=dice.chance(0.4),
            detail_sharing=dice.sometimes(0.4, 1.0, dice.uniform(0, 1).sqrt()),
            edge_following=dice.sometimes(0.5, dice.uniform(0, 6), 0.0),
        )

    @classmethod
    def fixed(cls, dice: Dice, height: int, width: int) -> Sensor:
        """Random only in its colours and tones: it starts on a red site, and demosaics as Malvar does."""
        always = dice.chance(1.0)
        return replace(
            cls.draw(dice, height, width), mask=_bayer(height, width, ~always, ~always), malvar=always
        )

    def mosaic(self, scene: Tensor, light: Tensor, blur: Tensor) -> Tensor:
        """The noiseless raw frame, (N, 1, H, W), that develops to about `scene` when `light` is 1."""
        encoded = torch.lerp(scene, 0.5 - torch.sin(torch.asin(1 - 2 * scene) / 3), self.contrast)
        black, span = self._curve_ends()
        linear = (encoded.clamp(min=0) * span + black) ** self.gamma - self.toe
        seen = filters.mix_channels(filters.gaussian(linear, blur, 5), torch.linalg.inv(self.colour_matrix))
        return (seen * (light / self.white_balance) * self.mask).sum(1, keepdim=True).clamp_(min=0)

    def develop(self, raw: Tensor) -> Tensor:
        return self.render(self.demosaic(raw))

    def demosaic(self, raw: Tensor) -> Tensor:
        """White-balanced camera RGB."""
        raw = (raw * (self.white_balance * self.mask).sum(1, keepdim=True)).clamp_(max=1)
        linear = self._malvar(raw)
        return linear if self.malvar.all() else torch.where(self.malvar, linear, self._directional(raw))

    def _directional(self, raw: Tensor) -> Tensor:
        estimates, changes = [], []
        for shape in ((1, -1), (-1, 1)):
            mean, slope, bend = (
                filters.convolve(raw, torch.tensor(taps).view(shape))
                for taps in ([0.5, 0, 0.5], [1.0, 0, -1], [-0.25, 0, 0.5, 0, -0.25])
            )
            estimates.append(mean + self.detail_sharing * bend)
            changes.append((slope.abs() + 4 * bend.abs() + 1e-6).log())
        vertical = torch.sigmoid(self.edge_following * (changes[0] - changes[1]))
        green = torch.lerp(torch.lerp(estimates[0], estimates[1], vertical), raw, self.mask[:, 1:2])
        shared = self.detail_sharing * green
        red, blue = (4 * filters.tent((raw - shared) * self.mask[:, ::2]) + shared).split(1, dim=1)
        return torch.cat([red, green, blue], dim=1)

    def _malvar(self, raw: Tensor) -> Tensor:
        """Malvar, He and Cutler's linear demosaicing, which SIDD's noise matches."""
        cross, beside, diagonal = (torch.tensor(taps) / 16 for taps in _MALVAR)
        sides, ends, corners = (filters.convolve(raw, each) for each in (beside, beside.T, diagonal))
        own = self.mask[:, ::2]
        others = own.roll(1, 3) * sides + own.roll(1, 2) * ends + own.flip(1) * corners
        red, blue = (own * raw + others).split(1, dim=1)
        return torch.cat([red, torch.lerp(filters.convolve(raw, cross), raw, self.mask[:, 1:2]), blue], dim=1)

    def render(self, rgb: Tensor) -> Tensor:
        """Camera RGB to display RGB in 0..1."""
        black, span = self._curve_ends()
        linear = filters.mix_channels(rgb, self.colour_matrix).clamp_(0, 1)
        encoded = ((linear + self.toe) ** (1 / self.gamma) - black) / span
        return torch.lerp(encoded, encoded.square() * (3 - 2 * encoded), self.contrast)

    def _curve_ends(self) -> tuple[Tensor, Tensor]:
        black = self.toe ** (1 / self.gamma)
        return black, (1 + self.toe) ** (1 / self.gamma) - black


@dataclass(frozen=True)
class SensorNoise:
    shot: Tensor  # one electron's worth of signal
    read: Tensor  # standard deviation
    banding: Tensor  # of each row, as a share of `read`
    hot: Tensor  # share of hot pixels

    @classmethod
    def draw(cls, dice: Dice, shot: Tensor, read_electrons: Tensor) -> SensorNoise:
        banding = dice.sometimes(0.25, dice.log_uniform(0.02, 0.2), 0.0)
        return cls(
            shot, shot * read_electrons, banding, dice.sometimes(0.12, dice.log_uniform(1e-5, 4e-4), 0.0)
        )

    def add_to(self, raw: Tensor, dice: Dice) -> Tensor:
        height, width = raw.shape[-2:]
        signal = torch.poisson(raw / self.shot, dice.generator) * self.shot
        read = dice.normal(1, height, width) + self.banding * dice.normal(1, height, 1)
        spin = torch.rand(raw.shape, generator=dice.generator, device=dice.device)
        heat = (1 - spin / (self.hot + 1e-12)).clamp_(min=0)
        return signal + self.read * (read + 40 * heat)
