"""Speed, peak memory and PSNR of cpadnet and its peers on this machine's CPU, in a few minutes.

    python benchmarks/run.py [--photo FILE] [--pairs FOLDER] [--plot docs/speed.png] [--only NAME...]

Prints Markdown. Each method runs in a process of its own, which is what its memory is the peak of.
CBM3D's licence is non-commercial: it is installed under build/ for this benchmark, and used nowhere else.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from folder import CPADNET, measure

HERE = Path(__file__).parent
DATA = HERE.parents[1] / "shared" / "data"
PEERS = HERE.parent / "build" / "peers"

# Name: label, the options that make `cpadnet denoise` run it from file to file, and how often.
METHODS = {
    "fast": ("cpadnet `fast`", ["--device", "cpu"], 5),
    "fast-fp32": ("cpadnet `fast`, fp32", ["--device", "cpu", "--precision", "fp32"], 1),
    "fast-ort": ("cpadnet `fast`, ONNX Runtime", ["--device", "onnxruntime"], 1),
    "cpadnet": ("cpadnet `cpadnet`", ["--device", "cpu", "--model", "cpadnet"], 1),
    "pytorch": ("The paper's network, plain PyTorch", None, 1),
    "nlm": ("OpenCV non-local means", None, 1),
    "cbm3d": ("CBM3D", None, 1),
}


def child(script, *arguments):
    """What one of the scripts beside this one reports, and its peak memory."""
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.json")
        _, megabytes = measure(sys.executable, HERE / script, report, *arguments)
        return json.loads(report.read_text()) | {"megabytes": megabytes}


def run(name, photo, pairs, scratch):
    label, options, repeats = METHODS[name]
    print(f"{label}...", file=sys.stderr)
    if options:
        command = *CPADNET, "denoise", photo, "-o", scratch / f"out{photo.suffix}", "--overwrite", *options
        seconds, megabytes = zip(*(measure(*command) for _ in range(repeats)), strict=True)
        row = child("methods.py", "size", name, photo) | {
            "seconds": median(seconds),
            "megabytes": max(megabytes),
        }
    else:
        row = child("methods.py", "time", name, photo)
    row |= {"label": label, "from_file": bool(options), "speed": row["megapixels"] / row["seconds"]}
    return row | {"psnr": child("methods.py", "score", name, pairs)["psnr"] if pairs else None}


def print_methods(rows):
    print("| Method | Timed on | Seconds | MP/s | Against non-local means | Peak MB | PSNR, dB |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for row in rows.values():
        cells = (
            row["label"],
            f"{row['megapixels']:.2g} MP, {'file to file' if row['from_file'] else 'in memory'}",
            f"{row['seconds']:.2f}",
            f"{row['speed']:.3g}",
            f"{row['speed'] / rows['nlm']['speed']:.2g}x" if "nlm" in rows else "",
            f"{row['megabytes']:.0f}",
            f"{row['psnr']:.2f}" if row["psnr"] else "",
        )
        print("|", " | ".join(cells), "|")
    for name in ("fast", "cpadnet"):
        if {name, "pytorch"} <= rows.keys():
            print(f"\n`{name}` runs at {rows[name]['speed'] / rows['pytorch']['speed']:.1f}x plain PyTorch.")


def print_ceiling(photo):
    print("The ceiling...", file=sys.stderr)
    found = child("ceiling.py", photo)
    print("\n| Arithmetic | Ceiling, GMAC/s | `fast` needs, kMAC a pixel |\n|---|--:|--:|")
    for kind, rate in found["rates"].items():
        print(f"| {kind} | {rate / 1e9:.0f} | {found['needs'].get(kind, 0) / 1e3:.1f} |")
    limit = 1e-6 / sum(macs / found["rates"][kind] for kind, macs in found["needs"].items())
    print(
        f"\nAt those ceilings `fast` would run at {limit:.1f} MP/s. On the decoded photo it runs at "
        f"{found['speed']:.1f} MP/s, {found['speed'] / limit:.0%} of that, with {found['overlap']:.0%} more "
        f"pixels computed than kept. A call on 256 x 256 pixels takes {found['small'] * 1000:.0f} ms."
    )


def plot(rows, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.2, 3.9), dpi=140, layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="Megapixels a second (log scale)", ylabel="PSNR, dB")
    axes.set_title(f"Real phone noise, on {os.cpu_count()} CPU cores", loc="left")
    for name in rows.keys() - {"fast-fp32", "fast-ort"}:
        row, colour = rows[name], "#c2410c" if rows[name]["from_file"] else "#57606a"
        text = row["label"].replace("cpadnet `", "--model ").replace("`", "").replace(", ", ",\n")
        place, above = (row["speed"], row["psnr"]), row["from_file"]
        axes.scatter(*place, s=55, color=colour, zorder=3)
        style = {"ha": "center", "va": "bottom" if above else "top", "color": colour, "fontsize": 9}
        axes.annotate(text, place, (0, 7 if above else -7), textcoords="offset points", **style)
    axes.margins(0.14, 0.18)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)


def processor():
    info = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    lines = dict(map(str.strip, line.split(":", 1)) for line in info.splitlines() if ":" in line)
    flags = [
        flag for flag in ("avx2", "avx512_vnni", "avx512_bf16") if flag in lines.get("flags", "").split()
    ]
    return ", ".join([lines.get("model name") or platform.processor(), f"{os.cpu_count()} cores", *flags])


def existing(path):
    return path if path.exists() else None


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--photo", type=Path, default=existing(DATA / "camera" / "sony_a6400.jpg"))
    parser.add_argument("--pairs", type=Path, default=existing(DATA / "sidd-test"), help="for PSNR")
    parser.add_argument("--plot", type=Path, default=HERE.parent / "build" / "speed.png")
    parser.add_argument("--only", nargs="+", choices=[*METHODS, "ceiling"], default=[*METHODS, "ceiling"])
    arguments = parser.parse_args()

    if "cbm3d" in arguments.only and not (PEERS / "bm3d").is_dir():
        print(f"Installing CBM3D, for non-commercial use only, in {PEERS}", file=sys.stderr)
        install = "-m", "pip", "install", "-q", "--no-deps", "--target", PEERS
        subprocess.run([sys.executable, *install, "bm3d==4.0.3", "bm4d", "PyWavelets"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        photo = arguments.photo or Path(folder, "repeated.jpg")
        if not arguments.photo:
            child("methods.py", "repeat", HERE.parent / "examples" / "sample.jpg", photo)
        rows = {
            name: run(name, photo, arguments.pairs, Path(folder))
            for name in METHODS
            if name in arguments.only
        }
        scored = arguments.pairs.name if arguments.pairs else "nothing, without --pairs"
        print(f"{processor()}; {photo.name}; PSNR on {scored}\n")
        print_methods(rows)
        if "ceiling" in arguments.only:
            print_ceiling(photo)
    if arguments.pairs and rows:
        plot(rows, arguments.plot)


if __name__ == "__main__":
    main()
