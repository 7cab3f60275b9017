"""Undoes echoes, receiver filters and slow changes of gain, without knowing the constellation."""

import numpy as np

from gr_amcdistill.receiver.smoothing import neighbour_sums
from gr_amcdistill.receiver.stretch import squared

_DELAYS = np.array([0, 2, 4, 6, 8, 10, -2, -4, -6, 1, -1, 3, -3])  # in half symbols
_PAST = slice(1, 5)  # the taps of linear prediction
_ITERATIONS = 8
_GAIN_SMOOTHING = (64, 256, 1024)


def delay_line(half_symbols: np.ndarray) -> np.ndarray:
    """[taps, symbols], with the symbols themselves first. A few are lost at each end."""
    count = (len(half_symbols) - _DELAYS.max() + _DELAYS.min()) // 2
    return np.array([half_symbols[_DELAYS.max() - delay :: 2][:count] for delay in _DELAYS])


def levelling_gain(symbols: np.ndarray) -> np.ndarray:
    """What brings the power to 1 throughout, against fading and a receiver's gain control."""
    power = squared(symbols)
    sums = zip(
        neighbour_sums(power, _GAIN_SMOOTHING), neighbour_sums(np.ones_like(power), _GAIN_SMOOTHING), strict=True
    )
    level = min((total / weight for total, weight in sums), key=lambda mean: np.square(power - mean).sum())
    gain = 1 / np.sqrt(np.maximum(level, 0.05 * power.mean() + 1e-30))
    return gain / float(np.sqrt((power * gain**2).mean()) + 1e-30)


def equalise(taps: np.ndarray, real: bool) -> np.ndarray:
    """Symbols of unit power from a delay line. `real` says that they lie along the real axis.

    Echoes make symbols more Gaussian, so this seeks the filter whose output is least so (Shalvi and
    Weinstein's iteration). Each estimate is kept only as far as it stands above its own error.
    """
    count = taps.shape[1]
    conjugates = taps.conj()
    covariance = (conjugates @ taps.T).astype(complex) / count + 2e-3 * np.eye(len(taps))
    inverse = np.linalg.inv(covariance)

    def unit(weights: np.ndarray) -> np.ndarray:
        return weights / np.sqrt(np.vdot(weights, covariance @ weights).real)

    def output(weights: np.ndarray) -> np.ndarray:
        return weights.astype(np.complex64) @ taps

    def towards(start: np.ndarray, end: np.ndarray, error: float) -> np.ndarray:
        likeness = np.vdot(start, covariance @ end)
        share = max(0, 1 - error / max(1 - abs(likeness) ** 2, 1e-9))
        return unit(start + share * (end * np.exp(-1j * np.angle(likeness)) - start))

    plain = unit(np.eye(len(taps), dtype=complex)[0])
    # Prediction is the more exact for dense constellations, but wrong for early echoes and repetitive data.
    predicted = plain.copy()
    predicted[_PAST] = -np.linalg.solve(covariance[_PAST, _PAST], covariance[_PAST, 0]) * plain[0]
    predicted = towards(plain, unit(predicted), 6 / count)
    start = weights = min(plain, predicted, key=lambda weights: _kurtosis(output(weights), real))

    for _ in range(_ITERATIONS):
        symbols = output(weights)
        # The cap keeps an impulse from steering the filter.
        target = (
            symbols.real * (3 - np.minimum(symbols.real**2, 5))
            if real
            else symbols * (2 - np.minimum(squared(symbols), 4))
        )
        weights, last = unit(inverse @ (conjugates @ target.astype(np.complex64))), weights
        if abs(np.vdot(last, covariance @ weights)) > 1 - 2e-5:
            break
    pull = np.vdot(symbols, target).real / count
    if pull > 0.05 and _kurtosis(output(weights), real) < _kurtosis(output(start), real):
        start = towards(start, weights, 1.5 * len(taps) * (squared(target).mean() / pull**2 - 1) / count)
    return output(start)


def _kurtosis(symbols: np.ndarray, real: bool) -> float:
    power = squared(symbols)
    return float((power**2).mean() - (np.mean(symbols**2).real ** 2 if real else 0))
