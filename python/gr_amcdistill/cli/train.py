from functools import partial
from pathlib import Path
from typing import Any

import click

from gr_amcdistill.cli.options import Decibels
from gr_amcdistill.files import check_writable
from gr_amcdistill.progress import progress_bar


@click.command()
@click.argument("dataset")
@click.option("--output", "-o", default="model.onnx", metavar="FILE")
@click.option("--network", help="compact, resnet or histogram.", show_default="compact; histogram for symbols")
@click.option(
    "--start-from", metavar="MODEL", help="Go on from a shipped or exported model, in place of a new network."
)
@click.option(
    "--loss",
    "--method",
    default="ST_ML",
    help="ST, ST_LNR, ST_ML or ST_TAPS; or against an attack, AT, AT_LNR, AT_ML, AT_NML, AT_AML or AT_BOUNDED.",
)
@click.option("--attack", help="pgd-3, pgd, fgsm, pgd-40, margin or pgd-l2.", show_default="pgd-3 for the AT methods")
@click.option("--spr-db", type=Decibels(), show_default="20", help="How far the attack is below the signal.")
@click.option("--preset", default="default", help="Or paper: its ResNet, SGD, 100 epochs, batches of 1024 and PGD-7.")
@click.option("--epochs", type=int, show_default="10")
@click.option("--batch-size", type=int, show_default="128")
@click.option("--learning-rate", type=float, show_default="the network's own")
@click.option("--validation", type=float, default=0.1, help="The share of frames that chooses the best epoch.")
@click.option("--seed", type=int, default=0)
@click.option("--overwrite", is_flag=True, help="Replace the output if it exists.")
def train(dataset: str, output: str, overwrite: bool, start_from: str | None, **settings: Any) -> None:
    """Train a model on a dataset, and export it as ONNX.

    If it is stopped, the same command resumes from the checkpoint beside the output.
    `torchrun --nproc-per-node 2 -m gr_amcdistill train ...` spreads it over processes.
    """
    from gr_amcdistill.datasets.reader import load_dataset

    if start_from is not None and settings["network"]:
        raise click.UsageError("choose --network or --start-from, not both.")
    data = load_dataset(dataset)
    path = check_writable(Path(output), overwrite)
    checkpoint = path.with_name(f"{path.name}.checkpoint")
    from gr_amcdistill.training.distributed import is_leader
    from gr_amcdistill.training.model import load_model
    from gr_amcdistill.training.train import train as fit

    if start_from is not None:
        settings["network"] = load_model(start_from)
    if checkpoint.exists() and is_leader():
        click.echo(f"Resuming from {checkpoint}.")
    with progress_bar("Training") as progress:
        model = fit(data, checkpoint=checkpoint, progress=progress, report=partial(print, flush=True), **settings)
    if not is_leader():
        return
    difference = model.export(path, overwrite=overwrite)
    checkpoint.unlink()
    click.echo(f"Wrote epoch {model.info.recipe['best_epoch']} to {path}. It matches PyTorch to {difference:.0e}.")
