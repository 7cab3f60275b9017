"""The CIKD paper's figures, from our runs."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from gr_amcdistill.evaluation import charts
from gr_amcdistill.evaluation.cikd.protocol import NOISES, Protocol

Figures = dict[str, Any]
_SMALL = (3.8, 3.6)


def by_voltage(figures: Figures) -> str:
    runs, voltages = figures["by_voltage"], figures["protocol"]["voltages"]
    curves: list[Any] = [
        (name, voltages, [run["models"][name]["accuracy"] for run in runs], {}) for name in runs[0]["models"]
    ]
    shipped = figures["pooled"]["The shipped uvlc"]["accuracies"]
    curves.append(("uvlc, one model for all", voltages, shipped, {"color": "black", "linestyle": "--"}))
    return charts.curves("LED drive (mV, peak to peak)", curves, ylim=(None, 1.02))


def by_noise(figures: Figures) -> str:
    runs = [run for run in figures["by_voltage"] if "by_noise" in run]
    curves: list[Any] = [(f"{run['voltage']} mV", NOISES, run["by_noise"], {}) for run in runs]
    return charts.curves("Noise variance over the mask's radius", curves, xscale="log")


def at(figures: Figures, voltages: tuple[int, ...]) -> list[Figures]:
    """The runs nearest to these voltages."""
    chosen = Protocol(**figures["protocol"]).nearest(voltages)
    return [run for run in figures["by_voltage"] if run["voltage"] in chosen]


def confusion(run: Figures, name: str) -> str:
    return charts.confusion({"confusion": run["models"][name]["confusion"], "labels": run["labels"]}, _SMALL)


def mean_gap(run: Figures, name: str) -> float:
    gaps = np.array(run["correlation_gaps"][name])
    return float(gaps[np.tril_indices(len(gaps), -1)].mean())


def correlation_gaps(run: Figures, name: str) -> str:
    labels, gaps = run["labels"], np.array(run["correlation_gaps"][name])

    def draw(axes: Axes) -> None:
        below = np.ma.masked_where(~np.tri(len(gaps), k=-1, dtype=bool), gaps)[1:, :-1]
        places, most = np.arange(len(below)), np.nanmax(list(run["correlation_gaps"].values()))
        axes.figure.colorbar(axes.pcolormesh(places, places, below, cmap="Blues", vmin=0, vmax=most))
        axes.set_xticks(places, labels[:-1], rotation=90, fontsize=8)
        axes.set_yticks(places, labels[1:], fontsize=8)
        axes.invert_yaxis()

    return charts.image((4.2, 3.4), draw)


def embedding(run: Figures, name: str) -> str:
    def draw(axes: Axes) -> None:
        points, truth = np.array(run["embeddings"][name]), np.array(run["embedded_labels"])
        for number, label in enumerate(run["labels"]):
            axes.plot(*points[truth == number].T, ".", markersize=3, label=label)
        axes.set(xticks=[], yticks=[])
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, fontsize=8, markerscale=3, frameon=False)

    return charts.image((3.8, 4), draw)


def by_time(figures: Figures) -> str:
    def draw(axes: Axes) -> None:
        for (name, model), marker in zip(figures["timed"]["models"].items(), "osv^<>DP*", strict=True):
            axes.plot(model["microseconds"], model["accuracy"], marker, fillstyle="none", markersize=9, label=name)
        axes.set(xscale="log", xlabel="Microseconds from symbols to label", ylabel="Accuracy", ylim=(0, 1.05))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(fontsize=9)
        axes.grid(alpha=0.3)

    return charts.image((6.4, 4.2), draw)
