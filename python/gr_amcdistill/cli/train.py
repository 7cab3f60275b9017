import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import click

from gr_amcdistill.cli.options import Decibels, Option, Quantity, print_scores
from gr_amcdistill.files import check_writable
from gr_amcdistill.progress import progress_bar

_FINE_TUNING: dict[str, Any] = {"start_from": "live", "epochs": 3, "learning_rate": 5e-4}


@click.command()
@click.argument("dataset", required=False)
@click.option("--symbols", metavar="DIR", help="Recorded symbols in DIR/[condition/]class/, in place of a dataset.")
@click.option("--recordings", metavar="DIR", help="Your own signals, in DIR/class/ or annotated, to add to live.")
@click.option("--output", "-o", default="model.onnx", metavar="FILE")
@click.option(
    "--network",
    help="compact or resnet for samples; waveform for live; histogram, lookup, student or teacher for symbols.",
    show_default="by the data and the loss",
)
@click.option(
    "--start-from", metavar="MODEL", help="Go on from a shipped or exported model, in place of a new network."
)
@click.option(
    "--loss",
    "--method",
    default="ST_ML",
    help="ST, ST_LNR, ST_ML or ST_TAPS; against an attack, AT, AT_LNR, AT_ML, AT_NML, AT_AML or AT_BOUNDED; "
    "from a teacher, KD, ILKD, ILKD_KL or CIKD.",
)
@click.option("--teacher", metavar="MODEL", show_default="the CIKD paper's, trained first")
@click.option("--set", "options", type=Option(), multiple=True, help="Of the network or the loss, such as pixels=75.")
@click.option("--attack", help="pgd-3, pgd, fgsm, pgd-40, margin or pgd-l2.", show_default="pgd-3 for the AT methods")
@click.option("--spr-db", type=Decibels(), show_default="20", help="How far the attack is below the signal.")
@click.option("--preset", default="default", help="Or paper: its ResNet, SGD, 100 epochs, batches of 1024 and PGD-7.")
@click.option("--epochs", type=int, show_default="10")
@click.option("--batch-size", type=int, show_default="128; 32 for images")
@click.option("--learning-rate", type=float, show_default="the network's own")
@click.option("--validation", type=float, show_default="0.1", help="The share of frames that chooses the best epoch.")
@click.option("--seed", type=int, default=0)
@click.option("--frame-length", type=int, show_default="128", help="With --symbols: how many make an image.")
@click.option("--images", type=Quantity(), show_default="600", help="With --symbols: for each class and condition.")
@click.option("--datatype", metavar="TYPE", help="Of raw files in --symbols or --recordings, such as cu8.")
@click.option(
    "--frames", type=Quantity(), show_default="10k; 60k for a new network", help="With --recordings: simulated ones."
)
@click.option("--use-predicted", is_flag=True, default=None, help="With --recordings: trust our own annotations too.")
@click.option("--overwrite", is_flag=True, help="Replace the output if it exists.")
def train(
    dataset: str | None, symbols: str | None, recordings: str | None, output: str, overwrite: bool, **choices: Any
) -> None:
    """Train a model on a dataset, a file of RadioML, or recordings of your own, and export it as ONNX.

    If it is stopped, the same command resumes from the checkpoint beside the output.
    `torchrun --nproc-per-node 2 -m gr_amcdistill train ...` spreads it over processes.
    """
    from gr_amcdistill.datasets.reader import load_dataset
    from gr_amcdistill.datasets.recorded_symbols import VALIDATION, recorded_datasets
    from gr_amcdistill.inference.classifier import Classifier

    given = {name: value for name, value in choices.items() if value is not None}
    cutting: dict[str, Any] = {
        name: given.pop(name)
        for name in ("frame_length", "images", "datatype", "frames", "use_predicted")
        if name in given
    }
    if [dataset, symbols, recordings].count(None) != 2:
        raise click.UsageError("name one of a DATASET, --recordings and --symbols.")
    allowed = {
        "--symbols": ("frame_length", "images", "datatype"),
        "--recordings": ("datatype", "frames", "use_predicted"),
    }
    for name in cutting:
        if name not in allowed.get("--symbols" if symbols else "--recordings" if recordings else "", ()):
            needs = " or ".join(option for option, names in allowed.items() if name in names)
            raise click.UsageError(f"--{name.replace('_', '-')} needs {needs}.")
    if "start_from" in given and "network" in given:
        raise click.UsageError("choose --network or --start-from, not both.")
    if dataset is not None:
        data = load_dataset(dataset)
        _trained(data, check_writable(Path(output), overwrite), overwrite, given)
    elif "validation" in given:
        raise click.UsageError("recordings have their own validation frames set aside, and take no --validation.")
    elif recordings is not None:
        _on_recordings(recordings, check_writable(Path(output), overwrite), overwrite, given, cutting)
    elif symbols is not None:
        if earlier := given.get("start_from") or given.get("teacher"):
            info = Classifier(earlier).info
            cutting = {"labels": info.labels, "frame_length": info.frame_length} | cutting
        with tempfile.TemporaryDirectory() as folder:
            others: list[Path] = []
            data, test = recorded_datasets(symbols, folder, passed_over=others.append, **cutting)
            path = check_writable(Path(output), overwrite)
            if others:
                click.echo(f"Files passed over as not recordings: {len(others)}, such as {others[0]}.")
            if model := _trained(data, path, overwrite, given | {"validation": VALIDATION}):
                _print_test(model, path, test, Path(folder))


