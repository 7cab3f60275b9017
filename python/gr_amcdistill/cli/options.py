"""Options that commands share, and numbers as people type them and like to read them."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click

from gr_amcdistill.errors import AmcError
from gr_amcdistill.quantities import quantity


class Quantity(click.ParamType):
    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int | float:
        try:
            return quantity(str(value))
        except AmcError as error:
            self.fail(str(error), param, ctx)


class Decibels(click.ParamType):
    name = "dB"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        return click.FLOAT(str(value).strip().lower().removesuffix("db"), param, ctx)


class Option(click.ParamType):
    """KEY=VALUE, whose value is JSON in any letter case, `none`, or a word."""

    name = "key=value"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[str, Any]:
        key, equals, text = (part.strip().lower() for part in str(value).partition("="))
        if not equals:
            self.fail(f"{value!r} is not like radius=0.5.", param, ctx)
        for parse in (json.loads, float, lambda text: json.loads(f"[{text}]")):
            with suppress(ValueError, RecursionError):
                return key.replace("-", "_"), parse(text.replace("none", "null"))
        return key.replace("-", "_"), text


SCENARIO_HELP = "awgn, varied, fading, awgn-psk, live, symbols, uvlc, or a TOML or YAML file."


def data_options(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option("--dataset", metavar="DIR", help="Stored frames, in place of a scenario.")(command)
    return click.option("--scenario", help=SCENARIO_HELP, show_default="the model's own")(command)


def chosen_data(scenario: str | None, dataset: str | None) -> Any:
    from gr_amcdistill.datasets.reader import load_dataset

    if scenario and dataset is not None:
        raise click.UsageError("choose --scenario or --dataset, not both.")
    return scenario if dataset is None else load_dataset(dataset)


def print_scores(headings: list[str], rows: list[tuple[str, int, list[float | None]]]) -> None:
    """Each row is a name, a number of frames, and shares of them."""
    cells = [
        [name, f"{frames:,}", *("-" if s is None else f"{s:.1%}" for s in shares)] for name, frames, shares in rows
    ]
    print_table([headings[0], "Frames", *headings[1:]], cells)


def with_prefix(value: float | None, unit: str, digits: int = 4) -> str:
    if value is None:
        return "-"
    scale, prefix = next((s, p) for s, p in ((1e9, "G"), (1e6, "M"), (1e3, "k"), (1, "")) if abs(value) >= s or s == 1)
    return f"{value / scale:.{digits}g} {prefix}{unit}"


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    for row in (headings, *rows):
        click.echo("  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)))
