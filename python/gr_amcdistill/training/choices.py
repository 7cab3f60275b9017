"""Checks a user's choice of network, loss and attack, and builds each."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn

from gr_amcdistill.datasets.reader import Dataset
from gr_amcdistill.errors import AmcError, check_choice
from gr_amcdistill.training.attacks import GRADIENT_ATTACKS, Pgd
from gr_amcdistill.training.distillation import DISTILLATIONS, Distillation
from gr_amcdistill.training.examples import Attack
from gr_amcdistill.training.losses import METHODS, Loss, Method
from gr_amcdistill.training.model import Model
from gr_amcdistill.training.networks import IMAGE_NETWORKS, NETWORKS, NetworkBuilder, options_for
from gr_amcdistill.training.networks.waveform import Waveform
from gr_amcdistill.training.new_classes import add_classes

Network = str | NetworkBuilder | nn.Module


def name_of(thing: Any) -> str:
    return getattr(thing, "__name__", type(thing).__name__)


def chosen_method(loss: str | Loss) -> tuple[str, Method | Distillation]:
    if callable(loss):
        return f"custom {name_of(loss)}", Method(loss)
    name = check_choice("loss", loss, [*METHODS, *DISTILLATIONS])
    return name, METHODS.get(name) or Distillation(name)


def chosen_options(
    options: Mapping[str, Any], network: Network, method: Method | Distillation, dataset: Dataset
) -> tuple[dict[str, Any], dict[str, Any], bool]:
    """Every option of the network, those given for the method, and whether to start from the likelihood."""
    own = options_for(network, dataset) if isinstance(network, str) else {}
    of_method = list(vars(method))[1:] if isinstance(method, Distillation) else []
    known = [*own, *of_method, *(["start"] if "experts" in own else [])]
    if options and not known:
        raise AmcError(f"this network and loss take no options, such as {next(iter(options))}.")
    given = {check_choice("option", key, known): value for key, value in options.items()}
    start = check_choice(
        "start", given.get("start", "likelihood" if network == "lookup" else "zero"), ("zero", "likelihood")
    )
    return (
        {key: given.get(key, value) for key, value in own.items()},
        {key: given[key] for key in of_method if key in given},
        start == "likelihood",
    )


def chosen_attack(choice: str | Attack | None, share: float, spr_db: float | None, dataset: Dataset) -> Attack | None:
    if choice is None or callable(choice):
        attack = choice
    else:
        attack = replace(GRADIENT_ATTACKS[check_choice("training attack", choice, GRADIENT_ATTACKS)], share=share or 1)
    if not isinstance(attack, Pgd) and spr_db is not None:
        raise AmcError("a signal-to-perturbation ratio needs a built-in attack, or a loss that has one, such as AT_ML.")
    if isinstance(attack, Pgd) and dataset.header.input_kind != "samples":
        raise AmcError("attacks perturb samples, and this dataset holds symbols.")
    return replace(attack, spr_db=spr_db) if isinstance(attack, Pgd) and spr_db is not None else attack


def built(
    network: Network, options: dict[str, Any], dataset: Dataset, rows: np.ndarray
) -> tuple[dict[str, Any], nn.Module]:
    """What rebuilds the module, and the module. `rows` are those that it may learn."""
    description = {"name": f"custom {name_of(network)}"}
    if isinstance(network, Model):
        description, module = network.info.network, copy.deepcopy(network.network)
        known = network.info.labels
        if isinstance(module, Waveform) and len(dataset.labels) > len(known) and dataset.labels[: len(known)] == known:
            add_classes(module, dataset, rows)
            network = module
    elif isinstance(network, nn.Module):
        module = copy.deepcopy(network)
    elif callable(network):
        module = network(dataset.labels, dataset.frame_length)
    else:
        if network in IMAGE_NETWORKS and dataset.header.input_kind != "symbols":
            raise AmcError(f"network {network} reads symbols, and this dataset holds samples. Try scenario uvlc.")
        description = {"name": network, **options}
        module = NETWORKS[network](dataset.labels, dataset.frame_length, **options)
    check_fit(network if isinstance(network, Model) else module, dataset)
    return description, module.cpu()


def check_fit(module: nn.Module, dataset: Dataset) -> None:
    if isinstance(module, Model) and module.info.labels != dataset.labels:
        raise AmcError(
            f"the model's labels are {', '.join(module.info.labels)}, and the dataset's {', '.join(dataset.labels)}."
        )
    need = f"the network must turn frames [N, {dataset.frame_length}, 2] into logits [N, {len(dataset.labels)}]"
    try:
        shape = copy.deepcopy(module).cpu().eval()(torch.ones(2, dataset.frame_length, 2)).shape
    except RuntimeError as error:
        raise AmcError(f"{need}: {str(error).splitlines()[0]}") from error
    if shape != (2, len(dataset.labels)):
        raise AmcError(f"{need}, and for N = 2 it gave {list(shape)}.")
