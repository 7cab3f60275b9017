"""Large OFDM looks like noise in any one frame. Over many symbols, its cyclic prefix gives it away."""

import numpy as np
from scipy import fft

from gr_amcdistill.receiver.detect import Candidate
from gr_amcdistill.receiver.extract import OVERSAMPLING, alone, extracted
from gr_amcdistill.receiver.spectrogram import Spectrogram
from gr_amcdistill.receiver.stretch import Stretch, pooled, squared

_SEARCHED_SYMBOLS = 50_000
_SHORTEST_LAG = 256  # The model itself sees a shorter one many times in a frame.
_CLEAR, _SHOWING = 22, 2  # times what noise gives, on average
_PEAKS_TRIED = 8  # Pilots make peaks of their own.


def has_cyclic_prefix(spectrogram: Spectrogram, candidate: Candidate, stretch: Stretch) -> bool:
    """Whether all of its band repeats itself at one lag, for a part of each symbol. `stretch` is a piece, `alone`."""
    reach, middle = _SEARCHED_SYMBOLS / candidate.band.width / 2, stretch.start + stretch.duration / 2
    start, end = max(candidate.start, middle - reach), min(candidate.end, middle + reach)
    if end - start > 1.3 * stretch.duration:
        stretch = alone(extracted(spectrogram, candidate, start, end)[0], candidate.band)
    # A DC spike or a spur repeats at every lag.
    bins = stretch.around(0, len(stretch.spectrum))
    power = squared(bins)
    samples = stretch.from_bins(bins * (power < 40 * power.mean()), 0).samples
    samples = samples / (abs(samples) + np.float32(1e-9))
    lags = np.arange(_SHORTEST_LAG, len(samples) // 3)
    if len(lags) < 16:
        return False
    power = squared(fft.fft(samples, fft.next_fast_len(len(samples) + int(lags[-1]))))
    likeness = squared(fft.rfft(power)[_SHORTEST_LAG : lags[-1] + 1]) / (len(samples) - lags)
    peaks = np.flatnonzero(likeness > _CLEAR * likeness.mean())
    return any(
        _comes_once_a_symbol(samples, lag) and _fills_the_band(power, lag)
        for lag in lags[peaks[np.argsort(-likeness[peaks])[:_PEAKS_TRIED]]].tolist()
    )


def _comes_once_a_symbol(samples: np.ndarray, lag: int) -> bool:
    """A symbol is the lag and up to half as much again. An echo, a loop or a preamble has no such period."""
    size = lag // 32
    products = pooled(samples[lag:] * samples[:-lag].conj(), size)
    count = fft.next_fast_len(16 * len(products))
    spectrum, unit = squared(fft.fft(products, count)), count * size / lag
    slower, lines = spectrum[int(0.3 * unit) : int(0.55 * unit)], spectrum[int(0.62 * unit) : int(0.99 * unit) + 1]
    return bool(0 < lines.argmax() < len(lines) - 1 and lines.max() > max(0.4 * spectrum[0], 2 * slower.max()))


def _fills_the_band(power: np.ndarray, lag: int) -> bool:
    """Otherwise it is the noise around an OFDM signal."""
    edge = len(power) // (2 * OVERSAMPLING)
    for bins in (np.arange(edge // 2, edge), -np.arange(edge // 2, edge)):
        ripple = power[bins] - power[bins].mean()
        if abs(ripple @ np.exp(2j * np.pi * lag / len(power) * bins)) ** 2 < _SHOWING * (ripple @ ripple):
            return False
    return True
