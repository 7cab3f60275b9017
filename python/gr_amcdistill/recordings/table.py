"""Samples as text, as instruments and spreadsheets save them. They are parsed once, into a temporary file."""

import csv
import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gr_amcdistill.errors import AmcError, warn
from gr_amcdistill.recordings.datatypes import Datatype
from gr_amcdistill.recordings.recording import Capture, Recording, check_sample_rate, stated_settings
from gr_amcdistill.recordings.segments import Segments

MAX_LINE, MAX_PREAMBLE = 4096, 500  # characters, and lines
_ROWS_AT_ONCE, _TELLING_ROWS = 2**15, 8
_ROLES = {
    "i": r"i|re|real( part)?|in.?phase|i.?(data|values?|samples?)",
    "q": r"q|im|imag(inary)?( part)?|quad(rature)?|q.?(data|values?|samples?)",
    "time": r"t|time|seconds?",
    "polar": r".*(mag|phase|angle|db|freq).*",
}
_SECONDS = {"": 1, "s": 1, "sec": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9}

Line = tuple[int, str]


class _Layout(NamedTuple):
    delimiter: str
    columns: int = 0
    words: frozenset[int] = frozenset()  # the columns that hold no numbers, such as notes

    def cells(self, text: str) -> list[str]:
        row = [
            cell.strip()
            for cell in next(csv.reader([text.strip("\r\n ")], delimiter=self.delimiter, skipinitialspace=True), [])
        ]
        while row and not row[-1]:
            row.pop()
        return row

    def numbers(self, text: str) -> list[complex] | None:
        """None unless the line is a row of samples."""
        cells = ["" if place in self.words else cell for place, cell in enumerate(self.cells(text))]
        row = [_number(cell) for cell in cells] + [complex("nan")] * sum(place >= len(cells) for place in self.words)
        return (
            [number for number in row if number is not None] if None not in row and len(row) == self.columns else None
        )


def _number(cell: str) -> complex | None:
    """With a decimal point or comma, MATLAB's i or Python's j, and a spreadsheet's brackets for a minus."""
    plain = re.sub(r"\s*([-+])\s*", r"\1", cell.replace("\N{MINUS SIGN}", "-").replace(",", ".")).lstrip("'")
    try:
        return complex(re.sub(r"i(\)?)$", r"j\1", re.sub(r"^\(([\d.]+)\)$", r"-\1", plain)) or "nan")
    except ValueError:
        return None


def open_table(path: Path) -> Recording:
    with path.open("rb") as raw:
        encoding = json.detect_encoding(raw.read(4))
    with path.open(encoding=encoding, errors="replace") as file:
        lines = _lines(path, iter(partial(file.readline, MAX_LINE + 1), ""))
        head = list(islice(lines, MAX_PREAMBLE))
        layout, first = _layout(path, head)
        preamble = [layout.cells(text) for _, text in head[:first]]
        blocks = _blocks(path, layout, chain(head[first:], lines))
        opening = next(blocks)
        signal, time, unit = _columns(path, preamble, opening)
        parsed = tempfile.TemporaryFile()  # noqa: SIM115 (It lives as long as the recording.)
        for block in chain([opening], blocks):
            values = block[:, signal[0]] if len(signal) == 1 else block[:, signal].real.copy().view(complex)[:, 0]
            with np.errstate(over="ignore"):
                parsed.write(values.astype(np.complex64).data)
    segments = Segments(path, Datatype("cf32_le"), [(0, parsed.tell())], opener=lambda: nullcontext(parsed))

    stated = (
        re.split(r"\s*[:=,;\t][\s,;]*", text.replace('"', "").strip(" ,;\t\r\n"), maxsplit=1)
        for _, text in head[:first]
    )
    rate, frequency = stated_settings(
        {pair[0]: re.sub(r"[,;\t](?=\s*[A-Za-z])", " ", pair[1]) for pair in stated if pair[1:]}
    )
    if rate is None and time is not None:
        rate = check_sample_rate((segments.sample_count - 1) / (unit * (block[-1, time] - opening[0, time]).real))
    return Recording(path, segments.sample_count, rate, segments.read, [Capture(0, frequency)])


def _lines(path: Path, texts: Iterator[str]) -> Iterator[Line]:
    for number, text in enumerate(texts, 1):
        if len(text) > MAX_LINE or "\0" in text:
            raise AmcError(
                f"{path}: line {number} is not text of up to {MAX_LINE:,} characters. Save one sample a row."
            )
        if text.strip(' \t\r\n,;"'):
            yield number, text


