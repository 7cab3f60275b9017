"""Numbers as people type them, and as they like to read them."""

import re
from decimal import Decimal
from typing import Any

import click

_PREFIXES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}


class Quantity(click.ParamType):
    """2400000, 2.4e6, 2400k, 2.4M and 2.4 MHz are one number."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int | float:
        pattern = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?)\s*([kmg]?)(?:hz|sps|s/s)?\s*"
        if not (match := re.fullmatch(pattern, str(value).lower().replace("_", ""))):
            self.fail(f"{value!r} is not a number such as 2400000, 2.4e6 or 2.4M.", param, ctx)
        number = Decimal(match[1]) * _PREFIXES[match[2]]
        return int(number) if number == int(number) else float(number)


def with_prefix(value: float | None, unit: str, digits: int = 4) -> str:
    if value is None:
        return "-"
    scale, prefix = next((s, p) for s, p in ((1e9, "G"), (1e6, "M"), (1e3, "k"), (1, "")) if abs(value) >= s or s == 1)
    return f"{value / scale:.{digits}g} {prefix}{unit}"


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    for row in (headings, *rows):
        click.echo("  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)))
