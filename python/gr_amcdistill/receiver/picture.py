"""A recording's waterfall with a labelled box on each signal, and the constellations of the linear ones."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from gr_amcdistill.errors import AmcError
from gr_amcdistill.files import check_writable, replacing
from gr_amcdistill.receiver.display import COLOURS, NAMED, UNNAMED, caption, colour_range, frequency_unit, spectrum_db
from gr_amcdistill.receiver.tracks import Result
from gr_amcdistill.recordings.recording import Recording
from gr_amcdistill.signals.labels import UNKNOWN

_ROWS, _SIZE, _RUNS_A_ROW = 400, 1024, 16
_MOST_BOXES, _MOST_CAPTIONS, _MOST_CONSTELLATIONS = 2000, 40, 6


def check_picture(path: Path, overwrite: bool) -> Path:
    if path.suffix.lower()[1:] not in FigureCanvasBase.get_supported_filetypes():
        raise AmcError(f"a picture's name must end in .png, .svg, .pdf or .jpg, and {path} does not.")
    return check_writable(path, overwrite)


def draw(path: Path, recording: Recording, sample_rate: float | None, results: list[Result]) -> None:
    """Without a `sample_rate` the file holds symbols, and has no waterfall."""
    results = sorted(results, key=lambda result: -result["sample_count"])[:_MOST_BOXES]
    linear = [result for result in results if result["constellation"] is not None][:_MOST_CONSTELLATIONS]
    linear.sort(key=lambda result: result["offset_hz"] or 0)
    heights = [5.2] * bool(sample_rate) + [2.3] * bool(linear or not sample_rate)
    figure = Figure((12 if sample_rate else 2.3 * max(2, len(linear)), sum(heights)), 100, layout="constrained")
    rows = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    figure.suptitle(recording.path.name if recording.path else "", parse_math=False)
    if sample_rate:
        _waterfall(rows[0].subplots(), recording, sample_rate, results)
    if linear:
        for axes, result in zip(rows[-1].subplots(1, len(linear), squeeze=False)[0], linear, strict=True):
            _constellation(axes, result)
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix.lower()[1:])


def _waterfall(axes: Axes, recording: Recording, sample_rate: float, results: list[Result]) -> None:
    count = recording.sample_count
    size = max(1, min(_SIZE, count, 2 ** (count.bit_length() // 2 + 1)))
    length = min(max(size, count // _ROWS), _RUNS_A_ROW * size)
    starts = np.linspace(0, count - length, _ROWS).astype(int).tolist()
    levels = np.array([spectrum_db(recording.read(start, length), size) for start in starts])
    real = not any(recording.read(start, length).imag.any() for start in starts[:: _ROWS // 8])
    # Offsets are all that several tunings have in common.
    centres = {r["frequency_hz"] and round(r["frequency_hz"] - r["offset_hz"], 3) for r in results}
    centre = centres.pop() or 0 if len(centres) == 1 and len({c.frequency for c in recording.captures}) == 1 else 0
    unit, name = frequency_unit(centre + sample_rate / 2)
    low, high = (centre - sample_rate / 2 * (not real)) / unit, (centre + sample_rate / 2) / unit
    levels, seconds = levels[:, size // 2 :] if real else levels, count / sample_rate
    axes.imshow(levels, COLOURS, aspect="auto", extent=(low, high, seconds, 0), clim=colour_range(levels))
    axes.set(
        xlabel=f"{'Frequency' if centre else 'Offset'} ({name})", ylabel="Time (s)", xlim=(low, high), ylim=(seconds, 0)
    )
    axes.ticklabel_format(useOffset=False)

    taken: list[tuple[float, float]] = []
    for number, result in enumerate(results):
        width, middle = max(result["bandwidth_hz"], sample_rate / 300) / unit, (centre + result["offset_hz"]) / unit
        top, colour = result["start_sample"] / sample_rate, UNNAMED if result["label"] == UNKNOWN else NAMED
        corner = (middle - width / 2, top)
        axes.add_patch(Rectangle(corner, width, result["sample_count"] / sample_rate, fill=False, edgecolor=colour))
        across, down = min(max((middle - low) / (high - low), 0.05), 0.95), min(top / seconds + 0.015, 0.95)
        while any(abs(across - x) < 0.1 and abs(down - y) < 0.05 for x, y in taken):
            down += 0.02
        if number < _MOST_CAPTIONS and down < min(
            0.96, (result["start_sample"] + result["sample_count"]) / count + 0.08
        ):
            taken.append((across, down))
            plate = {"facecolor": "black", "alpha": 0.65, "pad": 2, "linewidth": 0}
            style: dict[str, Any] = {
                "color": colour,
                "ha": "center",
                "va": "top",
                "bbox": plate,
                "parse_math": False,
                "size": 9,
            }
            axes.text(across, 1 - down, caption(result), transform=axes.transAxes, **style)


def _constellation(axes: Axes, result: Result) -> None:
    symbols = result["constellation"]
    axes.plot(symbols.real, symbols.imag, ".", markersize=1.5 if len(symbols) > 600 else 3, alpha=0.6, rasterized=True)
    axes.set(xlim=(-1.8, 1.8), ylim=(-1.8, 1.8), aspect="equal", xticks=[], yticks=[])
    axes.set_title(caption(result), size=10, parse_math=False)
    if (hertz := result["frequency_hz"] or result["offset_hz"]) is not None:
        unit, name = frequency_unit(hertz)
        axes.set_xlabel(f"{hertz / unit:.6g} {name}", size=9)
