"""Make sample.jpg: a public-domain NASA portrait from scikit-image, with simulated noise."""

from pathlib import Path

import torch
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import IFDRational
from skimage import data

from cpadnet.training.simulator import Dice, shots

ISO, SEED = 12800, 11

scene = torch.from_numpy(data.astronaut()).permute(2, 0, 1)[None] / 255
shot = shots.camera(scene, Dice.seeded(1, SEED), iso=torch.full((1, 1, 1, 1), float(ISO)))

exif = Image.Exif()
exif[ExifTags.Base.ImageDescription] = "Photo: NASA, public domain. The noise and settings are simulated."
exif.get_ifd(ExifTags.IFD.Exif).update(
    {
        ExifTags.Base.ISOSpeedRatings: ISO,
        ExifTags.Base.ExposureTime: IFDRational(1, 125),
        ExifTags.Base.FNumber: IFDRational(4),
    }
)
pixels = (shot.noisy[0] * 255).round().byte().permute(1, 2, 0).numpy()
Image.fromarray(pixels).save(Path(__file__).with_name("sample.jpg"), quality=95, subsampling=0, exif=exif)
