"""The command line's own costs, each as a ratio within this run.

    python benchmarks/folder.py PHOTO [--part start|folder|many]

start:  `--help` and a thumbnail, against a bare `import numpy`
folder: copies of PHOTO from files to files, against the network alone on its decoded pixels
many:   peak memory over 100 and 1,000 small photos, and a rerun over the finished 1,000
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

CPADNET = [sys.executable, "-m", "cpadnet"]


def measure(*command):
    """The seconds and peak megabytes of a process."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def shrink(photo, path, side):
    program = (
        "import pyvips, sys; pyvips.Image.thumbnail(sys.argv[1], int(sys.argv[3])).jpegsave(sys.argv[2])"
    )
    measure(
        sys.executable, "-c", program, photo, path, str(side)
    )  # here, it would swell the children's memory


def copies(photo, folder, count):
    folder.mkdir()
    for number in range(count):
        shutil.copyfile(photo, folder / f"{number}{photo.suffix}")
    return folder


def start(photo, scratch):
    shrink(photo, scratch / "thumbnail.jpg", 160)
    commands = {
        "import numpy": [sys.executable, "-c", "import numpy"],
        "--help": [*CPADNET, "--help"],
        "a thumbnail": [*CPADNET, "denoise", scratch / "thumbnail.jpg", "--overwrite"],
    }
    rounds = [[measure(*command)[0] for command in commands.values()] for _ in range(15)]
    times = [median(column) for column in zip(*rounds, strict=True)]
    for name, seconds in zip(commands, times, strict=True):
        print(f"{name}: {seconds * 1000:.0f} ms, {seconds / times[0]:.1f}x")


def many(photo, scratch):
    shrink(photo, scratch / "small.jpg", 400)
    for count in (100, 1000):
        command = *CPADNET, "denoise", copies(scratch / "small.jpg", scratch / str(count), count)
        seconds, megabytes = measure(*command)
        print(f"{count} photos, 400 px wide: {seconds:.1f} s, {megabytes:.0f} MB")
    again, _ = measure(*command)
    print(f"a rerun over them: {again:.2f} s, {again / seconds:.1%} of the first")


def folder(photo, scratch, count=8):
    before = os.times()
    whole, megabytes = measure(*CPADNET, "denoise", copies(photo, scratch / "shoot", count))
    work = sum(os.times()[2:4]) - sum(before[2:4])

    from cpadnet import Denoiser
    from cpadnet.photo import read_photo

    denoiser, decoded, times = Denoiser(), read_photo(photo), []
    for _ in range(4):
        begun = time.perf_counter(), time.process_time()
        denoiser(decoded.pixels, decoded.info.camera)
        times.append((time.perf_counter() - begun[0], time.process_time() - begun[1]))
    network, network_work = min(times)
    print(f"the network alone, at best: {network:.2f} s a photo")
    print(f"{count} photos, start-up included: {whole / count:.2f} s each, {megabytes:.0f} MB")
    print(f"the folder's speed is {network * count / whole:.0%} of the network's")
    print(f"by processor time, which other programs disturb less: {network_work * count / work:.0%}")


def main():
    parts = {part.__name__: part for part in (start, many, folder)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photo", type=Path)
    parser.add_argument("--part", choices=parts)
    arguments = parser.parse_args()
    for name in [arguments.part] if arguments.part else parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](arguments.photo, Path(scratch))


if __name__ == "__main__":
    main()
