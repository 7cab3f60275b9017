import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import click

from gr_amcdistill.errors import AmcError


def block_definitions() -> Path:
    """The folder of our GRC definitions, which the build puts beside the C++ extension."""
    spec = find_spec("gr_amcdistill._native")
    if not (spec and spec.origin):
        raise AmcError("the C++ extension is not built. Run `make setup`, or `pip install .`.")
    return Path(spec.origin).parent / "grc"


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("--compile", "only_compile", is_flag=True, help="Run grcc, which writes Python, in its place.")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def grc(only_compile: bool, arguments: tuple[str, ...]) -> None:
    """Open GNU Radio Companion with our blocks. ARGUMENTS, such as .grc files, go to it."""
    name = "grcc" if only_compile else "gnuradio-companion"
    search_path = os.pathsep.join([str(Path(sys.base_prefix) / "bin"), os.environ.get("PATH", "")])
    if not find_spec("gnuradio") or not (program := shutil.which(name, path=search_path)):
        raise AmcError(f"{name} is not installed for {sys.executable}. `amcdistill doctor` says more.")
    environment = dict(os.environ)
    for variable, folder in (("GRC_BLOCKS_PATH", block_definitions()), ("PYTHONPATH", Path(__file__).parents[2])):
        environment[variable] = os.pathsep.join(filter(None, [str(folder), environment.get(variable)]))
    # Its first line names the system's Python, and it runs flowgraphs with whichever one runs it.
    os.execve(sys.executable, [sys.executable, program, *arguments], environment)
