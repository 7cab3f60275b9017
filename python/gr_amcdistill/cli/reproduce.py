from typing import Any

import click

from gr_amcdistill.cli.options import Quantity
from gr_amcdistill.progress import progress_bar


@click.group()
def reproduce() -> None:
    """Make a paper's results again."""


def _names(text: str) -> list[str]:
    return text.replace(",", " ").split()


@reproduce.command("ml-distillation")
@click.option(
    "--folder", metavar="DIR", show_default="runs/ml-distillation-NETWORK", help="For data, models and tables."
)
@click.option(
    "--full", is_flag=True, help="The paper's protocol: its ResNet, 260,000 frames, 100 epochs. It wants a GPU."
)
@click.option("--network", show_default="compact", help="compact or resnet.")
@click.option("--scenarios", default="", show_default="awgn,varied,fading", help="One table each.")
@click.option("--methods", default="", show_default="all", help="Such as ST,ST_ML.")
@click.option("--seeds", type=int, default=3)
@click.option("--frames", type=Quantity(), show_default="40k", help="To capture of each scenario.")
@click.option("--epochs", type=int, show_default="2")
@click.option("--test-frames", type=Quantity(), show_default="26k")
@click.option("--attacked-frames", type=Quantity(), show_default="2k")
@click.option("--processes", type=int, show_default="one a core, up to 8; one on a GPU")
def ml_distillation(
    folder: str | None, full: bool, scenarios: str, methods: str, seeds: int, processes: int | None, **changes: Any
) -> None:
    """The three tables of "Maximum Likelihood Distillation for Robust Modulation Classification".

    If it is stopped, the same command resumes.
    """
    from gr_amcdistill.evaluation import reproduction
    from gr_amcdistill.evaluation.ml_distillation import PROTOCOLS

    given = {name: value for name, value in changes.items() if value is not None}
    protocol = PROTOCOLS["paper" if full else "cpu"]._replace(**given)
    folder = folder or f"runs/ml-distillation-{protocol.network}{'-full' if full else ''}"

    def report(run: dict[str, Any]) -> None:
        line = "{scenario} {method}, seed {seed}: {accuracy:.1%}, and {robust_accuracy:.1%} under attack"
        print(line.format_map(run), flush=True)

    with progress_bar("Reproducing") as progress:
        tables = reproduction.reproduce(
            folder, protocol, _names(scenarios), _names(methods), seeds, processes, progress, report
        )
    click.echo(f"\n{tables}\nThese tables, each model and each run's figures are in {folder}.")
