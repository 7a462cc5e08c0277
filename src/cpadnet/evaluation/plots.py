"""Scores by ISO and camera, and the paper's Figure 3. Needs Matplotlib."""

import io
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from cpadnet import files
from cpadnet.camera import Camera
from cpadnet.errors import OutputError
from cpadnet.evaluation.results import Result, short_names

_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


def check_plot(path: Path) -> None:
    """Refuse a plot that cannot be drawn, before any time goes into scoring."""
    if path.suffix.lower() not in _SUFFIXES:
        raise OutputError(f"{path}: a plot's name must end in one of {', '.join(_SUFFIXES)}")
    if not find_spec("matplotlib"):
        raise OutputError(f"{path}: plots need Matplotlib; install it, or the train extra")


def plot_scores(path: Path, tables: Sequence[Sequence[Result]]) -> None:
    """A row of panels a data set: each model's PSNR, and the noisy pictures', by ISO and by camera."""
    figure = _figure(12, 4 * len(tables))
    for results, panels in zip(tables, figure.subplots(len(tables), 2, squeeze=False), strict=True):
        for axes, grouping, name in zip(panels, ("by_iso", "by_camera"), ("ISO", "camera"), strict=True):
            groups = [getattr(result, grouping) for result in results]
            line = "-" if name == "ISO" else ""
            for model, group in zip(short_names(results), groups, strict=True):
                axes.plot([mean.psnr for mean in group.values()], f"o{line}", label=_text(model))
            axes.plot([mean.noisy_psnr for mean in groups[0].values()], f"x{line}", c="grey", label="noisy")
            _label(axes, list(groups[0]), f"{results[0].data}, by {name}", "PSNR (dB)")
    _save(figure, path)


def plot_iso_histogram(path: Path, splits: Mapping[str, Sequence[Camera]]) -> None:
    """The share of each split's pairs at each ISO."""
    counts = {name: Counter(camera.iso for camera in cameras) for name, cameras in splits.items()}
    isos = sorted({iso for count in counts.values() for iso in count}, key=lambda iso: (not iso, iso))
    figure = _figure(10, 4)
    axes, width = figure.subplots(), 0.8 / len(counts)
    for place, (name, count) in enumerate(counts.items()):
        centres = np.arange(len(isos)) - 0.4 + (place + 0.5) * width
        shares = [100 * count[iso] / count.total() for iso in isos]
        axes.bar(centres, shares, width, label=_text(f"{name} ({count.total()})"))
    _label(axes, isos, "Distribution of ISO", "share of the split (%)")
    _save(figure, path)


def _figure(width: float, height: float) -> Any:
    from matplotlib.figure import Figure

    return Figure((width, height), dpi=120, layout="constrained")


def _label(axes: Any, values: Sequence[float | str | None], title: str, quantity: str) -> None:
    ticks = [
        _text(value) if isinstance(value, str) else f"{value:.0f}" if value else "unknown" for value in values
    ]
    axes.set_xticks(range(len(ticks)), ticks, rotation=45, ha="right", rotation_mode="anchor")
    axes.set(title=_text(title), ylabel=quantity, axisbelow=True)
    axes.grid(axis="y", alpha=0.3)
    axes.legend()


def _text(name: str) -> str:
    """Matplotlib reads $...$ as a formula, and drops from a legend a name that starts with an underscore."""
    shown = "".join(filter(str.isprintable, name)).replace("$", r"\$")
    return f" {shown}" if shown.startswith("_") else shown


def _save(figure: Any, path: Path) -> None:
    drawn = io.BytesIO()
    figure.savefig(drawn, format=path.suffix[1:].lower())
    files.write_bytes(path, drawn.getvalue())
