"""Runs a protocol's trainings and evaluations. Each leaves its result in a file, so a stopped run resumes."""

import json
import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from gr_amcdistill.datasets.capture import capture
from gr_amcdistill.errors import AmcError, check_choice, check_whole
from gr_amcdistill.evaluation import evaluate
from gr_amcdistill.evaluation.ml_distillation import PAPER, Protocol, tables
from gr_amcdistill.files import locked, replacing, user_path
from gr_amcdistill.progress import Progress, silent
from gr_amcdistill.training.device import has_gpu, use_threads
from gr_amcdistill.training.networks import NETWORKS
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
    check_choice("network", protocol.network, NETWORKS)
    for name in ("frames", "epochs", "test_frames", "attacked_frames"):
        check_whole(name, getattr(protocol, name), _MIN_FRAMES if name == "frames" else 1)
    cores = len(os.sched_getaffinity(0))
    processes = check_whole(
        "processes", (1 if has_gpu() else min(cores, 8)) if processes is None else processes, 1, 256
    )
    path = user_path(folder)
    path.mkdir(parents=True, exist_ok=True)
    with locked(path, "reproduction"):
        _claim(path, protocol)
        waiting = [job for job in jobs if not job.file(path, "json").exists()]
        for scenario in dict.fromkeys(job.scenario for job in waiting):
            capture(path / scenario, scenario, protocol.frames, seed=1, if_exists="resume")
        # Small networks gain more from a core each than from sharing them all.
        processes = max(1, min(processes, len(waiting)))
        progress(len(jobs) - len(waiting), len(jobs))
        with _workers(processes, max(1, cores // processes)) as pool:
            runs = as_completed([pool.submit(_run, path, protocol, job) for job in waiting])
            for done, run in enumerate(runs, len(jobs) - len(waiting) + 1):
                report(run.result())
                progress(done, len(jobs))
        files = (job.file(path, "json") for job in _jobs((), (), _MAX_SEEDS))
        text = tables(protocol, [_read(file) for file in files if file.exists()])
        with replacing(path / "tables.md") as file:
            file.write(text.encode())
    return text


def _jobs(scenarios: Sequence[str], methods: Sequence[str], seeds: int) -> list[_Job]:
    chosen = {check_choice("table", name, PAPER): None for name in scenarios} or PAPER
    known = {method: None for scenario in chosen for method in PAPER[scenario]}
    wanted = {check_choice("method of these tables", name, known) for name in methods} or known
    rows = [(scenario, method) for scenario in chosen for method in PAPER[scenario] if method in wanted]
    return [_Job(scenario, method, seed) for seed in range(seeds) for scenario, method in rows]


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise AmcError(f"{path} is damaged. Move it away to make it again.") from None


def _claim(folder: Path, protocol: Protocol) -> None:
    """Results of different protocols must not meet in one table."""
    path = folder / "protocol.json"
    if not path.exists():
        if any(not entry.name.startswith(".") for entry in folder.iterdir()):
            raise AmcError(f"{folder} holds other files. Choose another folder.")
        with replacing(path) as file:
            file.write(json.dumps(protocol._asdict()).encode())
    saved = _read(path)
    for name, value in protocol._asdict().items():
        if saved.get(name) != value:
            raise AmcError(f"{folder} holds a run with {name} {saved.get(name)}, not {value}. Choose another folder.")


@contextmanager
def _workers(processes: int, threads: int) -> Iterator[Executor]:
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _start_worker, (threads,)) as pool:
        try:
            yield pool
        except BaseException as error:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            if isinstance(error, BrokenExecutor):
                raise AmcError("a worker was killed, perhaps for memory. Resume with fewer --processes.") from None
            raise


def _start_worker(threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends its workers.
    use_threads(threads)


def _run(folder: Path, protocol: Protocol, job: _Job) -> dict[str, Any]:
    model, checkpoint, start = job.file(folder, "onnx"), job.file(folder, "checkpoint"), time.process_time()
    if not model.exists():
        settings: dict[str, Any] = {"preset": protocol.preset, "epochs": protocol.epochs, "seed": job.seed}
        train(folder / job.scenario, protocol.network, job.method, checkpoint=checkpoint, **settings).export(model)
    checkpoint.unlink(missing_ok=True)
    clean = evaluate(model, job.scenario, protocol.test_frames)
    attacked = evaluate(model, job.scenario, protocol.attacked_frames, attack="pgd")
    run = job._asdict() | {key: clean[key] for key in ("accuracy", "ceiling", "calibration_error")}
    run |= {"robust_accuracy": attacked["robust_accuracy"], "cpu_seconds": round(time.process_time() - start)}
    with replacing(job.file(folder, "json")) as file:
        file.write(json.dumps(run).encode())
    return run
