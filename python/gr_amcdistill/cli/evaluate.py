import json
from typing import Any

import click

from gr_amcdistill.cli.options import Quantity, print_table
from gr_amcdistill.progress import progress_bar


@click.command()
@click.option("--model", default="paper-awgn", help="A shipped model's name, or an ONNX file.")
@click.option("--scenario", help="awgn, awgn-psk, fading or symbols.", show_default="the model's own")
@click.option("--dataset", metavar="DIR", help="Stored frames, in place of a scenario.")
@click.option("--frames", type=Quantity(), show_default="26k; 2k for symbols; all of a dataset")
@click.option("--seed", type=int, show_default="one that no capture can use")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def evaluate(
    model: str, scenario: str | None, dataset: str | None, frames: int | None, seed: int | None, as_json: bool
) -> None:
    """Measure a model's accuracy beside the Bayes ceiling."""
    from gr_amcdistill import evaluation
    from gr_amcdistill.datasets.reader import load_dataset

    if scenario and dataset is not None:
        raise click.UsageError("choose --scenario or --dataset, not both.")
    data = scenario if dataset is None else load_dataset(dataset)
    with progress_bar("Evaluating") as progress:
        scores = evaluation.evaluate(model, data, frames, seed=seed, progress=progress)
    if as_json:
        click.echo(json.dumps(scores))
        return
    rows = [_row(f"{part['snr_db']} dB", part) for part in scores["by_snr"]]
    print_table(["SNR", "Frames", "Accuracy", "Ceiling"], [*rows, _row("All", scores)])
    if scores["trained_on_these"]:
        click.echo("The model was trained on these frames, so this flatters it.")


def _row(name: str, part: dict[str, Any]) -> list[str]:
    ceiling = "-" if part["ceiling"] is None else f"{part['ceiling']:.1%}"
    return [name, f"{part['frames']:,}", f"{part['accuracy']:.1%}", ceiling]
