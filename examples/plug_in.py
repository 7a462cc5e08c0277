"""Give camera conditioning to Hugging Face's Swin2SR, and train it to be steered by ISO.

    pip install ".[train]" transformers
    python examples/plug_in.py

Nothing is downloaded: the network is a small one built from a configuration, and the pictures are random
shapes with simulated noise.
"""

import torch
from torch.nn.functional import interpolate, l1_loss
from transformers import Swin2SRConfig, Swin2SRForImageSuperResolution

from cpadnet import Camera
from cpadnet.nn import condition

STEPS = 300


def shoot(isos):
    """A noisy picture for each ISO, the clean ones, and their settings."""
    clean = interpolate(torch.rand(len(isos), 3, 2, 2), size=16)
    sigma = 0.002 * torch.tensor(isos).sqrt()[:, None, None, None]
    return clean + sigma * torch.randn_like(clean), clean, [Camera(iso, 1 / 60, 2.8) for iso in isos]


torch.manual_seed(0)
config = Swin2SRConfig(
    image_size=16, embed_dim=24, depths=[2], num_heads=[2], window_size=4, upscale=1, upsampler=""
)
swin = Swin2SRForImageSuperResolution(config).eval()

model = condition(swin)

noisy, clean, cameras = shoot([1600] * 16)
unchanged = torch.equal(model(noisy, cameras).reconstruction, swin(noisy).reconstruction)
print(f"{len(model.sites)} layer norms conditioned; output unchanged: {unchanged}")

optimizer = torch.optim.Adam(model.train().parameters(), lr=2e-3)
for _ in range(STEPS):
    inputs, targets, settings = shoot((100 * 2 ** (7 * torch.rand(8))).tolist())
    optimizer.zero_grad()
    l1_loss(model(inputs, settings).reconstruction, targets).backward()
    optimizer.step()

print(f"Shot at ISO 1600: error {l1_loss(noisy, clean):.4f}")
for iso in (100, 1600, 12800):
    with torch.no_grad():
        result = model.eval()(noisy, Camera(iso, 1 / 60, 2.8)).reconstruction
    print(f"Told ISO {iso}: removed {l1_loss(result, noisy):.4f}, error {l1_loss(result, clean):.4f}")
