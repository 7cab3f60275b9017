"""The report's charts, each as an SVG image that needs no other file."""

import base64
import io
from collections.abc import Callable
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

Result = dict[str, Any]
_STYLE: Any = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "", "font.size": 10}
_MARKERS: Any = {"marker": "o", "markersize": 3}


def image(size: tuple[float, float], draw: Callable[[Axes], None]) -> str:
    """A data URI. An image runs no script, whatever its labels say."""
    with mpl.rc_context(_STYLE):
        figure, content = Figure(size, layout="constrained"), io.BytesIO()
        draw(axes := figure.subplots())
        if axes.get_xscale() == "log":  # Its usual labels are maths, which is off.
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter("")
        figure.savefig(content, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(content.getvalue()).decode()}"


def curves(x_label: str, lines: list[tuple[str, Any, Any, dict[str, Any]]], **settings: Any) -> str:
    def draw(axes: Axes) -> None:
        drawn = [axes.plot(x, y, **_MARKERS | style)[0] for _, x, y, style in lines]
        axes.legend(drawn, [name for name, *_ in lines], fontsize=9)
        axes.set(**{"xlabel": x_label, "ylabel": "Accuracy", "ylim": (0, 1.02)} | settings)
        if any(isinstance(x[0], str) for _, x, *_ in lines if len(x)):
            axes.tick_params("x", labelrotation=90)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.3)

    return image((6.4, 4.2), draw)


def _column(rows: list[Result], key: str) -> list[float]:
    return [row[key] for row in rows]


def by_snr(results: list[Result]) -> str:
    rows = results[0]["by_snr"]
    snr_db = _column(rows, "snr_db")
    lines: list[Any] = []
    if results[0]["ceiling"] is not None:
        lines.append(("Ceiling", snr_db, _column(rows, "ceiling"), {"color": "black", "marker": "", "linewidth": 1}))
    for n, result in enumerate(results):
        lines.append((result["model"], snr_db, _column(result["by_snr"], "accuracy"), {"color": f"C{n}"}))
        if "attack" in result:
            name, style = f"{result['model']}, {result['attack']}", {"color": f"C{n}", "linestyle": "--"}
            lines.append((name, snr_db, _column(result["by_snr"], "robust_accuracy"), style))
    return curves("SNR (dB)", lines)


def by_condition(results: list[Result]) -> str:
    names = _column(results[0]["by_condition"], "condition")
    return curves("", [(one["model"], names, _column(one["by_condition"], "accuracy"), {}) for one in results])


def calibration(results: list[Result]) -> str:
    lines: list[Any] = [("Perfect", [0, 1], [0, 1], {"color": "black", "marker": "", "linewidth": 1})]
    for n, result in enumerate(results):
        rows = [row for row in result["by_confidence"] if row["frames"] >= min(20, result["frames"] / 50)]
        lines.append((result["model"], _column(rows, "confidence"), _column(rows, "accuracy"), {"color": f"C{n}"}))
    return curves("Confidence", lines)


def by_spr(results: list[Result]) -> str | None:
    lines = [
        (
            f"{result['model']}, {attack}",
            result["by_spr"]["spr_db"],
            shares,
            {"color": f"C{n}", "linestyle": ":" if attack == "noise" else "--"},
        )
        for n, result in enumerate(results)
        for attack, shares in result["by_spr"]["robust_accuracy"].items()
    ]
    return curves("Signal-to-perturbation ratio (dB); stronger to the left", lines) if lines else None


def confusion(result: Result, size: tuple[float, float] = (6.4, 6)) -> str:
    counts, labels = np.array(result["confusion"]), np.array(result["labels"])
    sent = counts.sum(axis=1) > 0
    shares = counts[sent] / counts[sent].sum(axis=1, keepdims=True)

    def draw(axes: Axes) -> None:
        axes.pcolormesh(np.arange(len(labels)), np.arange(len(shares)), shares, cmap="Blues", vmin=0, vmax=1)
        axes.set_xticks(range(len(labels)), labels, rotation=90, fontsize=8)
        axes.set_yticks(range(len(shares)), labels[sent], fontsize=8)
        axes.set(xlabel="The model's label", ylabel="True class", ylim=(max(len(shares), 1) - 0.5, -0.5))
        for row, column in np.argwhere(shares >= 0.005):
            share = shares[row, column]
            colour = "white" if share > 0.5 else "black"
            axes.text(column, row, f"{100 * share:.0f}", ha="center", va="center", fontsize=7, color=colour)

    return image(size, draw)
