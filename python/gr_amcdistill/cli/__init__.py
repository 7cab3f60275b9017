"""The `amcdistill` command. A subcommand imports what it needs only when it runs, so that `--help` is quick."""

import os
from typing import Any

import click

from gr_amcdistill import __version__
from gr_amcdistill.cli.capture import capture
from gr_amcdistill.cli.classify import classify
from gr_amcdistill.cli.doctor import doctor
from gr_amcdistill.cli.evaluate import evaluate
from gr_amcdistill.cli.grc import grc
from gr_amcdistill.cli.live import live
from gr_amcdistill.cli.reproduce import reproduce
from gr_amcdistill.cli.train import train
from gr_amcdistill.cli.universal import universal
from gr_amcdistill.errors import AmcError, one_line_errors


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        # The receiver's matrices are small, and idle BLAS threads spin.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        with one_line_errors():
            try:
                return super().invoke(ctx)
            except ImportError as error:
                raise AmcError(
                    f"{str(error).strip().splitlines()[0]}. `amcdistill doctor` says how to mend it."
                ) from None
            except click.UsageError as error:
                click.echo(f"error: {error.format_message()}", err=True)
                raise SystemExit(error.exit_code) from None


@click.group(
    cls=_Commands,
    commands=[classify, live, capture, train, evaluate, universal, reproduce, grc, doctor],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 110},
)
@click.version_option(__version__, prog_name="amcdistill")
def main() -> None:
    """Tells which modulation a signal uses."""
