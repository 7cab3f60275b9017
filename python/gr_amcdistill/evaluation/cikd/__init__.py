"""Makes the CIKD paper's results again, on the simulated link."""

import os
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gr_amcdistill.errors import AmcError, check_whole
from gr_amcdistill.evaluation.cikd import charts, runs
from gr_amcdistill.evaluation.cikd import protocol as plan
from gr_amcdistill.evaluation.cikd.protocol import Protocol
from gr_amcdistill.evaluation.jobs import Figures, check_processes, claimed, read_figures, run_jobs
from gr_amcdistill.evaluation.report import Report
from gr_amcdistill.inference.classifier import Classifier
from gr_amcdistill.progress import Progress, silent
from gr_amcdistill.training.dense_student import DenseStudent
from gr_amcdistill.training.model import load_model


def reproduce(
    folder: str | os.PathLike[str],
    protocol: Protocol,
    processes: int | None = None,
    progress: Progress = silent,
    report: Callable[[Figures], Any] = lambda run: None,
) -> Figures:
    """The figures of `report.html`, which it writes into `folder`."""
    voltages = sorted({check_whole("a voltage", voltage, 100, 1200) for voltage in protocol.voltages})
    if not 1 <= len(voltages) <= 64:
        raise AmcError("name from 1 to 64 voltages.")
    protocol = Protocol(
        voltages, check_whole("images", protocol.images, 20, 100_000), check_whole("epochs", protocol.epochs, 1, 1000)
    )
    processes = check_processes(processes)
    with claimed(folder, protocol._asdict()) as path:
        jobs: dict[Path, Callable[[], Figures]] = {path / "all.json": partial(runs.at_all_voltages, path, protocol)}
        jobs |= {path / f"{voltage}mV.json": partial(runs.at_voltage, path, protocol, voltage) for voltage in voltages}
        run_jobs(jobs, processes, progress, report)
        pooled, *by_voltage = map(read_figures, jobs)
        figures = {
            "protocol": protocol._asdict(),
            "by_voltage": by_voltage,
            "pooled": pooled["models"] | {"The shipped uvlc": _shipped(protocol)},
            "timed": _timed(path, protocol),
        }
        Report(path / "report.html", overwrite=True).write(figures, "cikd/report.html", charts=charts, plan=plan)
    return figures


def _shipped(protocol: Protocol) -> Figures:
    classifier = Classifier("uvlc")
    tests = (runs.frames_to_test(protocol, voltage) for voltage in protocol.voltages)
    return {
        "parameters": sum(weights.numel() for weights in load_model("uvlc").parameters()),
        "accuracies": [float((classifier.predict(test.frames).argmax(1) == test.labels).mean()) for test in tests],
    }


def _timed(folder: Path, protocol: Protocol) -> Figures:
    """On one core, once the jobs have left it alone."""
    (voltage,) = protocol.nearest(plan.TIMED_MV)
    test, models = runs.frames_to_test(protocol, voltage), {}
    ways: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        name: Classifier(runs.timed_file(folder, name)).logits for name in ("Teacher", *plan.STUDENTS)
    }
    dense = DenseStudent(load_model(runs.timed_file(folder, "CIKD")).network)
    ways["CIKD, drawing its image"], ways["uvlc"] = dense.logits, Classifier("uvlc").logits
    for name, logits in ways.items():
        seconds = min(timeit.repeat(partial(logits, test.frames), timer=time.process_time, number=1, repeat=3))
        accuracy = float(np.mean(logits(test.frames).argmax(1) == test.labels))
        models[name] = {"accuracy": accuracy, "microseconds": 1e6 * seconds / len(test)}
    return {"voltage": voltage, "models": models}
