"""The matched filter, read at the symbols' peaks and half-way between them."""

import numpy as np
from scipy import fft

from gr_amcdistill.receiver.stretch import Stretch, pooled, squared
from gr_amcdistill.receiver.symbol_rate import Pulse
from gr_amcdistill.signals.filters import filter_at, interpolation_bank

_BLOCKS, _PADDING = 16, 64
_MAX_DRIFT = 3  # symbols over the stretch, against the rate that was found


def half_symbols(stretch: Stretch, pulse: Pulse) -> np.ndarray:
    """Two samples a symbol at unit power, of which the even ones are the symbols."""
    rate = pulse.rate / stretch.bin_width
    middle, count = stretch.bin_at(pulse.centre), fft.next_fast_len(int(2.6 * rate))
    offsets = np.arange(count, dtype=np.float32) - count // 2
    into_edge = np.clip((abs(offsets) / rate - 0.5) / pulse.rolloff + 0.5, 0, 1)
    bins = stretch.around(middle, count) * np.cos(np.pi / 2 * into_edge)
    peak, symbols = _clock(bins, into_edge, rate)

    filtered = stretch.from_bins(bins, middle).samples
    spacing = count / symbols
    first = (peak + 1) * spacing
    samples = filter_at(filtered, interpolation_bank(), first, spacing / 2, 2 * int((len(filtered) - first) / spacing))
    return samples / float(np.sqrt(squared(samples[::2]).mean()) + 1e-30)


def _clock(bins: np.ndarray, into_edge: np.ndarray, rate: float) -> tuple[float, float]:
    """When the first symbol peaks, in symbols, and how many symbols the FFT's length holds.

    The two band edges beat at the symbol rate. Filtering them to the same shape keeps the data out of the beat's phase.
    """
    shift = round(rate)
    shaped = bins * np.sin(np.pi / 2 * into_edge) * (into_edge < 1)
    edge = np.flatnonzero((into_edge[: len(bins) // 2] > 0) & (into_edge[: len(bins) // 2] < 1))
    size = _BLOCKS * fft.next_fast_len(len(edge) // _BLOCKS + 1)
    lower, upper = fft.ifft([shaped[edge], shaped[edge + shift]], size)
    beat = pooled(upper * lower.conj(), size // _BLOCKS)
    drifts = np.arange(-_MAX_DRIFT * _PADDING, _MAX_DRIFT * _PADDING + 1)
    line = fft.fft(beat, _BLOCKS * _PADDING)[drifts]
    best = abs(line).argmax()
    drift = drifts[best] / _PADDING
    turns = np.angle(line[best]) / (2 * np.pi) - drift * (0.5 / _BLOCKS - 0.5 / size)
    return float(-turns % 1), shift + float(drift)
