import json
import re
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Any

import click

from gr_amcdistill.cli.options import Decibels, Quantity, with_prefix
from gr_amcdistill.cli.radios import examine
from gr_amcdistill.cli.signal_table import signal_row, signal_table
from gr_amcdistill.errors import AmcError, check_number

_TICK = 0.05  # seconds
_CLIPPED_SHARE = 1e-4
_SECONDS_BETWEEN_WARNINGS, _SECONDS_OF_SILENCE = 5, 5
_ENDED_KEPT = 200

Result = dict[str, Any]


@click.command()
@click.option("--device", metavar="ARGS", default="driver=rtlsdr", help="SoapySDR's arguments for the radio.")
@click.option("--simulate", is_flag=True, help="Play a busy band in place of a radio.")
@click.option("--frequency", type=Quantity(), metavar="HZ", help="To tune to, such as 433.92M.")
@click.option("--sample-rate", type=Quantity(), metavar="HZ", default="2.4M")
@click.option("--gain", type=Decibels(), show_default="automatic")
@click.option("--ppm", type=float, default=0, help="The error of the radio's crystal, in parts per million.")
@click.option("--duration", type=float, metavar="SECONDS", show_default="until Ctrl-C")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON line when a signal starts, changes label or ends.")
@click.option("--save", metavar="NAME", help="Record to NAME.sigmf-data, 8 bytes a sample, with annotations.")
@click.option("--model", metavar="FILE", help="In place of live or symbols.")
@click.option("--classes", metavar="A,B", help="The only candidates, besides UNKNOWN.")
def live(
    device: str,
    simulate: bool,
    frequency: float | None,
    sample_rate: float,
    gain: float | None,
    ppm: float,
    duration: float | None,
    as_json: bool,
    **choices: Any,
) -> None:
    """Name every signal that a radio hears, in a running table."""
    if frequency is None and not simulate:
        raise click.UsageError("give a --frequency, such as 433.92M, or --simulate.")
    if simulate and (gain is not None or ppm or device != "driver=rtlsdr"):
        raise click.UsageError("--simulate has no radio, so it takes no --device, --gain or --ppm.")
    tuned = (
        check_number("the sample rate", sample_rate, 1e3, 1e9),
        check_number("the frequency", frequency or 0, 0, 1e12),
    )
    check_number("ppm", ppm, -1000, 1000)
    if duration is not None:
        check_number("the duration", duration, 1e-3, 1e9)
    from gr_amcdistill.blocks import listener

    source = listener.simulated(tuned[0], tuned[1] or 100e6) if simulate else _radio(device, *tuned, gain, ppm)
    results: SimpleQueue[Result] = SimpleQueue()
    heard = listener.Listener(source, results.put, duration, **choices)
    title = f"{with_prefix(source.frequency, 'Hz', 9)} at {with_prefix(source.sample_rate, 'S/s')}"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    health = _Health(heard, source.sample_rate)
    with _lines() if as_json else _table(title, source.sample_rate) as show:
        try:
            with heard, suppress(KeyboardInterrupt):
                while not heard.has_ended(_TICK):
                    show([results.get() for _ in range(results.qsize())], health.check())
        finally:
            show([results.get() for _ in range(results.qsize())], health.check(last=True))
    if heard.recorder:
        click.echo(f"Saved {heard.recorder.writer.meta}.", err=True)


def _radio(device: str, *settings: Any) -> Any:
    from gr_amcdistill.blocks import listener

    device = device.strip() if "=" in device else f"driver={device.strip()}"
    # With no driver named, SoapySDR would try each one, and some search the network.
    if not (named := re.search(r"(?:^|,)\s*driver\s*=\s*(\w+)", device)):
        raise AmcError(f"--device must name a driver, as driver=rtlsdr,serial=1 does, and {device!r} does not.")
    try:
        return listener.radio(device, *settings)
    except listener.RadioMissing as error:
        found = examine(named[1].lower())
        if found.state == "ok":
            raise AmcError(f"the radio did not open ({error}). Another program may be using it.") from None
        raise AmcError(f"{found.what}. {found.advice}") from None


