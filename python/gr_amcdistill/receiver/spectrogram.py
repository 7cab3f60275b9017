"""One short-time transform that serves twice: its power shows where signals are, and its bins give them back."""

import math
from collections import deque

import numpy as np
from scipy import fft

from gr_amcdistill import _native
from gr_amcdistill.receiver.stretch import Stretch, squared

_GUARD = 3  # bins at each side of an extract, over which it fades out


def transform_size(samples: int) -> int:
    """Balances the resolutions in time and frequency for a window of so many samples."""
    return 2 ** max(4, min(int(math.log2(samples)) // 2 + 2, int(math.log2(samples)) - 4))


def power_of(cells: np.ndarray) -> np.ndarray:
    """Of whole rows, without a receiver's DC spike."""
    power, middle = squared(cells), slice(cells.shape[1] // 2 - 1, cells.shape[1] // 2 + 2)
    power[:, middle] = squared(cells[:, middle] - cells[:, middle].mean(axis=0))
    return power


class Spectrogram:
    """Row k is centred on the stream's sample `start + k * hop`, and column `size // 2` is 0 Hz.

    Hann windows that overlap by half sum to one. So any band comes back by adding its rows' inverse transforms,
    at a cost that follows the band's width and not the stream's rate.
    """

    def __init__(self, start: int, size: int, scale: float, kept_samples: int) -> None:
        self.start, self.size, self.hop, self.scale = start, size, size // 2, scale
        self.rows = 0
        self._kept_rows = kept_samples // self.hop
        self._blocks: deque[tuple[int, np.ndarray]] = deque()  # each with the number of its first row
        self._spares: deque[np.ndarray] = deque(maxlen=2)  # A new array would cost a page fault for every page.
        self._last_hop = np.zeros(size, np.float32)
        places = np.arange(size)
        # The alternating sign puts 0 Hz in the middle.
        window = np.sin(np.pi * places / size) ** 2 * (-1.0) ** places * scale
        self._window = np.repeat(window, 2).astype(np.float32)

    @classmethod
    def of_whole(cls, samples: np.ndarray) -> tuple["Spectrogram", int]:
        """For samples of a sane scale that make up one window. Also the row from which their end is cut off."""
        spectrogram = cls(0, transform_size(len(samples)), 1, len(samples))
        return spectrogram, spectrogram.add_last(samples)

    def time(self, row: float) -> float:
        return self.start + row * self.hop

    @property
    def earliest(self) -> float:
        """The first time that can still be extracted."""
        return self.time(self._blocks[0][0])

    def transformed(self, samples: np.ndarray) -> np.ndarray:
        """The next rows, from whole hops of finite samples. It may run while another thread extracts."""
        hops = samples.view(np.float32).reshape(-1, self.size)
        fits = self._spares and len(self._spares[0]) == len(hops)
        block = self._spares.popleft() if fits else np.empty(hops.shape, np.complex64)
        _native.window_rows(self._last_hop, hops, self._window, block)
        self._last_hop = hops[-1].copy()
        return fft.fft(block, overwrite_x=True)

    def keep(self, block: np.ndarray) -> None:
        while len(self._blocks) > 1 and self.rows - self._blocks[1][0] >= self._kept_rows:
            self._spares.append(self._blocks.popleft()[1])
        self._blocks.append((self.rows, block))
        self.rows += len(block)

    def add_last(self, samples: np.ndarray) -> int:
        """Any number of samples, which end the stream. Returns the first row that is cut off by that end."""
        whole = self.rows + len(samples) // self.hop
        self.keep(self.transformed(np.pad(samples, (0, -len(samples) % self.hop + self.hop))))
        return whole

    def power(self, first: int, last: int) -> np.ndarray:
        return power_of(self._cells(first, last, slice(None)))

    def extract(self, start: float, end: float, centre: float, width: float) -> Stretch:
        """At least that band, in cycles a sample, for as much of that time as is held."""
        first = max(self._blocks[0][0], math.floor((start - self.start) / self.hop))
        last = min(self.rows, math.ceil((end - self.start) / self.hop) + 1)
        count = min(self.size, 2 * fft.next_fast_len(math.ceil(width * self.hop) + _GUARD + 1))
        # From an even bin, every row's carrier starts in phase.
        middle = 2 * round(centre * self.hop)
        offsets = fft.fftfreq(count, 1 / count).astype(int)
        cells = self._cells(first, last, (middle + self.hop + offsets) % self.size)
        if count < self.size:
            cells *= (np.sin(np.pi / 2 * np.minimum((count / 2 - abs(offsets)) / _GUARD, 1)) ** 2).astype(np.float32)
        pieces = fft.ifft(cells, overwrite_x=True)
        samples = (pieces[:-1, count // 2 :] + pieces[1:, : count // 2]).ravel()
        return Stretch(samples, self.time(first), self.size / count, middle / self.size).between(start, end)

    def _cells(self, first: int, last: int, columns: slice | np.ndarray) -> np.ndarray:
        parts = [
            block[max(0, first - row) : last - row, columns]
            for row, block in self._blocks
            if row < last and row + len(block) > first
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)
