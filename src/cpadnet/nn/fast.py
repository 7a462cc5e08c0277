"""The default network: a small U-Net of dense convolutions, which a CPU runs near its arithmetic peak.

It works at half resolution and below, and has no global operation, so tiles agree with the whole.
"""

from itertools import pairwise

from torch import Tensor, nn

from cpadnet.models.spec import ModelSpec
from cpadnet.nn.modulation import modulate
from cpadnet.nn.network import Block, Network, Stage

_INPUT_GAIN = 4.0  # to a spread of about 1


class FastBlock(Block):
    def __init__(self, spec: ModelSpec, channels: int) -> None:
        super().__init__(spec, channels, sites=1)
        self.first = nn.Conv2d(channels, channels, 3, padding=1)
        self.second = nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, features: Tensor, vector: Tensor | None) -> Tensor:
        (affine,) = self.affines(vector)
        return features + self.second(modulate(self.first(features), affine).relu())


class FastNet(Network):
    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        stages = list(zip(spec.widths, spec.blocks, strict=True))
        self.stem = nn.Conv2d(3, spec.widths[0], 4, stride=2, padding=1)
        self.encoders = nn.ModuleList(Stage(FastBlock(spec, c) for _ in range(n)) for c, n in stages[:-1])
        self.downs = nn.ModuleList(nn.Conv2d(a, b, 2, stride=2) for a, b in pairwise(spec.widths))
        self.middle = Stage(FastBlock(spec, spec.widths[-1]) for _ in range(spec.blocks[-1]))
        self.ups = nn.ModuleList(nn.ConvTranspose2d(b, a, 2, stride=2) for a, b in pairwise(spec.widths))
        self.gates = nn.ModuleList(nn.ConvTranspose2d(b, a, 2, stride=2) for a, b in pairwise(spec.widths))
        self.decoders = nn.ModuleList(Stage(FastBlock(spec, c) for _ in range(n)) for c, n in stages[:-1])
        self.head = nn.Conv2d(spec.widths[0], 12, 3, padding=1)

    def residual(self, image: Tensor, vector: Tensor | None) -> Tensor:
        features = self.stem((image - 0.5) * _INPUT_GAIN)  # (N, C, H/2, W/2)
        skips = []
        for encoder, down in zip(self.encoders, self.downs, strict=True):
            skips.append(encoder(features, vector))
            features = down(skips[-1])
        features = self.middle(features, vector)
        for level in reversed(range(len(skips))):
            # The coarser level, which sees how noisy the place is, decides how much fine detail passes.
            passed = skips.pop() * self.gates[level](features).sigmoid()
            features = self.decoders[level](self.ups[level](features) + passed, vector)
        return nn.functional.pixel_shuffle(self.head(features), 2)  # (N, 3, H, W)
