from functools import partial
from pathlib import Path
from typing import Any

import click

from gr_amcdistill.files import check_writable
from gr_amcdistill.progress import progress_bar


@click.command()
@click.argument("dataset")
@click.option("--output", "-o", default="model.onnx", metavar="FILE")
@click.option("--network", help="compact, resnet or histogram.", show_default="compact; histogram for symbols")
@click.option("--loss", default="ST_ML", help="ST_ML learns the likelihood's labels, and ST the true classes.")
@click.option("--epochs", type=int, default=10)
@click.option("--batch-size", type=int, default=256)
@click.option("--learning-rate", type=float, show_default="the network's own")
@click.option("--validation", type=float, default=0.1, help="The share of frames that chooses the best epoch.")
@click.option("--seed", type=int, default=0)
@click.option("--overwrite", is_flag=True, help="Replace the output if it exists.")
def train(dataset: str, output: str, overwrite: bool, **settings: Any) -> None:
    """Train a model on a dataset, and export it as ONNX.

    If it is stopped, the same command resumes from the checkpoint beside the output.
    """
    from gr_amcdistill.datasets.reader import load_dataset

    data = load_dataset(dataset)
    path = check_writable(Path(output), overwrite)
    checkpoint = path.with_name(f"{path.name}.checkpoint")
    from gr_amcdistill.training import loop

    if checkpoint.exists():
        click.echo(f"Resuming from {checkpoint}.")
    with progress_bar("Training") as progress:
        model = loop.train(
            data, checkpoint=checkpoint, progress=progress, report=partial(print, flush=True), **settings
        )
    difference = model.export(path, overwrite=overwrite)
    checkpoint.unlink()
    click.echo(f"Wrote epoch {model.info.recipe['best_epoch']} to {path}. It matches PyTorch to {difference:.0e}.")
