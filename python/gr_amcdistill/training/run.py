"""The one training loop, for every network, loss and attack."""

import copy
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from gr_amcdistill.datasets.reader import Dataset
from gr_amcdistill.datasets.split import in_batches, shuffled, split_rows
from gr_amcdistill.errors import AmcError, check_whole
from gr_amcdistill.progress import Progress
from gr_amcdistill.signals.draws import generator
from gr_amcdistill.training.checkpoint import load_checkpoint, save_checkpoint
from gr_amcdistill.training.device import accelerated, precision
from gr_amcdistill.training.distributed import Team, is_leader
from gr_amcdistill.training.examples import Attack, Examples
from gr_amcdistill.training.losses import Loss
from gr_amcdistill.training.presets import PRESETS

_SECONDS_BETWEEN_CHECKPOINTS = 60
_GRADIENT_LIMIT = 5  # on each element, as in the paper


class Epoch(NamedTuple):
    number: int
    validation_loss: float
    validation_accuracy: float  # under the run's attack, if it has one
    learner: str = ""  # where it is not the model that was asked for

    def __str__(self) -> str:
        figures = f"validation accuracy {self.validation_accuracy:.2%}, loss {self.validation_loss:.4f}"
        return f"{self.learner} epoch {self.number}: {figures}".strip()


class Run:
    """A run's position is its step alone: the order of frames, the randomness and the learning rate follow from it."""

    def __init__(
        self, network: nn.Module, dataset: Dataset, loss: Loss, attack: Attack | None, settings: dict[str, Any]
    ) -> None:
        self._training_rows, self.validation_rows = split_rows(dataset.true_labels, settings["validation"])
        self._team = Team()
        fewest = min(settings["batch_size"], len(self._training_rows), len(self.validation_rows))
        check_whole("the number of processes, for batches so small,", self._team.size, 1, max(1, fewest))
        if self._team.leaders(settings) != settings:
            raise AmcError("the processes of this run differ in their datasets or settings.")
        self._network, self._dataset = network.to(self._team.device), dataset
        self._loss, self._attack, self._settings = loss, attack, settings
        self._preset = PRESETS[settings["preset"]]
        self._optimiser = self._preset.optimiser(network)
        self._epoch_steps = max(1, len(self._training_rows) // settings["batch_size"])
        self._steps = self._epoch_steps * settings["epochs"]
        passes = self._steps * (1 + getattr(attack, "steps", 0))
        # A team swaps the batch normalisation at each step, which a compiled network would not follow.
        self._fast = accelerated(network, self._team.device, passes) if self._team.size == 1 else network
        self._step = 0
        self._best = Epoch(0, math.inf, 0.0)
        self._best_weights: dict[str, Tensor] = {}

    def finish(self, checkpoint: Path | None, progress: Progress, report: Callable[[Epoch], Any]) -> Epoch:
        """Trains to the end, and leaves the best epoch's weights in the network."""
        checkpoint = checkpoint if is_leader() else None
        saved = load_checkpoint(checkpoint, self._settings) if checkpoint and checkpoint.exists() else None
        if saved := self._team.leaders(saved):
            self._restore(saved)
        saved_at = time.monotonic()
        while self._step < self._steps:
            number, done = divmod(self._step, self._epoch_steps)
            rng = generator(self._settings["seed"], "order", number)
            order = shuffled(self._training_rows, self._dataset.shard_edges, rng)
            for rows in in_batches(order, self._settings["batch_size"])[done:]:
                self.learn(np.sort(rows))
                epoch = self._validate(number + 1) if self._step % self._epoch_steps == 0 else None
                if checkpoint and (epoch or time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS):
                    save_checkpoint(checkpoint, self._settings, self._state())
                    saved_at = time.monotonic()
                if is_leader():
                    if epoch:
                        report(epoch)
                    progress(self._step, self._steps)
        self._network.load_state_dict(self._best_weights)
        return self._best

    def learn(self, rows: np.ndarray) -> None:
        """One step."""
        examples = self._examples(rows, self._step + 1)
        rate = self._preset.schedule((self._step + 1) / (self._steps + 1), self._step // self._epoch_steps)
        self._step += 1
        for group in self._optimiser.param_groups:
            group["lr"] = self._settings["learning_rate"] * rate
        self._optimiser.zero_grad()
        with self._team.normalising_together(self._network), precision(self._network, self._team.device):
            logits = self._fast.train()(examples.frames).float()
        loss = self._loss(logits, examples) * (len(logits) / len(rows))
        if not loss.isfinite():
            raise AmcError(f"the loss became {loss.item()} at step {self._step}. Try a lower learning rate.")
        loss.backward()
        self._team.add_gradients(self._network)
        nn.utils.clip_grad_value_(self._network.parameters(), _GRADIENT_LIMIT, foreach=True)
        self._optimiser.step()

    def _examples(self, rows: np.ndarray, step: int) -> Examples:
        """This process's share of a batch, attacked."""
        rows = self._team.share(rows)
        seed = int(generator(self._settings["seed"], "step", step, int(rows[0])).integers(2**63))
        torch.default_generator.manual_seed(seed)
        if self._team.device.type == "cuda":
            torch.cuda.manual_seed(seed)
        with precision(self._network, self._team.device):
            return Examples.read(self._dataset, rows, self._team.device).attacked(self._attack, self._fast)

    def _validate(self, number: int) -> Epoch:
        self._network.eval()
        sums, count = torch.zeros(2, dtype=torch.float64), len(self.validation_rows)
        for rows in in_batches(self.validation_rows, self._settings["batch_size"]):
            examples = self._examples(rows, 0)  # Every epoch meets the same random starts.
            with torch.no_grad():
                logits = self._network(examples.frames)
                sums[0] += self._loss(logits, examples).item() * len(logits)
            sums[1] += (logits.argmax(1) == examples.labels).sum().item()
        epoch = Epoch(number, *(self._team.total(sums) / count).tolist())
        if not math.isfinite(epoch.validation_loss):
            raise AmcError(f"the validation loss became {epoch.validation_loss} in epoch {number}.")
        if epoch.validation_loss < self._best.validation_loss:
            self._best, self._best_weights = epoch, copy.deepcopy(self._network.state_dict())
        return epoch

    def _state(self) -> dict[str, Any]:
        return {
            "step": self._step,
            "weights": self._network.state_dict(),
            "optimiser": self._optimiser.state_dict(),
            "best": list(self._best[:3]),
            "best_weights": self._best_weights,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        try:
            self._network.load_state_dict(state["weights"])
            self._optimiser.load_state_dict(state["optimiser"])
            self._step, self._best, self._best_weights = state["step"], Epoch(*state["best"]), state["best_weights"]
        except (KeyError, TypeError, ValueError, RuntimeError):
            raise AmcError("the checkpoint does not fit this network. Move it away to start afresh.") from None
