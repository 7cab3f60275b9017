"""Turns a user's choices into a run, and the run into a model."""

import copy
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import nn

from gr_amcdistill import __version__
from gr_amcdistill.datasets.reader import Dataset, load_dataset
from gr_amcdistill.errors import AmcError, check_choice, check_number, check_whole
from gr_amcdistill.files import check_writable
from gr_amcdistill.inference.model_file import ModelInfo
from gr_amcdistill.progress import Progress, silent
from gr_amcdistill.training.attacks import GRADIENT_ATTACKS, Pgd
from gr_amcdistill.training.examples import Attack, as_pairs
from gr_amcdistill.training.losses import METHODS, Loss, Method
from gr_amcdistill.training.model import Model
from gr_amcdistill.training.networks import DEFAULT_NETWORKS, NETWORKS, NetworkBuilder, options_for
from gr_amcdistill.training.presets import PRESETS
from gr_amcdistill.training.run import Epoch, Run


def train(
    dataset: Dataset | str | os.PathLike[str],
    network: str | NetworkBuilder | nn.Module | None = None,
    loss: str | Loss = "ST_ML",
    attack: str | Attack | None = None,
    *,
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
    What is None comes from the preset. A run with a `checkpoint` file saves itself there, and the same call
    resumes it to the same result.
    """
    if not isinstance(dataset, Dataset):
        dataset = load_dataset(dataset)
    defaults = PRESETS[preset := check_choice("preset", preset, PRESETS)]
    loss_name = f"custom {_name_of(loss)}" if callable(loss) else check_choice("loss", loss, METHODS)
    method = Method(loss) if callable(loss) else METHODS[loss_name]
    attack = _attack(defaults.attack if attack is None and method.attacked_share else attack, method, spr_db, dataset)
    path = None if checkpoint is None else check_writable(Path(checkpoint), overwrite=True)

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(check_whole("seed", seed))
        description, module = _built(defaults.network if network is None else network, dataset)
        if learning_rate is None:
            learning_rate = defaults.learning_rate or getattr(module, "learning_rate", 1e-3)
        settings = {
            "dataset": dataset.fingerprint,
            "network": description["name"],
            "loss": loss_name,
            "attack": vars(attack) if isinstance(attack, Pgd) else attack and _name_of(attack),
            "preset": preset,
            "seed": int(seed),
            "epochs": check_whole("epochs", defaults.epochs if epochs is None else epochs, 1, 100_000),
            "batch_size": check_whole("batch_size", defaults.batch_size if batch_size is None else batch_size, 2),
            "learning_rate": check_number("learning_rate", learning_rate, 1e-9, 10),
            "validation": check_number("validation", validation, 0.001, 0.5),
        }
        if isinstance(network, Model):
            settings["started_from"] = network.info.recipe
        run = Run(module, dataset, method.loss, attack, settings)
        best = run.finish(path, progress, report)

    recipe = {"version": __version__, "data": {**dataset.header.source, "frames": len(dataset)}, **settings}
    info = ModelInfo(
        dataset.labels,
        dataset.frame_length,
        dataset.header.input_kind,
        synchronised=dataset.header.input_kind == "samples",
        preprocessing=getattr(module, "preprocessing", "none"),
        network=description,
        recipe=recipe | {"best_epoch": best.number, "validation_accuracy": best.validation_accuracy},
    )
    return Model(module.cpu(), info, as_pairs(dataset.frames(run.validation_rows[:128]))).eval()


def _name_of(thing: Any) -> str:
    return getattr(thing, "__name__", type(thing).__name__)


def _attack(choice: str | Attack | None, method: Method, spr_db: float | None, dataset: Dataset) -> Attack | None:
    if choice is None or callable(choice):
        attack = choice
    else:
        named = GRADIENT_ATTACKS[check_choice("training attack", choice, GRADIENT_ATTACKS)]
        attack = replace(named, share=method.attacked_share or 1)
    if not isinstance(attack, Pgd) and spr_db is not None:
        raise AmcError("a signal-to-perturbation ratio needs a built-in attack, or a loss that has one, such as AT_ML.")
    if isinstance(attack, Pgd) and dataset.header.input_kind != "samples":
        raise AmcError("attacks perturb samples, and this dataset holds symbols.")
    return replace(attack, spr_db=spr_db) if isinstance(attack, Pgd) and spr_db is not None else attack


def _built(network: str | NetworkBuilder | nn.Module | None, dataset: Dataset) -> tuple[dict[str, Any], nn.Module]:
    """What rebuilds the module, and the module."""
    description = {"name": f"custom {_name_of(network)}"}
    if isinstance(network, Model):
        if network.info.labels != dataset.labels:
            raise AmcError("the model's labels are not those of the dataset.")
        description, module = network.info.network, copy.deepcopy(network.network)
    elif isinstance(network, nn.Module):
        module = copy.deepcopy(network)
    elif callable(network):
        module = network(dataset.labels, dataset.frame_length)
    else:
        name = check_choice("network", network or DEFAULT_NETWORKS[dataset.header.input_kind], NETWORKS)
        options = options_for(name, dataset)
        description, module = {"name": name, **options}, NETWORKS[name](dataset.labels, dataset.frame_length, **options)
    need = f"the network must turn frames [N, {dataset.frame_length}, 2] into logits [N, {len(dataset.labels)}]"
    try:
        shape = module.cpu().eval()(torch.ones(2, dataset.frame_length, 2)).shape
    except RuntimeError as error:
        raise AmcError(f"{need}: {str(error).splitlines()[0]}") from error
    if shape != (2, len(dataset.labels)):
        raise AmcError(f"{need}, and for N = 2 it gave {list(shape)}.")
    return description, module
