"""Options that commands share, and numbers as people type them and like to read them."""

import re
from collections.abc import Callable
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


class Decibels(click.ParamType):
    name = "dB"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        return click.FLOAT(str(value).strip().lower().removesuffix("db"), param, ctx)


SCENARIO_HELP = "awgn, varied, fading, awgn-psk, symbols, or a TOML or YAML file."


def data_options(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option("--dataset", metavar="DIR", help="Stored frames, in place of a scenario.")(command)
    return click.option("--scenario", help=SCENARIO_HELP, show_default="the model's own")(command)


def chosen_data(scenario: str | None, dataset: str | None) -> Any:
    from gr_amcdistill.datasets.reader import load_dataset

    if scenario and dataset is not None:
        raise click.UsageError("choose --scenario or --dataset, not both.")
    return scenario if dataset is None else load_dataset(dataset)


def with_prefix(value: float | None, unit: str, digits: int = 4) -> str:
    if value is None:
        return "-"
    scale, prefix = next((s, p) for s, p in ((1e9, "G"), (1e6, "M"), (1e3, "k"), (1, "")) if abs(value) >= s or s == 1)
    return f"{value / scale:.{digits}g} {prefix}{unit}"


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    for row in (headings, *rows):
        click.echo("  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)))
