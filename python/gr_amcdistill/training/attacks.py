"""Attacks that follow a network's gradient, through its own preprocessing, at a signal-to-perturbation ratio."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from gr_amcdistill.errors import check_choice, check_number, check_whole
from gr_amcdistill.signals.power import DEFAULT_SPR_DB, check_spr, perturbation_bound
from gr_amcdistill.training.examples import Examples, as_complex, as_pairs


def against_truth(logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """How far each class leads the true one, with minus infinity for that one; and the most that any does."""
    leads = (logits - logits.gather(1, labels[:, None])).scatter(1, labels[:, None], -torch.inf)
    return leads, leads.amax(1)


def not_padding(frames: Tensor) -> Tensor:
    """[N, frame_length, 1]. Zeros that fill up a short frame were never on the air, so no attack reaches them."""
    return frames.any(2, keepdim=True)


def _size(change: Tensor) -> Tensor:
    """The root mean square of each frame's I and Q values."""
    return change.square().mean((1, 2), keepdim=True).sqrt().clamp(min=1e-30)


@dataclass(frozen=True)
class Pgd:
    """Projected gradient descent. The defaults are the paper's PGD-7.

    With `norm` "linf", no I or Q value changes by more than `perturbation_bound`. With "l2" their root mean square
    does not. `step` is a share of that bound. With several `restarts`, each frame gets the worst point of any step.
    """

    spr_db: float = DEFAULT_SPR_DB
    steps: int = 7
    step: float = 0.25
    norm: str = "linf"
    restarts: int = 1
    loss: str = "cross-entropy"  # or "margin"
    random_start: bool = True
    share: float = 1  # of a training batch that it perturbs; the rest keeps a model good on clean frames

    def __post_init__(self) -> None:
        checked = {
            "spr_db": check_spr(self.spr_db),
            "steps": check_whole("steps", self.steps, 1, 10_000),
            "step": check_number("step", self.step, 1e-4, 2),
            "share": check_number("the attacked share", self.share, 0.01, 1),
            "norm": check_choice("norm", self.norm, ("linf", "l2")),
            "restarts": check_whole("restarts", self.restarts, 1, 1000),
            "loss": check_choice("attack loss", self.loss, ("cross-entropy", "margin")),
        }
        vars(self).update(checked)

    def __call__(self, network: nn.Module, examples: Examples) -> Tensor:
        frames = examples.frames.clone()
        rows = torch.randperm(len(frames))[: math.ceil(self.share * len(frames))]
        power = torch.tensor(examples.parameters["signal_power"].copy(), dtype=torch.float32)
        frames[rows] += self.perturbation(network, frames[rows], examples.labels[rows], power[rows])
        return frames

    def on_arrays(
        self, network: nn.Module, frames: np.ndarray, labels: np.ndarray, power: np.ndarray, seed: int
    ) -> np.ndarray:
        """`perturbation` for complex frames, on the device that holds the network."""
        device = next(network.parameters()).device
        pairs, truth = as_pairs(np.array(frames)).to(device), torch.tensor(labels, device=device).long()
        rng = torch.Generator(device).manual_seed(seed)
        return as_complex(self.perturbation(network, pairs, truth, torch.tensor(np.array(power, np.float32)), rng))

    def perturbation(
        self, network: nn.Module, frames: Tensor, labels: Tensor, power: Tensor, rng: torch.Generator | None = None
    ) -> Tensor:
        """What to add to frames [N, frame_length, 2] whose signals have this `power` [N] without noise."""
        bound = perturbation_bound(power, self.spr_db).to(frames.device)[:, None, None]
        # Changes are counted in bounds, so that every frame has the same limits.
        worst, worst_lead = torch.zeros_like(frames), torch.full_like(bound, -torch.inf)
        bound = bound * not_padding(frames)
        for _ in range(self.restarts):
            change = torch.zeros_like(frames)
            if self.random_start:
                change.uniform_(-1, 1, generator=rng)
            for _ in range(self.steps + (self.restarts > 1)):
                gradient, lead = self._gradient(network, torch.addcmul(frames, change, bound), labels)
                if self.restarts > 1:
                    worst = torch.where(lead > worst_lead, change, worst)
                    worst_lead = torch.fmax(lead, worst_lead)
                change = self._stepped(change, gradient)
        return (worst if self.restarts > 1 else change) * bound

    @torch.enable_grad()
    def _gradient(self, network: nn.Module, frames: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        leads, lead = against_truth(network(frames.requires_grad_()).float(), labels)
        # This rises with the cross-entropy, so their gradients point the same way. But it never rounds to zero.
        losses = leads.logsumexp(1) if self.loss == "cross-entropy" else lead
        return torch.autograd.grad(losses.sum(), frames)[0], lead.detach()[:, None, None]

    def _stepped(self, change: Tensor, gradient: Tensor) -> Tensor:
        if self.norm == "linf":
            return change.add_(gradient.sign_(), alpha=self.step).clamp_(-1, 1)
        change = change + self.step * gradient.nan_to_num_() / _size(gradient)
        return change / _size(change).clamp(min=1)


GRADIENT_ATTACKS = {
    "fgsm": Pgd(steps=1, step=1, random_start=False),
    "pgd-3": Pgd(steps=3, step=0.7),
    "pgd": Pgd(),
    "pgd-40": Pgd(steps=40, step=0.1, restarts=3),
    "margin": Pgd(steps=40, step=0.1, restarts=2, loss="margin"),
    "pgd-l2": Pgd(steps=20, step=0.2, restarts=2, norm="l2"),
}
