"""A linear signal's rate, centre and roll-off, from the likeness of its spectrum's two edges.

Frequencies one symbol rate apart carry the same data. That puts a line at the rate in the spectrum of
|x|^2, which noise of any colour lacks. So the line also tells a signal from a receiver's passband.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft

from gr_amcdistill.receiver.bands import Band
from gr_amcdistill.receiver.stretch import Stretch, pooled, squared

MIN_SYMBOLS = 64
_MAX_BINS = 40_000  # across the band; more symbols than this add time and little else
_RATES = (0.15, 1.45)  # of the band's width
_FALSE_ALARM = 10  # noise gives a line once in about e^10 searches
_ROLLOFFS = np.array([0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.42, 0.5, 0.6, 0.75, 1.0])


class Pulse(NamedTuple):
    rate: float
    centre: float
    rolloff: float

    @property
    def band(self) -> Band:
        """What holds 99% of a raised cosine's power."""
        into = np.linspace(0, 1, 64)
        tail = self.rolloff * (into - np.sin(np.pi * into) / np.pi)
        return Band(self.centre, self.rate * float(1 + self.rolloff * (1 - 2 * np.interp(0.01, tail, into))))


def find_pulse(stretch: Stretch, band: Band) -> Pulse | None:
    """None if the band has no line that chance does not explain."""
    middle_time, half = stretch.start + stretch.duration / 2, _MAX_BINS / band.width / 2
    stretch = stretch.between(middle_time - half, middle_time + half)
    width = band.width / stretch.bin_width
    if width < MIN_SYMBOLS:
        return None
    size = max(4, round(width / 48))
    middle, count = stretch.bin_at(band.centre), int(0.9 * width / size + 1) * 2 * size
    bins = _without_tones(stretch.around(middle, count), size)
    levels = np.convolve(pooled(squared(bins), size), [0.25, 0.5, 0.25], "same")
    if not levels.any():
        return None

    # Each frequency counts by its signal over its total power, which lifts the edges and evens out any slope.
    excess = np.maximum(levels - np.quantile(levels[levels > 0], 0.1), 0)
    weights = np.sqrt(excess) / (levels + levels.max() / 40)
    likely_rate = size * excess.sum() ** 2 / ((excess**2).sum() + 1e-30)
    rate = _line(bins * np.repeat(weights, size).astype(np.float32), size, width, likely_rate)
    if rate is None:
        return None
    centre, rolloff = _edges(bins, round(rate))
    return Pulse(rate * stretch.bin_width, stretch.centre + (middle + centre) * stretch.bin_width, rolloff)


def _without_tones(bins: np.ndarray, size: int) -> np.ndarray:
    """Pairs of tones, from spurs or idle patterns, would beat at rates of their own."""
    power = squared(bins)
    typical = np.exp(pooled(np.log(power + 1e-30), size)) * np.exp(np.euler_gamma)
    limit = np.repeat(6 * np.maximum(typical, np.maximum(np.roll(typical, 1), np.roll(typical, -1))), size)
    return bins * np.sqrt(limit / np.maximum(power, limit)).astype(np.float32)


def _line(bins: np.ndarray, size: int, width: float, likely_rate: float) -> float | None:
    """The rate, in bins."""
    low, high = max(MIN_SYMBOLS, int(_RATES[0] * width)), int(_RATES[1] * width)
    envelope = squared(fft.ifft(bins, fft.next_fast_len(len(bins) + high, real=True), norm="forward"))
    lines = squared(fft.rfft(envelope / len(envelope), 2 * len(envelope))[2 * low : 2 * high])
    rates = low + np.arange(len(lines), dtype=np.float32) / 2

    # What Gaussian noise of this spectrum would give, raised wherever bursts or fades give more.
    levels = pooled(squared(bins), size).astype(float)
    expected = np.correlate(levels, levels, "full")[len(levels) - 1 :] * size
    lines /= np.interp(rates, np.arange(len(expected)) * size, expected + 1e-4 * expected[0] + 1e-30)
    group = min(len(lines), max(64, len(lines) // 24))
    medians = np.median(lines[: len(lines) // group * group].reshape(-1, group)[:, :: 1 + group // 256], axis=1)
    lines /= np.interp(rates, pooled(rates, group), np.maximum(medians / np.log(2), 1))

    strong = np.flatnonzero(lines[1:-1] > np.log(len(lines)) + _FALSE_ALARM) + 1
    if not len(strong):
        return None
    # Repeating data makes further lines, so the one that suits the spectrum's width is favoured.
    mismatch = np.minimum((np.log(rates[strong] / likely_rate) / 0.35) ** 2, 3)
    return float(rates[strong[(np.log(lines[strong]) - mismatch).argmax()]])


def _edges(bins: np.ndarray, rate: int) -> tuple[float, float]:
    """The centre, in bins from the middle, and the roll-off.

    X(f + rate / 2) X*(f - rate / 2) is a hump around the centre, as wide as the roll-off, whatever the noise floor.
    """
    size = max(1, rate // 200)
    products = bins[rate:] * bins[:-rate].conj()
    products = pooled(products / (np.sqrt(abs(products)) + 1e-30), size)  # The root plays down an idle pattern's tones.
    fits = []
    for rolloff in _ROLLOFFS.tolist():
        half = max(1, round(rolloff * rate / size / 2))
        hump = np.cos(np.pi / 2 * np.arange(-half, half + 1) / (half + 0.5)) ** 0.8
        fits.append(abs(np.convolve(products, hump / np.linalg.norm(hump))[half:-half]))
    shape, place = np.unravel_index(np.argmax(fits), np.shape(fits))
    return (int(place) + 0.5) * size - 0.5 + rate / 2 - len(bins) // 2, float(_ROLLOFFS[shape])