def _on_recordings(
    recordings: str, path: Path, overwrite: bool, given: dict[str, Any], cutting: dict[str, Any]
) -> None:
    from gr_amcdistill.datasets.recorded_signals import SIMULATED_FRAMES, VALIDATION, signal_datasets
    from gr_amcdistill.evaluation import evaluate
    from gr_amcdistill.inference.classifier import Classifier

    if anew := "network" in given:
        given.setdefault("epochs", 6)
    else:
        given = _FINE_TUNING | given
        cutting["labels"] = Classifier(given["start_from"]).labels
    frames = cutting.pop("frames", 6 * SIMULATED_FRAMES if anew else SIMULATED_FRAMES)
    with tempfile.TemporaryDirectory() as folder:
        with progress_bar("Making frames") as progress:
            data, test = signal_datasets(recordings, folder, frames, seed=given["seed"], progress=progress, **cutting)
        if _trained(data, path, overwrite, given | {"validation": VALIDATION}):
            by_class = evaluate(path, test)["by_class"]
            click.echo("On your signals that training never saw:")
            print_scores(
                ["Class", "Accuracy"], [(name, part["frames"], [part["accuracy"]]) for name, part in by_class.items()]
            )


def _trained(data: Any, path: Path, overwrite: bool, settings: dict[str, Any]) -> Any:
    """The model, in the one process that writes it."""
    from gr_amcdistill.training.distributed import is_leader
    from gr_amcdistill.training.model import load_model
    from gr_amcdistill.training.train import teachers_checkpoint
    from gr_amcdistill.training.train import train as fit

    checkpoint = path.with_name(f"{path.name}.checkpoint")
    settings["options"] = dict(settings["options"])
    if "start_from" in settings:
        settings["network"] = load_model(settings.pop("start_from"))
    if "teacher" in settings:
        settings["teacher"] = load_model(settings["teacher"])
    if is_leader() and (saved := next(filter(Path.exists, (checkpoint, teachers_checkpoint(checkpoint))), None)):
        click.echo(f"Resuming from {saved}.")
    with progress_bar("Training") as progress:
        model = fit(data, checkpoint=checkpoint, progress=progress, report=partial(print, flush=True), **settings)
    if not is_leader():
        return None
    difference = model.export(path, overwrite=overwrite)
    checkpoint.unlink()
    teachers_checkpoint(checkpoint).unlink(missing_ok=True)
    click.echo(f"Wrote epoch {model.info.recipe['best_epoch']} to {path}. It matches PyTorch to {difference:.0e}.")
    return model


def _print_test(model: Any, path: Path, test: Any, folder: Path) -> None:
    from gr_amcdistill.evaluation import evaluate

    files = {"Accuracy": path}
    if model.teacher is not None:
        files = {"Teacher": folder / "teacher.onnx", "Student": path}
        model.teacher.export(files["Teacher"])
    scores = [evaluate(file, test) for file in files.values()]
    parts = [[*(part for part in one["by_condition"] if part["condition"]), one] for one in scores]
    rows = [
        (row[0].get("condition", "All"), row[0]["frames"], [part["accuracy"] for part in row])
        for row in zip(*parts, strict=True)
    ]
    click.echo("On symbols that training never saw:")
    print_scores(["Condition", *files], rows)
