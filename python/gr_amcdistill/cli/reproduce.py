from typing import Any

import click

from gr_amcdistill.cli.options import Quantity, print_table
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
    from gr_amcdistill.evaluation import ml_distillation as reproduction
    from gr_amcdistill.evaluation.ml_distillation.tables import PROTOCOLS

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


@reproduce.command()
@click.option("--folder", metavar="DIR", default="runs/cikd", help="For data, models and the report.")
@click.option("--voltages", show_default="100,200,...,1200", help="In mV.")
@click.option("--images", type=Quantity(), default=600, help="Of each format at each voltage, split 6:4.")
@click.option("--epochs", type=int, default=6, help="Of each student. A teacher has at most 3.")
@click.option("--processes", type=int, show_default="one a core, up to 8; one on a GPU")
def cikd(folder: str, voltages: str | None, images: int, epochs: int, processes: int | None) -> None:
    """The results of the CIKD paper, on a simulated underwater light link, as one HTML page.

    If it is stopped, the same command resumes.
    """
    from gr_amcdistill.evaluation import cikd as reproduction

    protocol = reproduction.Protocol(images=images, epochs=epochs)
    if voltages is not None:
        protocol = protocol._replace(voltages=[click.INT(name) for name in _names(voltages.lower().replace("mv", ""))])

    def report(run: dict[str, Any]) -> None:
        print(f"Trained the models for {run['voltage']} mV." if "voltage" in run else "Trained ours.", flush=True)

    with progress_bar("Reproducing") as progress:
        figures = reproduction.reproduce(folder, protocol, processes, progress, report)
    runs, shipped = figures["by_voltage"], figures["pooled"]["The shipped uvlc"]["accuracies"]
    rows = [
        [str(run["voltage"]), *(f"{model['accuracy']:.1%}" for model in run["models"].values()), f"{ours:.1%}"]
        for run, ours in zip(runs, shipped, strict=True)
    ]
    print_table(["mV", *runs[0]["models"], "uvlc"], rows)
    click.echo(f"The report is {folder}/report.html, and its figures are in report.json.")
