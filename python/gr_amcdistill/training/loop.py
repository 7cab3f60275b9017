"""The one training loop, for every network and every loss."""

import copy
import math
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from gr_amcdistill import __version__
from gr_amcdistill.datasets.reader import Dataset, load_dataset
from gr_amcdistill.datasets.split import split_rows
from gr_amcdistill.errors import AmcError, check_choice, check_number, check_whole
from gr_amcdistill.files import check_writable
from gr_amcdistill.inference.model_file import ModelInfo
from gr_amcdistill.progress import Progress, silent
from gr_amcdistill.signals.draws import generator
from gr_amcdistill.training.checkpoint import load_checkpoint, save_checkpoint
from gr_amcdistill.training.losses import LOSSES, Examples, Loss
from gr_amcdistill.training.model import Model
from gr_amcdistill.training.networks import DEFAULT_NETWORKS, NETWORKS, NetworkBuilder

Attack = Callable[[nn.Module, Examples], Tensor]  # (network, examples) -> the frames to train on

_SECONDS_BETWEEN_CHECKPOINTS = 60
_GRADIENT_LIMIT = 5  # on each element, as in the paper


class Epoch(NamedTuple):
    number: int
    validation_loss: float
    validation_accuracy: float

    def __str__(self) -> str:
        return (
            f"epoch {self.number}: validation accuracy {self.validation_accuracy:.2%}, loss {self.validation_loss:.4f}"
        )


def train(
    dataset: Dataset | str | os.PathLike[str],
    network: str | NetworkBuilder | nn.Module | None = None,
    loss: str | Loss = "ST_ML",
    attack: Attack | None = None,
    *,
    seed: int = 0,
    epochs: int = 10,
    batch_size: int = 256,
    learning_rate: float | None = None,
    validation: float = 0.1,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
    report: Callable[[Epoch], Any] = lambda epoch: None,
) -> Model:
    """Trains with AdamW, on a GPU if there is one, and returns the epoch with the lowest validation loss.

    `network` is a name, a callable of (labels, frame_length), or a module to go on from, which is copied.
    A run with a `checkpoint` file saves itself there, and the same call resumes it to the same result.
    """
    if not isinstance(dataset, Dataset):
        dataset = load_dataset(dataset)
    if attack is not None and not callable(attack):
        raise AmcError(f"attack must be a callable of (network, examples) that returns frames, not {attack!r}.")
    loss_name, loss_function = _named("loss", loss, LOSSES)
    training_rows, validation_rows = split_rows(dataset.true_labels, validation)
    path = None if checkpoint is None else check_writable(Path(checkpoint), overwrite=True)

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(check_whole("seed", seed))
        network_name, module = _built(network, dataset)
        rate = getattr(module, "learning_rate", 1e-3) if learning_rate is None else learning_rate
        settings = {
            "dataset": dataset.fingerprint,
            "network": network_name,
            "loss": loss_name,
            "attack": attack and _name_of(attack),
            "seed": int(seed),
            "epochs": check_whole("epochs", epochs, 1, 100_000),
            "batch_size": check_whole("batch_size", batch_size, 2),
            "learning_rate": check_number("learning_rate", rate, 1e-9, 10),
            "validation": float(validation),
        }
        run = _Run(module, dataset, training_rows, validation_rows, loss_function, attack, settings)
        best = run.finish(path, progress, report)

    recipe = {"version": __version__, "data": {**dataset.header.source, "frames": len(dataset)}, **settings}
    info = ModelInfo(
        dataset.labels,
        dataset.frame_length,
        dataset.header.input_kind,
        synchronised=dataset.header.input_kind == "samples",
        preprocessing=getattr(module, "preprocessing", "none"),
        network={"name": network_name},
        recipe=recipe | {"best_epoch": best.number, "validation_accuracy": best.validation_accuracy},
    )
    probe = Examples.read(dataset, validation_rows[:128], torch.device("cpu")).frames
    return Model(module.cpu(), info, probe).eval()


def _name_of(thing: Any) -> str:
    return getattr(thing, "__name__", type(thing).__name__)


def _named(kind: str, choice: Any, built_in: dict[str, Any]) -> tuple[str, Any]:
    if callable(choice):
        return f"custom {_name_of(choice)}", choice
    name = check_choice(kind, choice, built_in)
    return name, built_in[name]


def _built(network: str | NetworkBuilder | nn.Module | None, dataset: Dataset) -> tuple[str, nn.Module]:
    if isinstance(network, Model):
        if network.info.labels != dataset.labels:
            raise AmcError("the model's labels are not those of the dataset.")
        name, module = network.info.network["name"], copy.deepcopy(network.network)
    elif isinstance(network, nn.Module):
        name, module = f"custom {_name_of(network)}", copy.deepcopy(network)
    else:
        name, build = _named("network", network or DEFAULT_NETWORKS[dataset.header.input_kind], NETWORKS)
        module = build(dataset.labels, dataset.frame_length)
    need = f"the network must turn frames [N, {dataset.frame_length}, 2] into logits [N, {len(dataset.labels)}]"
    try:
        shape = module.cpu().eval()(torch.ones(2, dataset.frame_length, 2)).shape
    except RuntimeError as error:
        raise AmcError(f"{need}: {str(error).splitlines()[0]}") from error
    if shape != (2, len(dataset.labels)):
        raise AmcError(f"{need}, and for N = 2 it gave {list(shape)}.")
    return name, module


