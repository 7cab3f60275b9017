"""Where a table's samples begin, how its rows are written, and which columns are the signal."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gr_amcdistill.errors import AmcError, warn

_TELLING_ROWS = 8
_ROLES = {
    "i": r"i|re|real( part)?|in.?phase|i[ _-]?(data|values?|samples?)|i[ _]\w+",
    "q": r"q|im|imag(inary)?( part)?|quad(rature)?|q[ _-]?(data|values?|samples?)|q[ _]\w+",
    "time": r"t|time|seconds?",
    "polar": r".*(mag|phase|angle|db|freq).*",
}
_SECONDS = {"": 1, "s": 1, "sec": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9}
_NAN = complex("nan")

Line = tuple[int, str]


def _number(cell: str) -> complex | None:
    """With a decimal point or comma, MATLAB's i or Python's j, and a spreadsheet's brackets for a minus."""
    plain = re.sub(r"\s*([-+])\s*", r"\1", cell.replace("\N{MINUS SIGN}", "-").replace(",", ".")).lstrip("'")
    try:
        return complex(re.sub(r"i(\)?)$", r"j\1", re.sub(r"^\(([\d.]+)\)$", r"-\1", plain)) or "nan")
    except ValueError:
        return None


class Layout(NamedTuple):
    delimiter: str
    columns: int = 0
    words: frozenset[int] = frozenset()  # the columns that hold no numbers, such as notes

    def cells(self, text: str) -> list[str]:
        row = next(csv.reader([text.strip("\r\n ")], delimiter=self.delimiter, skipinitialspace=True), [])
        return [cell.strip() for cell in row]

    def numbers(self, text: str) -> list[complex] | None:
        """None unless the line is a row of samples. An empty cell is NaN."""
        cells = self.cells(text)
        if len(cells) < self.columns or any(cells[self.columns :]):
            return None
        row = [_NAN if place in self.words else _number(cell) for place, cell in enumerate(cells[: self.columns])]
        return None if None in row else [number for number in row if number is not None]


def find_layout(path: Path, head: list[Line]) -> tuple[Layout, int]:
    """And where the samples begin: at the first of several rows of as many numbers."""
    for first in range(len(head) - 1):
        texts = [text for _, text in head[first : first + _TELLING_ROWS]]
        # A comma is a decimal one wherever another delimiter fits, or where no whole number is written so.
        is_decimal = all(re.fullmatch(r"\s*-?\d+,\d+(e[-+]?\d+)?\s*", text, re.I) for text in texts) and any(
            re.search(r",0\d|-0,", text) or re.search(r",\d+e", text, re.I) for _, text in head[first:]
        )
        for delimiter in [" "] if is_decimal else (mark for mark in ";\t|, " if mark in texts[0] or mark == " "):
            if layout := _fitting(Layout(delimiter), texts):
                _check_numbers(path, layout, head[max(0, first - 1) : first], head[first:])
                # pandas heads its columns 0, 1...
                is_counting = [cell for cell in layout.cells(texts[0]) if cell] in (["0", "1"], ["0", "1", "2"])
                return layout, first + (is_counting and all(re.search(r"\d\.\d", text) for text in texts[1:]))
    raise AmcError(f"{path} has no rows of numbers near its start.")


def _fitting(plain: Layout, texts: list[str]) -> Layout | None:
    """If the rows have numbers in the same columns. Words must not come first, as a preamble's names do."""
    rows = [plain.cells(text) for text in texts]
    filled = [(place, _number(cell) is None) for row in rows for place, cell in enumerate(row) if cell]
    words, numbers = ({place for place, is_word in filled if is_word == flag} for flag in (True, False))
    if (
        not numbers
        or not any(rows[0])
        or words & numbers
        or (words and (0 in words or len(numbers) < 2 or len(rows) < 3))
    ):
        return None
    layout = Layout(plain.delimiter, max(words | numbers) + 1, frozenset(words))
    return layout if all(layout.numbers(text) for text in texts) else None


def _check_numbers(path: Path, layout: Layout, before: list[Line], rows: list[Line]) -> None:
    cells = [cell for _, text in rows for cell in layout.cells(text)]
    marked = [cell for cell in cells if re.search(r"[.,]", cell)]
    # 1,289 among whole numbers is a thousand and more, but among decimals is not.
    grouped = marked and all(re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", cell) for cell in marked)
    if grouped and any(re.fullmatch(r"-?[1-9]\d\d", cell) for cell in cells):
        raise AmcError(f"{path} has numbers like {marked[0]} among whole ones. Save it with no thousands separator.")
    for number, text in before:
        row = layout.cells(text)
        has_numbers = len(row) == layout.columns and any(cell and _number(cell) is not None for cell in row)
        if has_numbers and not re.match(r"[A-Za-z#%][A-Za-z _]", row[0]):
            warn(f"{path}: line {number} is not all numbers, so the samples begin after it.")


class Columns(NamedTuple):
    signal: list[int]
    time: int | None  # if a heading says so
    seconds: float  # its unit


def find_columns(path: Path, preamble: list[list[str]], block: np.ndarray) -> Columns:
    """From the headings, or else from the first rows."""
    # A setting, such as `Frequency,1e6`, has a number in it.
    headings = [row for row in preamble[-2:] if all(_number(cell) is None for cell in row if cell)]
    roles: dict[str, int] = {}
    unit = ""
    for row in headings:
        for place, cell in enumerate(row):
            name, *rest = re.split(
                r"[ _]*[(\[]|[ _/](?=(?:[muµμn]?s|sec|m?v)$)", cell.lower().lstrip("#% "), maxsplit=1
            )
            within = "".join(rest).strip(")] ")
            if role := next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, name)), None):
                roles[role] = place
            if roles.get("time") == place:  # A row of units may follow the names.
                unit = within if role or within else name
    if "q" in roles and (roles["q"] >= block.shape[1] or np.isnan(block[:, roles["q"]]).all()):
        raise AmcError(f"{path} has no values in its column of Q.")
    steps = np.diff(block.real, axis=0)
    rising = [n for n in range(block.shape[1]) if not (steps[:, n] < 0).any() and (steps[:, n] > 0).any()]
    # With no unit, 0, 1, 2... only counts.
    is_timed = roles.get("time") in rising and unit in _SECONDS and (unit or (steps[:, roles["time"]] != 1).any())
    time, seconds = roles["time"] if is_timed else None, _SECONDS.get(unit, 1)
    if "i" in roles and "q" in roles and roles["i"] < block.shape[1]:
        return Columns([roles["i"], roles["q"]], time, seconds)
    if "polar" in roles and len(list(filter(None, headings[0]))) > 1:
        raise AmcError(f"{path} has columns {', '.join(headings[0])}, which are not I and Q.")
    passed = {*rising, roles.get("time")} if block.shape[1] > 1 else set()
    others = [n for n in range(block.shape[1]) if n not in passed and not np.isnan(block[:, n]).all()]
    if len(others) not in (1, 2) or (len(others) == 2 and block.imag.any()):
        raise AmcError(f"{path} has {block.shape[1]} columns. Head two of them I and Q.")
    return Columns(others, time, seconds)
