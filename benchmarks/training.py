"""Training: a step of each adversarial method against one of AT, and the time from nothing to a good model."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from timing import best_seconds, report, run_process

import gr_amcdistill as amc
from gr_amcdistill.training.attacks import GRADIENT_ATTACKS
from gr_amcdistill.training.losses import METHODS
from gr_amcdistill.training.networks import NETWORKS, options_for
from gr_amcdistill.training.run import Run

_SETTINGS = {
    "preset": "default",
    "validation": 0.1,
    "batch_size": 128,
    "epochs": 1000,
    "learning_rate": 1e-3,
    "seed": 0,
}


def steps(folder: Path, scenario: str, network: str, attack: str, methods: list[str]) -> None:
    dataset = amc.capture(folder, scenario, 2048, if_exists="overwrite")
    build = partial(NETWORKS[network], dataset.labels, 1024, **options_for(network, dataset))
    runs = {name: Run(build(), dataset, METHODS[name].loss, GRADIENT_ATTACKS[attack], _SETTINGS) for name in methods}
    # In turn, so that a busy moment cannot favour one method.
    seconds = np.median(
        [
            [best_seconds(partial(run.learn, rows), time.perf_counter, runs=1) for run in runs.values()]
            for rows in np.arange(2048).reshape(-1, 128)[: 5 if network == "resnet" else None]
        ],
        axis=0,
    )
    for name, own in zip(methods[1:], seconds[1:], strict=True):
        figure = f"{1e3 * own:.0f} ms, {own / seconds[0]:.2f} of AT"
        report(f"{name}, {network}, {scenario}, {attack}", figure, target="target 1.25")


def main() -> None:
    Path("runs").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir="runs") as scratch:
        data, model = Path(scratch, "data"), Path(scratch, "model.onnx")
        for attack in ("pgd", "pgd-3"):
            steps(data, "awgn", "compact", attack, ["AT", "AT_ML", "AT_AML"])
            steps(data, "fading", "compact", attack, ["AT", "AT_ML", "AT_AML"])
        steps(data, "awgn", "resnet", "pgd", ["AT", "AT_ML", "AT_AML"])
        seconds = run_process("-m", "gr_amcdistill", "capture", data, "--overwrite")[0]
        seconds += run_process("-m", "gr_amcdistill", "train", data, "--output", model)[0]
        figure = f"{seconds:.0f} s, {amc.evaluate(model)['accuracy']:.1%}"
        report("capture, then train, with their defaults", figure, target="target 120 s, 86.6%")


if __name__ == "__main__":
    main()
