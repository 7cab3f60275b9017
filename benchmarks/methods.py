"""Each scenario's labelled frames, each model, each training method and each attack, on one core."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from timing import best_seconds, report, run_process

import gr_amcdistill as amc
from gr_amcdistill.attacks.attacker import GRADIENTS, Attacker
from gr_amcdistill.datasets.scenarios import SCENARIOS
from gr_amcdistill.models import shipped_models
from gr_amcdistill.training.distillation import DISTILLATIONS
from gr_amcdistill.training.losses import METHODS


def main() -> None:
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        datasets = {}
        for name in SCENARIOS:
            frames, began = 512 if name in ("live", "symbols") else 4096, time.process_time()
            datasets[name] = amc.capture(Path(scratch, name), name, frames)
            report(f"Scenario {name}, labelled and stored", f"{frames / (time.process_time() - began):,.0f} frames/s")

        for name in shipped_models():
            model = amc.Classifier(name)
            frames = datasets[model.info.recipe["data"]["scenario"]].frames(np.arange(512))
            one, many = (best_seconds(partial(model.predict, part), time.perf_counter) for part in (frames[:1], frames))
            opening = best_seconds(partial(amc.Classifier, name), time.perf_counter)
            whole = run_process("-m", "gr_amcdistill", "evaluate", "--model", name, "--frames", 32)[0]
            notes = f"one alone {1e6 * one:.0f} µs; opens in {1e3 * opening:.0f} ms; evaluate on 32, {whole:.2f} s"
            report(f"Model {name}", f"{1e6 * many / len(frames):.1f} µs a frame", target=notes)

        plain, teacher = {}, amc.train(datasets["uvlc"], "teacher", "ST", epochs=1)
        for loss, name in (
            *((loss, "fading") for loss in METHODS),
            *((loss, "uvlc") for loss in ("ST", *DISTILLATIONS)),
        ):
            dataset, options = datasets[name], {"epochs": 1}
            if name == "uvlc":
                options |= {"network": "student"} | ({} if loss == "ST" else {"teacher": teacher})
            seconds = best_seconds(partial(amc.train, dataset, loss=loss, **options), runs=1 + (loss == "ST"))
            figure = f"{len(dataset) / seconds:,.0f} frames/s"
            report(
                f"An epoch of {loss} on {name}", figure, target=f"{seconds / plain.setdefault(name, seconds):.1f} of ST"
            )

        attacker, batch = Attacker(amc.Classifier("paper-awgn")), datasets["awgn"].shard(0)[:256]
        for attack in GRADIENTS:
            attacker.prepare(attack)
            work = partial(
                attacker.perturbations, attack, 20, batch.frames, batch.labels, batch.parameters["signal_power"]
            )
            report(f"Attack {attack} on paper-awgn", f"{len(batch) / best_seconds(work, runs=2):,.0f} frames/s")


if __name__ == "__main__":
    main()
