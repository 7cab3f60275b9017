"""The symbol rate of signals whose envelope has no line at it: FSK, OOK and offset QPSK."""

import numpy as np
from scipy import fft

from gr_amcdistill.receiver.stretch import Stretch, pooled, squared
from gr_amcdistill.signals.labels import family

_LEAST_SYMBOLS, _MOST_SAMPLES = 16, 2**14
_FALSE_ALARM = 9  # noise gives a line once in about e^9 searches


def keying_rate(stretch: Stretch, label: str) -> float | None:
    """In symbols an input sample, from a stretch that is `alone`. None for other classes, or with no clear line."""
    if len(stretch.samples) < 64 or not (label in ("OQPSK", "OOK") or family(label) == "FSK"):
        return None
    stretch = stretch.from_bins(stretch.around(0, 2 * len(stretch.spectrum)), 0)  # so that squares do not alias
    samples = stretch.samples[:_MOST_SAMPLES]
    if label == "OQPSK":
        return _between_lines(stretch)
    if label == "OOK":
        level = abs(samples)
    else:
        turns = samples[1:] * samples[:-1].conj()
        level = turns.imag / (abs(turns) + 0.2 * abs(turns).mean())
    # Slow keying shows best in long means, and the clearest of them wins.
    sums = np.cumsum(level, dtype=float)
    widths = [width for width in (2, 5, 12, 30) if len(sums) > 64 * width]
    lines = [_first_line((sums[2 * w :] - 2 * sums[w:-w] + sums[: -2 * w]) ** 2) for w in widths]
    clearness, rate = max(lines, default=(0, 0))
    return rate / stretch.step if clearness else None


def _clearness(power: np.ndarray) -> np.ndarray:
    """Each bin over the level around it, or zero where chance explains that."""
    size = max(32, len(power) // 96)
    places = np.arange(len(power))
    levels = np.exp(pooled(np.log(power + 1e-30), size) + np.euler_gamma)
    ratios = power / np.interp(places, pooled(places, size), levels)
    return ratios * (ratios > np.log(len(power)) + _FALSE_ALARM)


def _first_line(changes: np.ndarray) -> tuple[float, float]:
    """Changes come only at the symbols' edges, so they have lines at the rate and at its multiples."""
    size = fft.next_fast_len(2 * len(changes), real=True)
    power = squared(fft.rfft((changes - changes.mean()).astype(np.float32), size))
    clearness = _clearness(power)
    clearness[: 2 * _LEAST_SYMBOLS] = 0
    best = int(clearness.argmax())
    for multiple in range(8, 1, -1):
        near = slice(max(0, round(best / multiple) - 1), round(best / multiple) + 2)
        if clearness[near].any() and power[near].max() > 0.3 * power[best]:
            return float(clearness[best]), best / multiple / size
    return float(clearness[best]), best / size


def _between_lines(stretch: Stretch) -> float | None:
    """Offset QPSK's square has a line one symbol rate to each side of its carrier."""
    size = 2 * fft.next_fast_len(len(stretch.samples))
    clearness = _clearness(squared(fft.fftshift(fft.fft(stretch.samples**2, size))))
    lower, upper = np.split(clearness, 2)
    if not (lower.any() and upper.any()):
        return None
    return float(len(lower) + upper.argmax() - lower.argmax()) / len(clearness) / 2 / stretch.step