def _layout(path: Path, head: list[Line]) -> tuple[_Layout, int]:
    """And where the samples begin: at the first of several rows of as many numbers."""
    for first in range(len(head) - 1):
        texts = [text for _, text in head[first : first + _TELLING_ROWS]]
        # A comma is a decimal one wherever another delimiter fits.
        for delimiter in (mark for mark in ";\t|, " if mark in texts[0] or mark == " "):
            rows = [_Layout(delimiter).cells(text) for text in texts]
            if layout := _fitting(delimiter, rows):
                _check_grouping(path, [cell for _, text in head[first:] for cell in layout.cells(text)])
                before = layout.cells(head[first - 1][1]) if first else []
                if (
                    len(before) == layout.columns
                    and any(
                        _number(cell) is not None for cell in before[1:] if "." in cell or cell.lstrip("-").isdigit()
                    )
                    and not re.match(r"[A-Za-z#%]{2}", before[0])
                ):
                    warn(f"{path}: line {head[first - 1][0]} is not all numbers, so the samples begin after it.")
                return layout, first
    raise AmcError(f"{path} has no rows of numbers in its first {MAX_PREAMBLE} lines.")


def _fitting(delimiter: str, rows: list[list[str]]) -> _Layout | None:
    """If the rows have numbers in the same columns. A column of words must not come first, as a preamble's names do."""
    columns = max(map(len, rows))
    are_words = [
        [_number(row[place]) is None for row in rows if row[place : place + 1] not in ([], [""])]
        for place in range(columns)
    ]
    words = frozenset(place for place, flags in enumerate(are_words) if any(flags))
    layout = _Layout(delimiter, columns, words)
    whole = all(len(row) > max(set(range(columns)) - words, default=columns) for row in rows)
    return (
        layout
        if whole
        and all(all(are_words[place]) for place in words)
        and (not words or (0 not in words and columns - len(words) > 1 and len(rows) > 2))
        else None
    )


def _check_grouping(path: Path, cells: list[str]) -> None:
    """1,289 among whole numbers is a thousand and more, but among decimals is not."""
    marked = [cell for cell in cells if re.search(r"[.,]", cell)]
    whole = sum(bool(re.fullmatch(r"-?[1-9]\d\d", cell)) for cell in cells)
    if marked and whole and all(re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", cell) for cell in marked):
        raise AmcError(f"{path} has numbers like {marked[0]} among whole ones. Save it with no thousands separator.")


def _blocks(path: Path, layout: _Layout, lines: Iterator[Line]) -> Iterator[np.ndarray]:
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
            elif stray:
                raise AmcError(f"{path}: line {stray[0]} is not {layout.columns} numbers: {stray[1].strip()[:60]!r}.")
            else:
                rows.append(row)
        if rows:
            yield np.array(rows)
    if stray:
        warn(f"{path} has no samples from line {stray[0]} on, which is left out.")


def _columns(path: Path, preamble: list[list[str]], block: np.ndarray) -> tuple[list[int], int | None, float]:
    """Those of the signal; and that of the time, if a heading says so, with its unit."""
    roles: dict[str, int] = {}
    unit = 1.0
    for row in preamble[-2:]:  # A row of units may follow the headings.
        for place, cell in enumerate(row[: block.shape[1]]):
            name, *rest = re.split(
                r"[ _]*[(\[]|[ _/](?=(?:[muµμn]?s|sec|m?v)$)", cell.lower().lstrip("#% "), maxsplit=1
            )
            within = "".join(rest).strip(")] ")
            if role := next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, name)), None):
                roles[role], unit = place, _SECONDS.get(within, 0) if role == "time" else unit
    steps = np.diff(block.real, axis=0)
    rising = [n for n in range(block.shape[1]) if (steps[:, n] >= 0).all() and steps[:, n].any() and block.shape[1] > 1]
    time = roles["time"] if roles.get("time") in rising and unit else None
    if "i" in roles and "q" in roles:
        return [roles["i"], roles["q"]], time, unit
    if preamble and any(re.fullmatch(_ROLES["q"], cell.lower()) for cell in preamble[-1][block.shape[1] :]):
        raise AmcError(f"{path} has no values in its column {preamble[-1][-1]}.")
    others = [n for n in range(block.shape[1]) if n not in rising and not np.isnan(block[:, n]).all()]
    if (
        "polar" in roles
        and len(list(filter(None, preamble[-1]))) > 1
        and not re.search(r"\d", "".join(preamble[-1][1:]))
    ):
        raise AmcError(f"{path} has columns {', '.join(preamble[-1])}, which are not I and Q.")
    if len(others) not in (1, 2) or (len(others) == 2 and block.imag.any()):
        raise AmcError(f"{path} has {block.shape[1]} columns. Head two of them I and Q.")
    return others, time, unit