class _Run:
    """A run's position is its step alone: the order of frames and the learning rate follow from that."""

    def __init__(
        self,
        network: nn.Module,
        dataset: Dataset,
        training_rows: np.ndarray,
        validation_rows: np.ndarray,
        loss: Loss,
        attack: Attack | None,
        settings: dict[str, Any],
    ) -> None:
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._network, self._dataset = network.to(self._device), dataset
        self._training_rows, self._validation_rows = training_rows, validation_rows
        self._loss, self._attack, self._settings = loss, attack, settings
        # Decay would pull the filters and log-densities from where theory started them, so only dense layers have it.
        dense = {id(layer.weight) for layer in network.modules() if isinstance(layer, nn.Linear)}
        groups = [
            {"params": [p for p in network.parameters() if (id(p) in dense) == decays], "weight_decay": 0.05 * decays}
            for decays in (True, False)
        ]
        self._optimiser = torch.optim.AdamW(groups, fused=True)
        self._epoch_steps = max(1, len(training_rows) // settings["batch_size"])
        self._steps = self._epoch_steps * settings["epochs"]
        self._step = 0
        self._best = Epoch(0, math.inf, 0.0)
        self._best_weights: dict[str, Tensor] = {}

    def finish(self, checkpoint: Path | None, progress: Progress, report: Callable[[Epoch], Any]) -> Epoch:
        """Trains to the end, and leaves the best epoch's weights in the network."""
        if checkpoint and checkpoint.exists():
            self._restore(load_checkpoint(checkpoint, self._settings))
        saved_at = time.monotonic()
        while self._step < self._steps:
            number, done = divmod(self._step, self._epoch_steps)
            order = generator(self._settings["seed"], "order", number).permutation(self._training_rows)
            for rows in np.array_split(order, self._epoch_steps)[done:]:
                self._learn(np.sort(rows))
                epoch = self._validate(number + 1) if self._step % self._epoch_steps == 0 else None
                if checkpoint and (epoch or time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS):
                    save_checkpoint(checkpoint, self._settings, self._state())
                    saved_at = time.monotonic()
                if epoch:
                    report(epoch)
                progress(self._step, self._steps)
        self._network.load_state_dict(self._best_weights)
        return self._best

    def _learn(self, rows: np.ndarray) -> None:
        examples = Examples.read(self._dataset, rows, self._device)
        if self._attack:
            examples = examples._replace(frames=self._attack(self._network.eval(), examples).detach())
        self._step += 1
        share = self._step / (self._steps + 1)
        for group in self._optimiser.param_groups:
            group["lr"] = self._settings["learning_rate"] * min(share / 0.05, (1 + math.cos(math.pi * share)) / 2)
        self._optimiser.zero_grad()
        loss = self._loss(self._network.train()(examples.frames), examples)
        if not loss.isfinite():
            raise AmcError(f"the loss became {loss.item()} at step {self._step}. Try a lower learning rate.")
        loss.backward()
        nn.utils.clip_grad_value_(self._network.parameters(), _GRADIENT_LIMIT)
        self._optimiser.step()

    @torch.no_grad()
    def _validate(self, number: int) -> Epoch:
        self._network.eval()
        loss = right = 0.0
        count = len(self._validation_rows)
        for rows in np.array_split(self._validation_rows, math.ceil(count / self._settings["batch_size"])):
            examples = Examples.read(self._dataset, rows, self._device)
            logits = self._network(examples.frames)
            loss += self._loss(logits, examples).item() * len(rows)
            right += (logits.argmax(1) == examples.labels).sum().item()
        epoch = Epoch(number, loss / count, right / count)
        if not epoch.validation_loss >= self._best.validation_loss:
            self._best, self._best_weights = epoch, copy.deepcopy(self._network.state_dict())
        return epoch

    def _state(self) -> dict[str, Any]:
        return {
            "step": self._step,
            "weights": self._network.state_dict(),
            "optimiser": self._optimiser.state_dict(),
            "random": torch.get_rng_state(),
            "best": list(self._best),
            "best_weights": self._best_weights,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        try:
            self._network.load_state_dict(state["weights"])
            self._optimiser.load_state_dict(state["optimiser"])
            torch.set_rng_state(state["random"])
            self._step, self._best, self._best_weights = state["step"], Epoch(*state["best"]), state["best_weights"]
        except (KeyError, TypeError, ValueError, RuntimeError):
            raise AmcError("the checkpoint does not fit this network. Move it away to start afresh.") from None
