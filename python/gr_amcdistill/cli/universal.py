import click

from gr_amcdistill.cli.options import Decibels, chosen_data, data_options
from gr_amcdistill.progress import progress_bar


@click.command()
@click.argument("model")
@data_options
@click.option("--spr-db", type=Decibels(), default=20, help="The ratio at which it should do the most harm.")
@click.option("--overwrite", is_flag=True, help="Replace the one that is there.")
def universal(model: str, scenario: str | None, dataset: str | None, spr_db: float, overwrite: bool) -> None:
    """Find a model's universal perturbation, for the injector, and keep it beside the model."""
    from gr_amcdistill.attacks.universal import make_universal

    with progress_bar("Searching") as progress:
        path = make_universal(model, chosen_data(scenario, dataset), spr_db, overwrite=overwrite, progress=progress)
    click.echo(f"Wrote {path}.")
