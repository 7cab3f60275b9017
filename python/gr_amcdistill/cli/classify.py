import csv
import json
import os
import signal
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from gr_amcdistill.cli.options import Quantity, print_table
from gr_amcdistill.cli.signal_table import signal_table
from gr_amcdistill.errors import AmcError, one_line
from gr_amcdistill.progress import progress_bar

_CSV_KEYS = (
    "file", "channel", "start_sample", "sample_count", "offset_hz", "bandwidth_hz", "frequency_hz", "symbol_rate",
    "snr_db", "label", "confidence", "family", "family_confidence",
)  # fmt: skip

Result = dict[str, Any]


@click.command()
@click.argument("files", nargs=-1, required=True)
@click.option("--json", "form", flag_value="json", help="Print one JSON object a line for each signal.")
@click.option("--csv", "form", flag_value="csv", help="Print a row for each signal.")
@click.option("--datatype", metavar="TYPE", help="How a raw file stores samples: cu8, ci8, ci16_le, cf32_le...")
@click.option("--sample-rate", type=Quantity(), metavar="HZ", help="Needed where the file does not say.")
@click.option("--frequency", type=Quantity(), metavar="HZ", help="The frequency that the radio was tuned to.")
@click.option("--channel", type=int, metavar="N", show_default="all", help="Of a file with several, from 0.")
@click.option("--variable", metavar="NAME", help="The signal in a MATLAB file, or its two parts, as I,Q.")
@click.option("--symbols", is_flag=True, help="The file holds one sample a symbol, at any phase and gain.")
@click.option("--model", metavar="FILE", help="In place of live or symbols. One of a single link needs its phase.")
@click.option("--classes", metavar="A,B", help="The only candidates, besides UNKNOWN.")
@click.option("--plot", type=Path, metavar="PNG", help="Draw the waterfall, the signals and their constellations.")
@click.option("--overwrite", is_flag=True, help="Replace a picture that is already there.")
@click.option("--annotate", is_flag=True, help="Add the results to the recording's SigMF annotations.")
def classify(files: tuple[str, ...], form: str | None, **choices: Any) -> None:
    """Name every signal in recordings: SigMF, WAV, raw, MATLAB, NumPy or CSV. The file - is standard input."""
    from gr_amcdistill.receiver.judges import Judges

    if (choices["plot"] and len(files) > 1) or ("-" in files and (choices["plot"] or choices["annotate"])):
        raise click.UsageError("--plot takes one file, and neither it nor --annotate takes standard input.")
    Judges(choices["model"], choices["classes"], choices["symbols"])  # A mistake in these would fail every file.
    rows, failed, headed = (
        csv.DictWriter(sys.stdout, _CSV_KEYS, extrasaction="ignore", lineterminator="\n"),
        False,
        False,
    )
    if "-" in files and stat.S_ISFIFO(os.fstat(0).st_mode):
        # Ctrl-C stops the program that feeds the pipe, whose end then ends every signal. A second one stops this.
        signal.signal(signal.SIGINT, lambda *_: signal.signal(signal.SIGINT, signal.default_int_handler))
    for file in files:
        try:
            for where, sample_rate, results in _channels(file, form is None, **choices):
                where = {"file": file} | where if len(files) > 1 or form == "csv" else where
                if form is None:
                    _print_table(where, list(results), sample_rate, choices["symbols"])
                    continue
                if form == "csv" and not headed:
                    headed = bool(rows.writeheader())
                for result in results:
                    if form == "json":
                        click.echo(json.dumps(where | result))
                    else:
                        rows.writerow({key: _as_text(value) for key, value in (where | result).items()})
                        sys.stdout.flush()
        except BrokenPipeError:
            raise
        except (AmcError, OSError) as error:  # The other files are still worth having.
            click.echo(one_line(error), err=True)
            failed = True
    raise SystemExit(int(failed))


def _channels(
    file: str,
    for_table: bool,
    datatype: str | None,
    sample_rate: float | None,
    channel: int | None,
    variable: str | None,
    annotate: bool,
    plot: Path | None,
    overwrite: bool,
    **choices: Any,
) -> Iterator[tuple[Result, float | None, Iterator[Result]]]:
    """For each: what tells it from the others, its rate, and its results, which may come as each signal ends."""
    from gr_amcdistill import receiver, recordings
    from gr_amcdistill.recordings import annotations

    if channel is None and not (plot or annotate):
        channels = recordings.open_channels(file, datatype, sample_rate, variable=variable)
    else:
        channels = [recordings.open_recording(file, datatype, sample_rate, channel=channel, variable=variable)]
    for number, recording in enumerate(channels):
        rate = None if choices["symbols"] else recording.known_sample_rate()
        meta = annotations.metadata_file(recording) if annotate else None
        if for_table or plot or meta:
            with progress_bar("Classifying") as progress:
                found = receiver.classify(recording, plot=plot, overwrite=overwrite, progress=progress, **choices)
            if meta:
                annotations.annotate(meta, recording, found, choices["frequency"])
            results = iter(found)
        else:
            results = receiver.signals(recording, **choices)
        yield {"channel": number} if len(channels) > 1 else {}, rate, results


def _print_table(where: Result, results: list[Result], sample_rate: float | None, symbols: bool) -> None:
    if where:
        click.echo(", ".join(value if key == "file" else f"channel {value}" for key, value in where.items()) + ":")
    if results:
        print_table(*signal_table(results, sample_rate))
    else:
        cause = ": the symbols are too few, all alike, or not numbers" if symbols else ""
        click.echo(f"No signal found{cause}.", err=not where)


def _as_text(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip()[:1] in ("=", "+", "-", "@") else value
