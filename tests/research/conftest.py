"""Miniature data sets in the official layouts."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.io import savemat

INSTANCES = ["0001_001_S6_00100_00060_3200_L", "0052_002_GP_01600_01000_5500_N"]


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CPADNET_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


class Trees:
    def __init__(self, root):
        self.root = root
        self.random = np.random.default_rng(0)

    def pair(self, shape):
        rows, columns = np.indices(shape)
        clean = 40 + (rows + columns)[..., None] % 100 + self.random.integers(0, 60, 3)
        noisy = clean + self.random.normal(0, 8, clean.shape)
        return noisy.clip(0, 255).astype(np.uint8), clean.astype(np.uint8)

    def save(self, path, pixels, **options):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix in (".ARW", ".RAF"):  # LibRaw goes by contents, so a DNG stands in
            cfa = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50706, "B", 4, (1, 4, 0, 0))]
            turn = [(274, "H", 1, options["orientation"])] if options else []
            tifffile.imwrite(path, pixels[..., 1] * np.uint16(257), photometric="cfa", extratags=cfa + turn)
        else:
            Image.fromarray(pixels).save(path, **options)

    def save_pair(self, noisy, clean, shape):
        for path, pixels in zip((noisy, clean), self.pair(shape), strict=True):
            self.save(path, pixels)

    def table(self, shape=(40, 56), name="own"):
        folder = self.root / name
        rows = ["noisy,clean,iso,exposure_s,f_number,camera,scene"]
        for number, settings in enumerate(["3200,0.004,2.8,Alpha", "800,2,8,Beta", "3200,0.1,4,Alpha"]):
            self.save_pair(folder / f"noisy/{number}.png", folder / f"clean/{number}.png", shape)
            rows.append(f"noisy/{number}.png,clean/{number}.png,{settings},scene{number}")
        (folder / "pairs.csv").write_text("\n".join(rows) + "\n")
        return folder

    def sid(self, subset="Sony", suffix=".png", listed=None, shape=(40, 56)):
        folder = self.root / "SID"
        for part, scene, iso in (("train", "00001", 200), ("val", "20005", 6400), ("test", "10003", 1600)):
            rows = []
            for frame in ("00_0.04s", "01_0.1s"):
                short, long = f"./{subset}/short/{scene}_{frame}", f"./{subset}/long/{scene}_00_10s"
                self.save_pair(folder / (short + suffix), folder / (long + suffix), shape)
                rows.append(f"{short}{listed or suffix} {long}{listed or suffix} ISO{iso} F5.6\n")
            (folder / f"{subset}_{part}_list.txt").write_text("".join(rows))
        return folder

    def sidd(self, medium=True, shape=(40, 56)):
        folder = self.root / "SIDD" / ("SIDD_Medium_Srgb" if medium else "SIDD_Small_sRGB_Only")
        for instance in INSTANCES:
            start = f"Data/{instance}/{instance[:5] if medium else ''}"
            for frame in ("010", "011") if medium else ("010",):
                self.save_pair(
                    *(folder / f"{start}{side}_SRGB_{frame}.PNG" for side in ("NOISY", "GT")), shape
                )
        (folder / "Scene_Instances.txt").write_bytes("\r\n".join(INSTANCES).encode())
        return folder

    def blocks(self, compressed=True, shape=(24, 32)):
        """Returns the folder, and the arrays of two images of three blocks, by their files' names."""
        folder = self.root / "SIDD"
        folder.mkdir(exist_ok=True)
        noisy, clean = np.array([[self.pair(shape) for _ in range(3)] for _ in INSTANCES]).transpose(
            2, 0, 1, 3, 4, 5
        )
        arrays = {
            "ValidationNoisyBlocksSrgb": noisy,
            "ValidationGtBlocksSrgb": clean,
            "BenchmarkNoisyBlocksSrgb": noisy[:, ::-1],
        }
        for name, array in arrays.items():
            savemat(folder / f"{name}.mat", {name: array}, do_compression=compressed)
        (folder / "benchmark_instances.txt").write_text("\n".join(INSTANCES))
        return folder, arrays


@pytest.fixture
def trees(tmp_path):
    return Trees(tmp_path)