class _Health:
    """What has gone wrong with the stream lately."""

    def __init__(self, heard: Any, sample_rate: float) -> None:
        self._heard, self._sample_rate = heard, sample_rate
        self._counts, self._since, self._problems = (0, 0, 0), time.monotonic(), ""
        self._moved = self._since

    def check(self, last: bool = False) -> str:
        if time.monotonic() - self._since < 1 and not last:
            return self._problems
        counts = self._heard.meter.samples, self._heard.meter.clipped, self._heard.classifier.skipped_samples
        samples, clipped, skipped = (now - before for now, before in zip(counts, self._counts, strict=True))
        self._counts, self._since = counts, time.monotonic()
        self._moved = self._since if samples else self._moved
        if self._since - self._moved > _SECONDS_OF_SILENCE and not last:
            raise AmcError("the radio has stopped giving samples. It may have been unplugged.")
        problems = []
        if clipped > _CLIPPED_SHARE * samples:
            problems.append(f"Clipping in {clipped / samples:.2%} of samples: lower the --gain.")
        if skipped:
            problems.append(f"Too much to follow: {counts[2] / self._sample_rate:.1f} s skipped so far.")
        self._problems = " ".join(problems)
        return self._problems


Show = Callable[[list[Result], str], None]


def _warner() -> Callable[[str], None]:
    said = -float("inf")

    def warn(problems: str) -> None:
        nonlocal said
        if problems and time.monotonic() - said > _SECONDS_BETWEEN_WARNINGS:
            said = time.monotonic()
            click.echo(f"warning: {problems}", err=True)

    return warn


@contextmanager
def _lines() -> Iterator[Show]:
    labels: dict[int, str] = {}
    warn = _warner()

    def show(results: list[Result], problems: str) -> None:
        warn(problems)
        for result in results:
            if labels.pop(result["id"], None) != result["label"] or result["final"]:
                click.echo(json.dumps(result))
            if not result["final"]:
                labels[result["id"]] = result["label"]

    yield show


@contextmanager
def _table(title: str, sample_rate: float) -> Iterator[Show]:
    """Signals that are on, by frequency, and then the latest to end. A file or a pipe gets a line as each one ends."""
    from rich.console import Console
    from rich.live import Live
    from rich.table import Table
    from rich.text import Text

    on: dict[int, Result] = {}
    ended: list[Result] = []
    console, warn, drawn = Console(), _warner(), 0.0

    def redraw(results: list[Result], problems: str) -> None:
        nonlocal drawn
        for result in results:
            on[result["id"]] = result
            if result["final"]:
                ended[:] = [on.pop(result["id"]), *ended[:_ENDED_KEPT]]
        if time.monotonic() - drawn < 0.25 and on:
            return
        shown = [*sorted(on.values(), key=lambda result: result["offset_hz"]), *ended][: max(1, console.height - 5)]
        headings, rows = signal_table([result | {"offset_hz": None} for result in shown], sample_rate)
        table = Table(
            title=f"{title}. Ctrl-C stops.", caption=Text(problems, "bold red"), box=None, padding=(0, 1, 0, 0)
        )
        for heading in headings or ["No signal so far.".center(60)]:
            table.add_column(
                heading.replace("Symbol rate", "Rate").replace("Bandwidth", "Width"), justify="right", no_wrap=True
            )
        for row, result in zip(rows, shown, strict=True):
            table.add_row(*map(Text, row), style="dim" if result["final"] else "")
        drawn = time.monotonic()
        screen.update(table, refresh=True)

    def append(results: list[Result], problems: str) -> None:
        warn(problems)
        for result in results:
            if result["final"]:
                row = {name: cell for name, cell in signal_row(result, sample_rate).items() if name != "Offset"}
                for cells in [row.keys()] * (not ended) + [row.values()]:
                    click.echo("".join(cell.rjust(14) for cell in cells))
                ended[:] = [result]

    if not sys.stdout.isatty():
        yield append
        return
    with Live(console=console, auto_refresh=False) as screen:
        yield redraw
