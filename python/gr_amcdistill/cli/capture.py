import re

import click

from gr_amcdistill.cli.options import SCENARIO_HELP, Quantity
from gr_amcdistill.progress import progress_bar


@click.command()
@click.argument("folder")
@click.option("--scenario", default="awgn", help=SCENARIO_HELP)
@click.option("--frames", type=Quantity(), default="120k", help="How many the folder should hold in the end.")
@click.option("--seed", type=int, default=0)
@click.option("--part", metavar="N/M", help="Make only the Nth of M shares, such as 2/4, to split the work.")
@click.option("--resume", is_flag=True, help="Go on with a dataset that is already there.")
@click.option("--overwrite", is_flag=True, help="Replace a dataset that is already there.")
def capture(
    folder: str, scenario: str, frames: int, seed: int, part: str | None, resume: bool, overwrite: bool
) -> None:
    """Make a dataset of frames with likelihood labels. It needs no GNU Radio."""
    from gr_amcdistill.datasets import capture as datasets

    if resume and overwrite:
        raise click.UsageError("choose --resume or --overwrite, not both.")
    if part is not None and not re.fullmatch(r"\s*\d{1,9}\s*/\s*\d{1,9}\s*", part):
        raise click.UsageError(f"--part must be like 2/4, not {part!r}.")
    share = None if part is None else (int(part.split("/")[0]), int(part.split("/")[1]))
    if_exists = "resume" if resume else "overwrite" if overwrite else "refuse"
    with progress_bar("Capturing") as progress:
        dataset = datasets.capture(
            folder, scenario, frames, seed=seed, if_exists=if_exists, part=share, progress=progress
        )
    click.echo(f"{dataset.folder} holds {len(dataset):,} frames of {len(dataset.labels)} classes.")
