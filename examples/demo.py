"""Denoise the sample photo, and put it before and after in one picture."""

from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from cpadnet import Denoiser

sample, folder = Path(__file__).with_name("sample.jpg"), Path("demo")
result = Denoiser().denoise_file(sample, folder / "sample_denoised.jpg", overwrite=True)

before, after = Image.open(sample), Image.open(result.output)
sheet = Image.new("RGB", (2 * before.width + 8, before.height + 36), "#1b1b1b")
for left, picture, label in (
    (0, before, f"{result.camera}, simulated noise"),
    (before.width + 8, after, "cpadnet"),
):
    sheet.paste(picture, (left, 0))
    ImageDraw.Draw(sheet).text((left + 10, before.height + 8), label, "#dddddd", ImageFont.load_default(17))
sheet.save(folder / "before_after.png")
print(f"Wrote {result.output} and {folder / 'before_after.png'}")
