"""The matched filter and the likelihood, for a receiver that knows each frame's parameters."""

from collections.abc import Sequence

import numpy as np

from gr_amcdistill.errors import AmcError
from gr_amcdistill.likelihood import posteriors
from gr_amcdistill.signals.filters import filter_at, matched_bank, phasor, pulse_tails

_FILTER_ERROR = 3e-5  # the least variance that our filters leave on a symbol
_SYMBOLS_TO_OUTWEIGH = 12  # clean ones, for each noise variance of error on a symbol at the edge


def likelihood_labels(frames: np.ndarray, parameters: np.ndarray, linear_labels: Sequence[str]) -> np.ndarray:
    """The posterior over `linear_labels` of fading-free frames."""
    p, length = parameters, frames.shape[1]
    if p["phase"].any() or p["carrier_offset"].any():
        frames = frames * phasor(-p["phase"][:, None] / (2 * np.pi) - p["carrier_offset"][:, None] * np.arange(length))
    spacing = p["samples_per_symbol"] / (1 + 1e-6 * p["clock_offset_ppm"])
    rolloffs = np.where(spacing == 1, 1, p["rolloff"])  # Bare symbols have no tails, and a roll-off of 1 has the least.
    margin, variance = _margins(rolloffs, p["noise_variance"] / p["amplitude"] ** 2 / spacing, length / spacing)
    first = margin * spacing + p["symbol_offset"] % spacing
    counts = np.floor((length - first) / spacing + 1e-9) + 1 - margin
    if counts.min() < 1:
        raise AmcError(f"a frame of {length} samples holds no whole symbol at {spacing.max():g} samples per symbol.")

    result = np.empty((len(frames), len(linear_labels)), np.float32)
    shapes = np.stack([p["samples_per_symbol"], p["rolloff"], counts], axis=1)
    for samples_per_symbol, rolloff, count in set(map(tuple, shapes.tolist())):
        rows = np.flatnonzero((shapes == (samples_per_symbol, rolloff, count)).all(axis=1))
        chosen = frames if len(rows) == len(frames) else frames[rows]
        symbols = filter_at(chosen, matched_bank(samples_per_symbol, rolloff), first[rows], spacing[rows], int(count))
        symbols /= (p["amplitude"][rows] * spacing[rows] / samples_per_symbol).astype(np.float32)[:, None]
        result[rows] = posteriors(symbols, variance[rows], linear_labels)
    return result


def _margins(rolloffs: np.ndarray, variance: np.ndarray, symbols: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many symbols to leave out at each edge, and the noise variance to assume for the rest.

    An edge cuts the pulses near it. At high SNR that error is far above the noise, and would favour denser classes.
    """
    margin, variance = np.empty(len(variance), int), variance.copy()
    for rolloff in set(rolloffs.tolist()):
        rows, tails = rolloffs == rolloff, pulse_tails(rolloff)
        tolerance = np.maximum(symbols[rows] / _SYMBOLS_TO_OUTWEIGH, 1)
        floored = np.maximum(variance[rows], max(_FILTER_ERROR, 10 * tails[-1]))
        needed = np.searchsorted(-tails, -floored * tolerance)
        margin[rows] = np.maximum(1, np.minimum(needed, symbols[rows] // 4))
        variance[rows] = np.maximum(floored, tails[margin[rows]] / tolerance)
    return margin, variance
