"""What a network is trained to say. `LOSSES` is the place to add a method."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from gr_amcdistill.datasets.reader import Dataset


class Examples(NamedTuple):
    """One batch, as a loss or an attack sees it."""

    frames: Tensor  # float32 [N, frame_length, 2]
    labels: Tensor  # int64 [N], the true classes
    posteriors: Tensor  # float32 [N, K], the likelihood's labels
    parameters: np.ndarray  # structured [N]

    @classmethod
    def read(cls, dataset: Dataset, rows: np.ndarray, device: torch.device) -> "Examples":
        return cls(
            torch.view_as_real(torch.from_numpy(dataset.frames(rows))).to(device),
            torch.from_numpy(dataset.true_labels[rows]).to(device, torch.int64),
            torch.from_numpy(dataset.posteriors[rows]).to(device, torch.float32),
            dataset.parameters[rows],
        )


Loss = Callable[[Tensor, Examples], Tensor]  # (logits, examples) -> their mean loss


def standard(logits: Tensor, examples: Examples) -> Tensor:
    """Cross-entropy with the true class."""
    return cross_entropy(logits, examples.labels)


def maximum_likelihood(logits: Tensor, examples: Examples) -> Tensor:
    """Cross-entropy with the likelihood's posterior, which claims no more than the frame shows."""
    return cross_entropy(logits, examples.posteriors)


LOSSES: dict[str, Loss] = {"ST": standard, "ST_ML": maximum_likelihood}
