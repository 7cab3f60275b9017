import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import click

from gr_amcdistill.cli.grc import block_definitions
from gr_amcdistill.cli.radios import findings
from gr_amcdistill.errors import AmcError


class _Check(NamedTuple):
    name: str
    code: str  # prints what it found
    advice: str
    only_for: str = ""  # the feature that needs it, if the rest work without it
    absent_if: str = ""  # a pattern in the error that shows it to be not installed, rather than broken


_REINSTALL = "Run `make setup`, or `pip install .`, in the source folder."
_CHECKS = (
    _Check(
        "Libraries",
        "import numpy, scipy.fft, soundfile, rich, jinja2, matplotlib, ruamel.yaml;"
        " print(f'NumPy {numpy.__version__}, SciPy {scipy.__version__}')",
        _REINSTALL,
    ),
    _Check("C++ kernels", "from gr_amcdistill import _native; print(_native.instruction_sets()[0])", _REINSTALL),
    _Check(
        "Models",
        "import gr_amcdistill as amc; from gr_amcdistill.inference.runtime import onnxruntime as runtime;"
        "print(*[amc.Classifier(name).path.stem for name in ('live', 'symbols')],"
        "'in ONNX Runtime ' + runtime.__version__, sep=', ')",
        _REINSTALL,
    ),
    _Check(
        "Training",
        "import gr_amcdistill.training.train, torch; print('PyTorch', torch.__version__)",
        "Run `pip install '.[train]'` in the source folder.",
        "training",
        "training needs",
    ),
    _Check(
        "GNU Radio",
        "from gnuradio import gr, blocks as stock; from gr_amcdistill import blocks;"
        "chain = blocks.transmitter(), stock.head(8, 2048), stock.vector_sink_c();"
        "graph = gr.top_block(); graph.connect(*chain); graph.run();"
        "assert len(chain[2].data()) == 2048; print(gr.version(), 'runs our blocks')",
        "Install it (`apt install gnuradio`, or `conda install -c conda-forge gnuradio`), then run `make setup`.",
        "blocks",
        "No module named 'gnuradio'",
    ),
    _Check(
        "Companion",
        "import gnuradio.grc, gi; gi.require_version('Gtk', '3.0'); print('`amcdistill grc` opens it')",
        "Install Debian's gnuradio and gir1.2-gtk-3.0, or conda-forge's gnuradio-grc.",
        "`amcdistill grc`",
        "No module named|not available",
    ),
)


@click.command()
def doctor() -> None:
    """Check the installation, and say how to mend it.

    The status is non-zero if something is broken, and zero if it is only an optional part that is not installed.
    """
    click.echo(f"         Python: {sys.version.split()[0]} at {sys.executable}")
    broken = False
    for check in _CHECKS:
        works, said = _run(sys.executable, check.code)
        if works:
            click.echo(f"ok       {check.name}: {said}")
            continue
        advice = _gnu_radio_advice(said) if check.name == "GNU Radio" else None
        if not check.only_for or "onnxruntime" in said:
            advice = _library_advice(said)
        absent = check.absent_if and re.search(check.absent_if, said) and not advice
        broken |= not absent
        click.echo(f"{'absent' if absent else 'BROKEN':8} {check.name}: {said.splitlines()[-1].split(': ', 1)[-1]}")
        click.echo(f"         {f'Needed only for {check.only_for}. ' if absent else ''}{advice or check.advice}")
    for state, what, advice in findings():
        broken |= state == "BROKEN"
        click.echo(f"{state:8} Radio: {what}")
        if advice:
            click.echo(f"         {'Needed only for `amcdistill live`. ' if state == 'absent' else ''}{advice}")
    for stale in _stale_definitions():
        broken = True
        click.echo(f"BROKEN   {stale} is from another version, and hides ours in Companion. Delete it, or reinstall.")
    raise SystemExit(int(broken))


def _run(python: str, code: str) -> tuple[bool, str]:
    """In a process of its own, because a mismatched library can crash on import."""
    preamble = f"import sys; sys.path.append({str(Path(__file__).parents[2])!r});"
    try:
        run = subprocess.run([python, "-c", preamble + code], capture_output=True, text=True, timeout=120, check=False)
    except subprocess.TimeoutExpired:
        return False, "it hung"
    if run.returncode:
        return False, run.stderr.strip() or f"it crashed with status {run.returncode}"
    return True, run.stdout.strip().splitlines()[-1]


def _library_advice(failure: str) -> str | None:
    missing = re.search(r"No module named '(numpy|scipy|soundfile|rich|onnxruntime)'", failure)
    return f"Install {missing[1]} for this Python, or run `make setup`, which makes a venv." if missing else None


def _gnu_radio_advice(failure: str) -> str | None:
    if any(sign in failure for sign in ("NumPy 1.x", "_ARRAY_API", "numpy.core")):
        return f"This GNU Radio was built for NumPy 1. Run: {sys.executable} -m pip install 'numpy<2'"
    for python in dict.fromkeys(filter(None, [shutil.which("python3"), shutil.which("/usr/bin/python3")])):
        if "No module named 'gnuradio'" in failure and _run(python, "from gnuradio import gr; print(gr.version())")[0]:
            return (
                f"{python} has it, and this Python cannot see it. Run `make setup`, which makes a venv from that one."
            )
    return None


def _stale_definitions() -> list[Path]:
    try:
        ours = {path.name: path.read_bytes() for path in block_definitions().glob("*.block.yml")}
    except AmcError:
        return []
    folders = [Path(prefix) / "share/gnuradio/grc/blocks" for prefix in {"/usr", "/usr/local", sys.base_prefix}]
    folders += [Path.home() / ".grc_gnuradio", Path.home() / ".local/state/gnuradio"]
    copies = (path for folder in folders for path in folder.glob("amcdistill_*.block.yml"))
    return [path for path in copies if path.read_bytes() != ours.get(path.name)]
