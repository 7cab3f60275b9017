import json
from pathlib import Path
from typing import Any

import click

from gr_amcdistill.cli.options import Quantity, print_table
from gr_amcdistill.cli.signal_table import signal_table
from gr_amcdistill.progress import progress_bar


@click.command()
@click.argument("file")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line for each signal.")
@click.option("--datatype", metavar="TYPE", help="How a raw file stores samples: cu8, ci8, ci16_le, cf32_le...")
@click.option("--sample-rate", type=Quantity(), metavar="HZ", help="Needed where the file does not say.")
@click.option("--frequency", type=Quantity(), metavar="HZ", help="The frequency that the radio was tuned to.")
@click.option("--symbols", is_flag=True, help="The file holds one sample a symbol, at any phase and gain.")
@click.option("--model", metavar="FILE", help="In place of live or symbols. One of a single link needs its phase.")
@click.option("--classes", metavar="A,B", help="The only candidates, besides UNKNOWN.")
@click.option("--plot", type=Path, metavar="PNG", help="Draw the waterfall, the signals and their constellations.")
@click.option("--overwrite", is_flag=True, help="Replace a picture that is already there.")
@click.option("--annotate", is_flag=True, help="Add the results to a SigMF recording's annotations.")
def classify(
    file: str,
    as_json: bool,
    datatype: str | None,
    sample_rate: float | None,
    plot: Path | None,
    overwrite: bool,
    annotate: bool,
    **choices: Any,
) -> None:
    """Name every signal in a SigMF, WAV, NumPy or raw recording."""
    from gr_amcdistill import receiver, recordings
    from gr_amcdistill.recordings import annotations

    recording = recordings.open_recording(file, datatype, sample_rate)
    meta = annotations.check_annotatable(recording.path) if annotate else None
    with progress_bar("Classifying") as progress:
        results = receiver.classify(recording, plot=plot, overwrite=overwrite, progress=progress, **choices)
    if meta:
        annotations.annotate(meta, results)
    if as_json:
        for result in results:
            click.echo(json.dumps(result))
    elif results:
        print_table(*signal_table(results, None if choices["symbols"] else recording.sample_rate))
    else:
        cause = ": the symbols are too few, all alike, or not numbers" if choices["symbols"] else ""
        click.echo(f"No signal found{cause}.", err=True)
