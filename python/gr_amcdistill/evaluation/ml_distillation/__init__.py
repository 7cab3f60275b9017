"""Makes the distillation paper's three tables again."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from gr_amcdistill.datasets.capture import capture
from gr_amcdistill.errors import check_choice, check_whole
from gr_amcdistill.evaluation import evaluate
from gr_amcdistill.evaluation.jobs import Figures, check_processes, claimed, read_figures, run_jobs
from gr_amcdistill.evaluation.ml_distillation.tables import PAPER, Protocol, tables
from gr_amcdistill.files import replacing
from gr_amcdistill.progress import Progress, silent
from gr_amcdistill.training.train import train

_MAX_SEEDS = 100
_MIN_FRAMES = 200  # enough for every class to have a frame to validate on


class _Job(NamedTuple):
    scenario: str
    method: str
    seed: int

    def file(self, folder: Path, ending: str) -> Path:
        return folder / f"{self.scenario}-{self.method}-{self.seed}.{ending}"


def reproduce(
    folder: str | os.PathLike[str],
    protocol: Protocol,
    scenarios: Sequence[str] = (),
    methods: Sequence[str] = (),
    seeds: int = 3,
    processes: int | None = None,
    progress: Progress = silent,
    report: Callable[[dict[str, Any]], Any] = lambda run: None,
) -> str:
    """Markdown tables of every run in `folder`, where they are also left. No scenarios, or no methods, means all."""
    jobs = _jobs(scenarios, methods, check_whole("seeds", seeds, 1, _MAX_SEEDS))
    check_choice("network", protocol.network, ("compact", "resnet"))
    for name in ("frames", "epochs", "test_frames", "attacked_frames"):
        check_whole(name, getattr(protocol, name), _MIN_FRAMES if name == "frames" else 1)
    processes = check_processes(processes)
    with claimed(folder, protocol._asdict()) as path:
        for scenario in dict.fromkeys(job.scenario for job in jobs if not job.file(path, "json").exists()):
            capture(path / scenario, scenario, protocol.frames, seed=1, if_exists="resume")
        run_jobs(
            {job.file(path, "json"): partial(_run, path, protocol, job) for job in jobs}, processes, progress, report
        )
        files = (job.file(path, "json") for job in _jobs((), (), _MAX_SEEDS))
        text = tables(protocol, [read_figures(file) for file in files if file.exists()])
        with replacing(path / "tables.md") as file:
            file.write(text.encode())
    return text


def _jobs(scenarios: Sequence[str], methods: Sequence[str], seeds: int) -> list[_Job]:
    chosen = {check_choice("table", name, PAPER): None for name in scenarios} or PAPER
    known = {method: None for scenario in chosen for method in PAPER[scenario]}
    wanted = {check_choice("method of these tables", name, known) for name in methods} or known
    rows = [(scenario, method) for scenario in chosen for method in PAPER[scenario] if method in wanted]
    return [_Job(scenario, method, seed) for seed in range(seeds) for scenario, method in rows]


def _run(folder: Path, protocol: Protocol, job: _Job) -> Figures:
    model, checkpoint = job.file(folder, "onnx"), job.file(folder, "checkpoint")
    if not model.exists():
        settings: dict[str, Any] = {"preset": protocol.preset, "epochs": protocol.epochs, "seed": job.seed}
        train(folder / job.scenario, protocol.network, job.method, checkpoint=checkpoint, **settings).export(model)
    checkpoint.unlink(missing_ok=True)
    clean = evaluate(model, job.scenario, protocol.test_frames)
    attacked = evaluate(model, job.scenario, protocol.attacked_frames, attack="pgd")
    run = job._asdict() | {key: clean[key] for key in ("accuracy", "ceiling", "calibration_error")}
    return run | {"robust_accuracy": attacked["robust_accuracy"]}
