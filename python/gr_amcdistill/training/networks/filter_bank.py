"""Complex filters read once a symbol, as one real convolution."""

import numpy as np
import torch
from torch import Tensor, nn

# Weights are stored large and scaled down, or the optimiser's steps would swamp the small taps.
_SCALE = 100


class FilterBank(nn.Module):
    """Starts as `taps`, complex [filters, an odd number of symbols x stride], whose middle symbol is at time 0."""

    def __init__(self, taps: np.ndarray, stride: int, frame_length: int) -> None:
        super().__init__()
        self._stride, self._symbols, self._span = stride, frame_length // stride, taps.shape[1] // stride
        real = np.array([[taps.real, -taps.imag], [taps.imag, taps.real]])  # [output part, input part, filter, tap]
        by_phase = real.reshape(2, 2, len(taps), self._span, stride).transpose(2, 0, 4, 1, 3)
        weights = by_phase.reshape(2 * len(taps), 2 * stride, 1, self._span)
        self.taps = nn.Parameter(torch.tensor(weights * _SCALE, dtype=torch.float32))
        self.offsets = nn.Parameter(torch.zeros(len(weights)))

    def forward(self, frames: Tensor) -> Tensor:
        """[N, 2 x filters, 1, symbols]: each filter's I, then its Q."""
        if frames.shape[1] % self._stride:
            frames = frames[:, : self._symbols * self._stride]
        # With a symbol's samples as channels, the strided filter is a dense convolution, which runs far faster.
        stacked = frames.reshape(-1, 1, self._symbols, 2 * self._stride).permute(0, 3, 1, 2)
        return nn.functional.conv2d(stacked, self.taps / _SCALE, self.offsets / _SCALE, padding=(0, self._span // 2))
