"""Results on one data set as a plain table, a group of columns a model."""

from collections.abc import Callable, Sequence

from cpadnet.evaluation.results import Mean, Method, Result, short_names

_HEADINGS = f"{'PSNR':>6} {'SSIM':>7} {'SSIM-3D':>7}"


def format_table(results: Sequence[Result], escape: Callable[[object], str] = str) -> str:
    """`escape` is applied to text that comes from users: the names of data, models and cameras."""
    first = results[0]
    rows = [
        ["", "", "", *map(escape, short_names(results))],
        ["parameters", "", "", *(_scaled(result.parameters, 1e6, "M") for result in results)],
        ["MACs at 256 px", "", "", *(_scaled(result.macs, 1e9, "G") for result in results)],
        ["", "patches" if first.method.patch else "pairs", "noisy", *[_HEADINGS] * len(results)],
        _row("all", [result.mean for result in results]),
    ]
    for prefix, groups in (
        ("ISO", [result.by_iso for result in results]),
        ("camera", [result.by_camera for result in results]),
    ):
        for value, *means in zip(groups[0], *(group.values() for group in groups), strict=True):
            shown = "unknown" if value is None else escape(value) if prefix == "camera" else f"{value:.0f}"
            rows.append(_row(f"{prefix} {shown}", means))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "   ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)])
        for row in rows
    ]
    return "\n".join([f"{escape(first.data)}: {_described(first.method, first.untiled)}", *lines])


def _row(label: str, means: Sequence[Mean]) -> list[str]:
    cells = (f"{mean.psnr:6.2f} {mean.ssim:7.4f} {mean.ssim_3d:7.4f}" for mean in means)
    return [label, str(means[0].samples), f"{means[0].noisy_psnr:.2f}", *cells]


def _scaled(count: int | None, unit: float, symbol: str) -> str:
    return "not counted" if count is None else f"{count / unit:.2f} {symbol}"


def _described(method: Method, untiled: bool) -> str:
    return ", ".join(
        (
            f"{method.patch} px patches" if method.patch else "whole pictures",
            *["untiled"] * untiled,
            "truncated" if method.truncate else "rounded",
            "settings withheld" if method.unknown_settings else "each picture's own settings",
        )
    )
