"""One batch, as a loss or an attack sees it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from gr_amcdistill.datasets.reader import Dataset


def as_pairs(frames: np.ndarray) -> Tensor:
    return torch.view_as_real(torch.from_numpy(frames))


def as_complex(frames: Tensor) -> np.ndarray:
    return torch.view_as_complex(frames.detach().contiguous()).cpu().numpy()


@contextmanager
def _frozen(network: nn.Module) -> Iterator[None]:
    """An attack needs no gradient of the weights, and a compiled network would work it out all the same."""
    learning = [weights.requires_grad_(False) for weights in network.parameters() if weights.requires_grad]
    try:
        yield
    finally:
        for weights in learning:
            weights.requires_grad_()


class Examples(NamedTuple):
    frames: Tensor  # float32 [N, frame_length, 2], with their perturbations if there are any
    labels: Tensor  # int64 [N], the true classes
    posteriors: Tensor  # float32 [N, K], the likelihood's labels of the unperturbed twins
    tap_posteriors: Tensor  # float32 [N, K], those of the unperturbed frames themselves, given their taps
    twins: Tensor  # the unperturbed frames without fading
    parameters: np.ndarray  # structured [N]
    classes: Sequence[str]
    perturbations: Tensor | None = None
    attack: "Attack | None" = None  # that made them

    @classmethod
    def read(cls, dataset: Dataset, rows: np.ndarray, device: torch.device) -> "Examples":
        frames = as_pairs(dataset.frames(rows)).to(device)
        return cls(
            frames,
            torch.from_numpy(dataset.true_labels[rows]).to(device, torch.int64),
            torch.from_numpy(dataset.posteriors[rows]).to(device, torch.float32),
            torch.from_numpy(dataset.tap_posteriors[rows]).to(device, torch.float32),
            as_pairs(dataset.frames(rows, twins=True)).to(device) if dataset.faded else frames,
            dataset.parameters[rows],
            dataset.labels,
        )

    def attacked(self, attack: "Attack | None", network: nn.Module) -> "Examples":
        if attack is None:
            return self
        with _frozen(network):
            frames = attack(network.eval(), self).detach()
        return self._replace(frames=frames, perturbations=frames - self.frames, attack=attack)


Attack = Callable[[nn.Module, Examples], Tensor]  # (network, examples) -> the frames to train on
