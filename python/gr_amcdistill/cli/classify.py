import json
from typing import Any

import click

from gr_amcdistill.cli.options import Quantity, print_table, with_prefix
from gr_amcdistill.progress import progress_bar


@click.command()
@click.argument("file")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line for each signal.")
@click.option("--datatype", metavar="TYPE", help="How a raw file stores samples: cu8, ci8, ci16_le, cf32_le...")
@click.option("--sample-rate", type=Quantity(), metavar="HZ", help="Needed where the file does not say.")
@click.option("--frequency", type=Quantity(), metavar="HZ", help="The frequency that the radio was tuned to.")
@click.option("--symbols", is_flag=True, help="The file holds one sample a symbol, at any phase and gain.")
@click.option(
    "--model", metavar="FILE", help="In place of symbols. A model of one link, such as uvlc, needs its phase."
)
@click.option("--classes", metavar="A,B", help="The only candidates, besides UNKNOWN.")
def classify(file: str, as_json: bool, datatype: str | None, sample_rate: float | None, **choices: Any) -> None:
    """Name the strongest linear signal in a SigMF, WAV, NumPy or raw recording."""
    from gr_amcdistill import receiver, recordings

    recording = recordings.open_recording(file, datatype, sample_rate)
    with progress_bar("Classifying") as progress:
        results = receiver.classify(recording, progress=progress, **choices)
    if as_json:
        for result in results:
            click.echo(json.dumps(result))
    elif results:
        rows = [_row(result, None if choices["symbols"] else recording.sample_rate) for result in results]
        headings = [heading for heading in rows[0] if any(row[heading] != "-" for row in rows)]
        print_table(headings, [[row[heading] for heading in headings] for row in rows])
    else:
        cause = ": the symbols are too few, all alike, or not numbers" if choices["symbols"] else ""
        click.echo(f"No signal found{cause}.", err=True)


def _row(result: dict[str, Any], sample_rate: float | None) -> dict[str, str]:
    def time(samples: int) -> str:
        return f"{samples / sample_rate:.4g} s" if sample_rate else f"{samples:,}"

    return {
        "Start": time(result["start_sample"]),
        "Length": time(result["sample_count"]),
        "Frequency": with_prefix(result["frequency_hz"], "Hz", 7),
        "Offset": with_prefix(result["offset_hz"], "Hz"),
        "Bandwidth": with_prefix(result["bandwidth_hz"], "Hz", 3),
        "Symbol rate": with_prefix(result["symbol_rate"], "Bd"),
        "SNR": "-" if result["snr_db"] is None else f"{result['snr_db']:.0f} dB",
        "Family": f"{result['family']} {_percent(result['family_confidence'])}",
        "Label": f"{result['label']} {_percent(result['confidence'])}",
    }


def _percent(probability: float) -> str:
    return ">99%" if probability > 0.99 else f"{probability:4.0%}"
