"""Samples that know where in time and frequency they were cut from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

from gr_amcdistill import _native


def squared(values: np.ndarray) -> np.ndarray:
    return _native.square(values) if values.dtype == np.complex64 else values.real**2 + values.imag**2


def pooled(values: np.ndarray, size: int) -> np.ndarray:
    """The means of consecutive groups of `size`. An incomplete last group is left out."""
    return np.einsum("ij->i", values[: len(values) // size * size].reshape(-1, size)) / size


def bins_from(spectrum: np.ndarray, first: int, count: int) -> np.ndarray:
    """Consecutive bins of an FFT, which wraps round."""
    first %= len(spectrum)
    part = spectrum[first : first + count]
    return part if len(part) == count else np.concatenate([part, bins_from(spectrum, 0, count - len(part))])


@dataclass(frozen=True)
class Stretch:
    """Times count the input's samples, and frequencies are in cycles for each of those, however it is narrowed."""

    samples: np.ndarray
    start: float = 0
    step: float = 1  # input samples for each of these
    centre: float = 0
    tail: float = 0  # time after the last whole sample, which a lower rate leaves over

    @property
    def duration(self) -> float:
        return len(self.samples) * self.step + self.tail

    @cached_property
    def spectrum(self) -> np.ndarray:
        return fft.fft(self.samples, fft.next_fast_len(len(self.samples)), norm="ortho")

    @property
    def bin_width(self) -> float:
        return 1 / (len(self.spectrum) * self.step)

    def bin_at(self, frequency: float) -> int:
        return round((frequency - self.centre) / self.bin_width)

    def around(self, middle: int, count: int) -> np.ndarray:
        """`count` bins in order of frequency, with `middle` at `count // 2`. Those beyond one full turn are zero."""
        real = min(count, len(self.spectrum))
        bins = np.zeros(count, np.complex64)
        bins[count // 2 - real // 2 :][:real] = bins_from(self.spectrum, middle - real // 2, real)
        return bins

    def from_bins(self, bins: np.ndarray, middle: int) -> "Stretch":
        """The samples of a result of `around`, which may have been weighted."""
        step = self.step * len(self.spectrum) / len(bins)
        samples = fft.ifft(fft.ifftshift(bins), norm="ortho", overwrite_x=True)[: int(self.duration / step)]
        return Stretch(
            samples, self.start, step, self.centre + middle * self.bin_width, self.duration - len(samples) * step
        )

    def narrowed(self, centre: float, width: float) -> "Stretch":
        """Only the band of at least `width` around `centre`, at the lowest rate that holds it."""
        count = fft.next_fast_len(int(width / self.bin_width) + 1)
        if count >= len(self.spectrum):
            return self
        return self.from_bins(self.around(self.bin_at(centre), count), self.bin_at(centre))

    def between(self, start: float, end: float) -> "Stretch":
        first, last = (max(0, round((time - self.start) / self.step)) for time in (start, end))
        if first == 0 and last >= len(self.samples):
            return self
        return Stretch(self.samples[first:last], self.start + first * self.step, self.step, self.centre)
