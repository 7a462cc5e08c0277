"""What every denoising network shares: its description, its conditioning and the input added back."""

from torch import Tensor, nn

from cpadnet.models.spec import ModelSpec
from cpadnet.nn.modulation import Affine, CameraEmbedding, Modulation


class Network(nn.Module):
    """Takes (N, 3, H, W) in 0..1, H and W divisible by `spec.multiple`, and conditions (N, encoder.size).

    Returns the same shape, unclamped. An unconditioned network ignores the conditions.
    """

    head: nn.Conv2d  # the last layer

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.spec = spec
        self.embedding = CameraEmbedding(spec.encoder) if spec.encoder else None

    def forward(self, image: Tensor, condition: Tensor | None = None) -> Tensor:
        # Under autocast the sum keeps the input's precision, so 16-bit pictures do not band.
        return image + self.residual(image, self.embedding(condition) if self.embedding else None)

    def residual(self, image: Tensor, vector: Tensor | None) -> Tensor:
        """What to add to the image."""
        raise NotImplementedError


class Block(nn.Module):
    """A block that the camera vector modulates at `sites` places, if the network is conditioned."""

    def __init__(self, spec: ModelSpec, channels: int, sites: int) -> None:
        super().__init__()
        self.sites = sites
        self.modulation = Modulation(channels, sites, spec.dropout) if spec.encoder else None

    def affines(self, vector: Tensor | None) -> list[Affine]:
        return self.modulation(vector) if self.modulation else [None] * self.sites


class Stage(nn.ModuleList):
    """Blocks in a row, each given the vector."""

    def forward(self, features: Tensor, vector: Tensor | None) -> Tensor:
        for block in self:
            features = block(features, vector)
        return features
