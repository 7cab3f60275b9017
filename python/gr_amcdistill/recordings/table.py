"""Samples as text, as instruments and spreadsheets save them. They are parsed once, into a temporary file."""

import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np

from gr_amcdistill.errors import AmcError, warn
from gr_amcdistill.recordings.datatypes import Datatype
from gr_amcdistill.recordings.recording import Capture, Recording, stated_settings
from gr_amcdistill.recordings.segments import Segments
from gr_amcdistill.recordings.table_layout import Layout, Line, find_columns, find_layout

MAX_LINE, MAX_PREAMBLE = 4096, 500  # characters, and lines
_ROWS_AT_ONCE = 2**15


def open_table(path: Path) -> Recording:
    with path.open("rb") as raw:
        encoding = json.detect_encoding(raw.read(4))
    with path.open(encoding=encoding, errors="replace") as file:
        lines = _lines(path, iter(partial(file.readline, MAX_LINE + 1), ""))
        head = list(islice(lines, MAX_PREAMBLE))
        layout, first = find_layout(path, head)
        preamble = [text for _, text in head[:first] if text.strip(' \t\r\n,;"')]
        blocks = _blocks(path, layout, chain(head[first:], lines))
        opening = next(blocks)
        signal, time, seconds = find_columns(path, list(map(layout.cells, preamble)), opening)
        parsed, count = tempfile.TemporaryFile(), 0  # noqa: SIM115 (It lives as long as the recording.)
        for block in chain([opening], blocks):
            values = block[:, signal[0]] if len(signal) == 1 else block[:, signal].real.copy().view(complex)[:, 0]
            with np.errstate(over="ignore"):
                parsed.write(values.astype(np.complex64).data)
            # A spreadsheet may end in rows that are empty.
            if len(filled := np.flatnonzero(~np.isnan(values))):
                count = parsed.tell() // 8 - len(values) + int(filled[-1]) + 1
    segments = Segments(path, Datatype("cf32_le"), [(0, 8 * count)], opener=lambda: nullcontext(parsed))

    stated = (
        re.split(r"\s*[:=,;\t][\s,;]*", text.replace('"', "").strip(" ,;\t\r\n"), maxsplit=1) for text in preamble
    )
    rate, frequency = stated_settings(
        {name: re.sub(r"[,;\t](?=\s*[A-Za-z])", " ", rest[0]) for name, *rest in stated if rest}
    )
    if rate is None and time is not None:
        rate = _rate(seconds * opening[:, time].real)
    return Recording(
        path, count, rate, segments.read, [Capture(0, frequency if len(signal) == 2 or opening.imag.any() else None)]
    )


def _rate(times: np.ndarray) -> float | None:
    """None unless the times are even, as far as their rounding shows."""
    places = np.flatnonzero(np.isfinite(times))
    step = (times[places[-1]] - times[places[0]]) / (places[-1] - places[0])
    steps = np.diff(times[places]) / np.diff(places)
    return float(1 / step) if step > 0 and steps.max() < 2.5 * max(step, steps[steps > 0].min()) else None


def _lines(path: Path, texts: Iterator[str]) -> Iterator[Line]:
    for number, text in enumerate(texts, 1):
        if len(text) > MAX_LINE or "\0" in text:
            raise AmcError(
                f"{path}: line {number} is not text of up to {MAX_LINE:,} characters. Save one sample a row."
            )
        if text.strip(" \r\n"):
            yield number, text


def _blocks(path: Path, layout: Layout, lines: Iterator[Line]) -> Iterator[np.ndarray]:
    """Complex [rows, columns]. Text after the last row, such as a footer, is left out."""
    stray: Line | None = None
    while batch := list(islice(lines, _ROWS_AT_ONCE)):
        texts = [text if layout.delimiter == "," else text.replace(",", ".") for _, text in batch]
        try:
            block = np.loadtxt(texts, float, None, layout.delimiter.strip(" ") or None, ndmin=2, quotechar='"')
        except ValueError:
            block = np.empty((0, 0))
        if stray is None and block.shape[1] == layout.columns:
            yield block.astype(complex)
            continue
        rows = []
        for line in batch:
            if (row := layout.numbers(line[1])) is None:
                stray = stray or line
            elif not stray:
                rows.append(row)
            elif not np.isnan(row).all():
                raise AmcError(f"{path}: line {stray[0]} is not {layout.columns} numbers: {stray[1].strip()[:60]!r}.")
        if rows:
            yield np.array(rows)
    if stray:
        warn(f"{path} has no samples from line {stray[0]} on, which is left out.")
