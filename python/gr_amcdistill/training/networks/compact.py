"""A network in the shape of the log-likelihood: a matched filter, features of each symbol, and their mean."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from gr_amcdistill.errors import AmcError
from gr_amcdistill.signals.filters import root_raised_cosine
from gr_amcdistill.training.networks.head import perceptron

_STRIDE = 8  # the paper's samples per symbol
_SPAN = 7  # symbols under each filter
_FILTERS, _WAVES, _TEXTURES, _WIDTH = 16, 32, 16, 96
_GRID_SPACINGS = 2 / np.sqrt([10, 20, 42, 82, 170])  # of 16QAM to 256QAM at unit power


def _filter_bank() -> Tensor:
    """Starting filters, as Conv2d weights: the matched filter, the same half a symbol late, then band-passes."""
    t = np.arange(_SPAN * _STRIDE) / _STRIDE - _SPAN // 2
    matched, late = (root_raised_cosine(t - delay, 0.35) / _STRIDE for delay in (0, 0.5))
    lowpass = np.hanning(len(t)) / np.hanning(len(t)).sum()
    noise_only = [matched * np.exp(2j * np.pi * cycles * t) for cycles in (4, 2.5, -2.5)]
    bands = [lowpass * np.exp(2j * np.pi * cycles * t) for cycles in (0, 0.5, -0.5)]
    taps = np.array([matched, late, *noise_only, *bands], complex)
    real = np.array([[taps.real, -taps.imag], [taps.imag, taps.real]])  # [output part, input part, filter, tap]
    by_phase = real.reshape(2, 2, len(taps), _SPAN, _STRIDE).transpose(2, 0, 4, 1, 3)
    return torch.tensor(by_phase.reshape(_FILTERS, 2 * _STRIDE, 1, _SPAN), dtype=torch.float32)


def _wave_vectors() -> Tensor:
    """Starting frequencies over (larger part, smaller part, radius, angle): QAM's grids, APSK's rings and spokes."""
    waves = torch.randn(_WAVES, 4) * torch.tensor([2.0, 2, 3, 0])
    grid = torch.tensor(2 * np.pi / _GRID_SPACINGS)
    waves[:22] = 0
    waves[0:5, 0] = waves[5:10, 1] = grid
    waves[10:18, 2] = torch.linspace(4, 25, 8)
    waves[18:22, 3] = torch.tensor([8.0, 12, 16, 32])
    waves[22:26, 3] = torch.tensor([4.0, 8, 12, 16])
    return waves[:, :, None, None]


class Compact(nn.Module):
    """For frames whose timing, phase and gain are known. It starts tuned to 8 samples a symbol."""

    learning_rate = 1e-2

    def __init__(self, labels: Sequence[str], frame_length: int) -> None:
        super().__init__()
        if frame_length % _STRIDE:
            raise AmcError(f"the compact network needs a frame_length that is a multiple of {_STRIDE}.")
        self._symbols = frame_length // _STRIDE
        # Weights are stored large and scaled down, or the optimiser's steps would swamp the small taps.
        self.taps = nn.Parameter(_filter_bank() * 100)
        self.offsets = nn.Parameter(torch.zeros(_FILTERS))
        self.waves, self.phases = nn.Parameter(_wave_vectors()), nn.Parameter(torch.zeros(_WAVES))
        self.textures = nn.Conv2d(_FILTERS, _TEXTURES, (1, 2))
        self.head = perceptron(_WAVES + _TEXTURES + _FILTERS, _WIDTH, len(labels))

    def forward(self, frames: Tensor) -> Tensor:
        # With a symbol's samples as channels, the strided filter is a dense convolution, which runs far faster.
        stacked = frames.reshape(-1, 1, self._symbols, 2 * _STRIDE).permute(0, 3, 1, 2)
        filtered = nn.functional.conv2d(stacked, self.taps / 100, self.offsets / 100, padding=(0, _SPAN // 2))
        sizes = filtered.abs()

        # Every constellation but the real ones repeats in each octant, and the filters' levels tell those apart.
        i, q = sizes[:, :1], sizes[:, 1:2]
        larger, smaller = torch.maximum(i, q), torch.minimum(i, q)
        radius = (i * i + q * q + 1e-6).sqrt()
        angle = 3 * smaller / (2 * radius + larger)  # within 0.002 of the arctangent
        places = torch.cat([larger, smaller, radius, angle], 1)
        turns = nn.functional.conv2d(places, self.waves / (2 * np.pi), self.phases / (2 * np.pi))
        waves = (turns - turns.round()).abs()  # a triangle wave: 99% a cosine, at a fraction of the cost

        textures = self.textures(sizes).relu()
        levels = (sizes.mean((2, 3)) + 1e-3).log()
        return self.head(torch.cat([waves.mean((2, 3)), textures.mean((2, 3)), levels], 1))
