"""Turns a user's choices into a run, and the run into a model."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import nn

from gr_amcdistill import __version__
from gr_amcdistill.datasets.reader import Dataset, load_dataset
from gr_amcdistill.datasets.split import split_rows
from gr_amcdistill.errors import AmcError, check_choice, check_number, check_whole
from gr_amcdistill.files import check_writable
from gr_amcdistill.inference.model_file import ModelInfo
from gr_amcdistill.progress import Progress, silent
from gr_amcdistill.training import choices
from gr_amcdistill.training.attacks import Pgd
from gr_amcdistill.training.densities import start_from_likelihood
from gr_amcdistill.training.distillation import Distillation, DistillationLoss, Lessons
from gr_amcdistill.training.examples import Attack, as_pairs
from gr_amcdistill.training.losses import Loss, Method
from gr_amcdistill.training.model import Model
from gr_amcdistill.training.networks import NETWORKS, default_network
from gr_amcdistill.training.networks.histogram import PolarHistogram
from gr_amcdistill.training.networks.student import Student
from gr_amcdistill.training.presets import PRESETS
from gr_amcdistill.training.run import Epoch, Run

_TEACHER_EPOCHS = 4


def train(
    dataset: Dataset | str | os.PathLike[str],
    network: choices.Network | None = None,
    loss: str | Loss = "ST_ML",
    attack: str | Attack | None = None,
    *,
    teacher: nn.Module | Lessons | None = None,
    options: Mapping[str, Any] | None = None,
    preset: str = "default",
    spr_db: float | None = None,
    seed: int = 0,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    validation: float = 0.1,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
    report: Callable[[Epoch], Any] = lambda epoch: None,
) -> Model:
    """Trains, on a GPU if there is one, and returns the epoch with the lowest validation loss.

    `network` is a name, a callable of (labels, frame_length), or a module to go on from, which is copied.
    `options` are those of a named network and loss. A loss that needs a `teacher` and has none trains the CIKD
    paper's first, and leaves it in the result's `teacher`.
    What is None comes from the preset. A run with a `checkpoint` file saves itself there, and the same call
    resumes it to the same result.
    """
    if not isinstance(dataset, Dataset):
        dataset = load_dataset(dataset)
    defaults = PRESETS[preset := check_choice("preset", preset, PRESETS)]
    loss_name, method = choices.chosen_method(loss)
    if network is None:
        network = "student" if isinstance(method, Distillation) else defaults.network or default_network(dataset)
    network = check_choice("network", network, NETWORKS) if isinstance(network, str) else network
    own, of_method, from_likelihood = choices.chosen_options(options or {}, network, method, dataset)
    share = method.attacked_share if isinstance(method, Method) else 0
    attack = choices.chosen_attack(defaults.attack if attack is None and share else attack, share, spr_db, dataset)
    path = None if checkpoint is None else check_writable(Path(checkpoint), overwrite=True)

    rows = split_rows(dataset.true_labels, validation := check_number("validation", validation, 0.001, 0.5))[0]

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(check_whole("seed", seed))
        description, module = choices.built(network, own, dataset, rows)
        if learning_rate is None:
            learning_rate = defaults.learning_rate or getattr(module, "learning_rate", 1e-3)
        if batch_size is None:
            batch_size = defaults.batch_size or getattr(module, "batch_size", 128)
        settings: dict[str, Any] = {
            "dataset": dataset.fingerprint,
            "network": description,
            "loss": loss_name,
            "attack": vars(attack) if isinstance(attack, Pgd) else attack and choices.name_of(attack),
            "preset": preset,
            "seed": int(seed),
            "epochs": check_whole("epochs", defaults.epochs if epochs is None else epochs, 1, 100_000),
            "batch_size": check_whole("batch_size", batch_size, 2),
            "learning_rate": check_number("learning_rate", learning_rate, 1e-9, 10),
            "validation": validation,
        }
        if isinstance(network, Model):
            settings["started_from"] = network.info.recipe
        if from_likelihood and isinstance(module, Student):
            settings["started_from"] = "likelihood"
            start_from_likelihood(module, dataset, rows)

        if isinstance(method, Distillation):
            method = replace(method, **of_method)
            given = teacher.teacher if isinstance(teacher, Lessons) else teacher
            DistillationLoss.check(method, module, given.network if isinstance(given, Model) else given)
            if given is None:
                given = _new_teacher(dataset, module, settings, path, progress, report)
            choices.check_fit(given, dataset)
            settings["distillation"] = vars(method)
            settings["teacher"] = given.info.recipe if isinstance(given, Model) else choices.name_of(given)
            learn: Loss = DistillationLoss(method, module, teacher if isinstance(teacher, Lessons) else Lessons(given))
        elif teacher is None:
            given, learn = None, method.loss
        else:
            raise AmcError(f"loss {loss_name} uses no teacher. KD and CIKD do.")
        run = Run(module, dataset, learn, attack, settings)
        best = run.finish(path, progress, report)

    source = dataset.header.source
    of_one_link = dataset.conditions is not None and not isinstance(module, PolarHistogram)
    recipe = {"version": __version__, "data": {**source, "frames": len(dataset)}, **settings}
    info = ModelInfo(
        dataset.labels,
        dataset.frame_length,
        dataset.header.input_kind,
        synchronised=(dataset.header.input_kind == "samples" and not dataset.header.extracted) or of_one_link,
        preprocessing=getattr(module, "preprocessing", "none"),
        network=recipe.pop("network"),
        recipe=recipe | {"best_epoch": best.number, "validation_accuracy": best.validation_accuracy},
        description=f"It learned {source.get('about', 'simulated signals')}." if "scenario" in source else "",
    )
    return Model(module.cpu(), info, as_pairs(dataset.frames(run.validation_rows[:128])), given).eval()


def teachers_checkpoint(checkpoint: Path) -> Path:
    return checkpoint.with_name(f"{checkpoint.name}.teacher")


def _new_teacher(
    dataset: Dataset,
    student: nn.Module,
    settings: dict[str, Any],
    checkpoint: Path | None,
    progress: Progress,
    report: Callable[[Epoch], Any],
) -> Model:
    return train(
        dataset,
        "teacher",
        "ST",
        options=vars(student.image) if isinstance(student, Student) else None,
        seed=settings["seed"],
        epochs=min(settings["epochs"], _TEACHER_EPOCHS),
        validation=settings["validation"],
        checkpoint=checkpoint and teachers_checkpoint(checkpoint),
        progress=progress,
        report=lambda epoch: report(epoch._replace(learner="teacher")),
    )
