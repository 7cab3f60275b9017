import json
from typing import Any

import click

from gr_amcdistill.cli.options import Decibels, Quantity, chosen_data, data_options, print_scores
from gr_amcdistill.errors import AmcError
from gr_amcdistill.progress import progress_bar


@click.command()
@click.option(
    "--model",
    "models",
    multiple=True,
    default=["paper-awgn"],
    help="A shipped name or an ONNX file. Repeat it to compare.",
)
@data_options
@click.option(
    "--frames", type=Quantity(), show_default="26k; 5k with an attack; 2k of scenario symbols; all of a dataset"
)
@click.option("--attack", help="pgd, fgsm, pgd-40, margin, pgd-l2, transfer, universal, noise, or worst.")
@click.option("--spr-db", type=Decibels(), show_default="20", help="How far the attack is below the signal.")
@click.option("--labels", metavar="A,B", help="Of a model from elsewhere, in its order.")
@click.option(
    "--normalisation", "--normalization", help="Of such a model: none, unit_power, unit_energy, peak or standard."
)
@click.option("--frame-length", type=int, help="Of such a model, if it takes any.")
@click.option("--seed", type=int, show_default="one that no capture can use")
@click.option("--report", metavar="FILE.html", help="Write a page of charts, and FILE.json beside it.")
@click.option("--overwrite", is_flag=True, help="Replace the report if it exists.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a model.")
def evaluate(
    models: tuple[str, ...],
    scenario: str | None,
    dataset: str | None,
    report: str | None,
    overwrite: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Measure a model's accuracy beside the Bayes ceiling, and under attack."""
    from gr_amcdistill.evaluation import Evaluation
    from gr_amcdistill.inference.classifier import Classifier

    data, page = chosen_data(scenario, dataset), None
    if report is not None:
        from gr_amcdistill.evaluation.report import SWEEP_DB, Report

        settings["sweep"] = SWEEP_DB
    foreign = {name: settings.pop(name) for name in ("labels", "normalisation", "frame_length")}
    # They describe the models that need it, so that one can be compared with ours.
    described = [model for model in models if any(foreign.values()) and (len(models) == 1 or not _is_ours(model))]
    evaluations = [Evaluation(Classifier(m, **foreign) if m in described else m, data, **settings) for m in models]
    if any(other.trial.source != evaluations[0].trial.source for other in evaluations):
        raise AmcError("these models were trained on different scenarios. Choose one with --scenario.")
    if report is not None:
        page = Report(report, overwrite)

    results = []
    for model, evaluation in zip(models, evaluations, strict=True):
        with progress_bar(f"Evaluating {model}") as progress:
            results.append(evaluation.run(progress))
        if as_json:
            click.echo(json.dumps(results[-1]))
        else:
            _print(results[-1])
    if page:
        page.write(results)
        click.echo(f"Wrote {page.page} and {page.figures}.", err=as_json)


def _is_ours(model: str) -> bool:
    from gr_amcdistill.inference.classifier import Classifier

    try:
        return bool(Classifier(model))
    except AmcError:
        return False


def _print(scores: dict[str, Any]) -> None:
    click.echo(f"{scores['model']} on {scores.get('dataset') or scores['scenario']}")
    attack = [f"{scores['attack']} at {scores['spr_db']:g} dB"] if "attack" in scores else []
    rows = [_row(f"{part['snr_db']} dB", part) for part in scores["by_snr"]]
    rows += [_row(part["condition"], part) for part in scores["by_condition"] if part["condition"]]
    heading = "SNR" if scores["by_snr"] else "Condition"
    print_scores([heading, "Accuracy", "Ceiling", *attack], [*rows, _row("All", scores)])
    if "lost_to" in scores:
        click.echo(f"Lost in turn to {', '.join(f'{name} {share:.1%}' for name, share in scores['lost_to'].items())}.")
    click.echo(f"Its expected calibration error is {scores['calibration_error']:.3f}.")
    if scores["trained_on_these"]:
        click.echo("The model was trained on these frames, so this flatters it.")


def _row(name: str, part: dict[str, Any]) -> tuple[str, int, list[float | None]]:
    return name, part["frames"], [part[key] for key in ("accuracy", "ceiling", "robust_accuracy") if key in part]
