"""A network in the shape of the log-likelihood: a matched filter, features of each symbol, and their mean."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from gr_amcdistill.signals.filters import root_raised_cosine
from gr_amcdistill.training.networks.filter_bank import FilterBank
from gr_amcdistill.training.networks.head import perceptron
from gr_amcdistill.training.networks.waves import WAVES_AT_ONCE, wave_sums

_SPAN = 7  # symbols under each filter
_FILTERS = 16
_GRID_SPACINGS = 2 / np.sqrt([10, 20, 42, 82, 170])  # of 16QAM to 256QAM at unit power


def _starting_filters(stride: int) -> np.ndarray:
    """The matched filter, the same half a symbol late, then band-passes."""
    t = np.arange(_SPAN * stride) / stride - _SPAN // 2
    matched, late = (root_raised_cosine(t - delay, 0.35) / stride for delay in (0, 0.5))
    lowpass = np.hanning(len(t)) / np.hanning(len(t)).sum()
    far = [matched * np.exp(2j * np.pi * cycles * t) for cycles in (4, 2.5, -2.5)]
    if stride != 8:
        far = [lowpass * np.exp(2j * np.pi * cycles * t) for cycles in (stride / 2, 0.25 + (stride > 2), -0.75)]
    bands = [lowpass * np.exp(2j * np.pi * cycles * t) for cycles in (0, 0.5, -0.5)]
    return np.array([matched, late, *far, *bands], complex)


def _wave_vectors(count: int) -> Tensor:
    """Starting frequencies over (larger part, smaller part, radius, angle, 1): QAM's grids, APSK's rings and spokes."""
    waves = torch.randn(count, 5) * torch.tensor([2.0, 2, 3, 0, 0])
    grid = torch.tensor(2 * np.pi / _GRID_SPACINGS)
    waves[:22] = 0
    waves[0:5, 0] = waves[5:10, 1] = grid
    waves[10:18, 2] = torch.linspace(4, 25, 8)
    waves[18:22, 3] = torch.tensor([8.0, 12, 16, 32])
    waves[22:26, 3] = torch.tensor([4.0, 8, 12, 16])
    waves[WAVES_AT_ONCE:] = torch.randn(count - WAVES_AT_ONCE, 5) * torch.tensor([10.0, 10, 10, 6, 3])
    return waves


class Aligned(nn.Module):
    """For frames whose timing, phase and gain are known, with a symbol every `stride` samples."""

    def __init__(self, labels: Sequence[str], frame_length: int, stride: int, waves: int, width: int) -> None:
        super().__init__()
        self.filters = FilterBank(_starting_filters(stride), stride, frame_length)
        self.waves = nn.Parameter(_wave_vectors(waves))
        self.textures = nn.Conv2d(_FILTERS, waves // 2, (1, 2))
        self.head = perceptron(waves + waves // 2 + _FILTERS, width, len(labels))

    def forward(self, frames: Tensor) -> Tensor:
        sizes = self.filters(frames).abs()

        # Every constellation but the real ones repeats in each octant, and the filters' levels tell those apart.
        i, q = sizes[:, :2, 0].contiguous().split(1, 1)
        larger = (i + q + (i - q).abs()) / 2
        smaller, radius = i + q - larger, (i * i + q * q + 1e-6).sqrt()
        angle = 3 * smaller / (2 * radius + larger)  # within 0.002 of the arctangent
        waves = wave_sums(torch.cat([larger, smaller, radius, angle], 1), self.waves / (2 * np.pi))

        # Sums, since the gradient of a mean costs another pass over every symbol.
        textures = self.textures(sizes).relu_().sum((2, 3))
        means = [total / i.shape[2] for total in (waves, textures, sizes.sum((2, 3)))]
        return self.head(torch.cat([means[0], means[1], (means[2] + 1e-3).log()], 1))
