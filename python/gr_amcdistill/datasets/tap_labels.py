"""The likelihood of a faded frame whose taps are known.

The filter matched to the taps loses nothing. An unbiased MMSE equaliser for the channel at each symbol removes most of
the interference that it leaves, and the rest counts as noise. Flat fading leaves none, so there it is exact.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gr_amcdistill.datasets.soft_labels import Alike, LinearFrames
from gr_amcdistill.likelihood import log_likelihoods, softmax

_SEGMENT = 16  # symbols that share a noise variance: one vector of the kernel
_SPANS = 4  # The equaliser reaches this many times as far as the channel.
_DEEPEST_NULL = 0.01  # that it tries to fill, as a share of the mean power. A deeper one needs a longer equaliser.


def label_with_taps(
    soft: np.ndarray, linear: LinearFrames, frames: np.ndarray, rows: np.ndarray, delays: np.ndarray, taps: np.ndarray
) -> None:
    """Writes the posteriors of these faded rows into `soft`. `delays` and `taps` are their marks."""
    profiles = defaultdict(list)
    for place in np.flatnonzero(np.isin(rows, linear.rows)):
        profiles[tuple(delays[place].tolist()), len(taps[place])].append(place)
    for (whole_delays, _), places in profiles.items():
        gains = np.stack(list(taps[places])).astype(np.complex64).reshape(len(places), len(whole_delays), -1)
        for group in linear.groups(frames.shape[1], rows[places]):
            own = gains[np.searchsorted(rows[places], group.rows)]
            symbols, variance = _equalised(group, frames, whole_delays, own)
            soft[group.rows[:, None], linear.columns] = softmax(_summed(symbols, variance, linear.names))


def _equalised(
    group: Alike, frames: np.ndarray, delays: tuple[int, ...], gains: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Symbols and their noise variances, [frames, T] each, given gains [frames, taps, knots]."""
    times = group.first[:, None] + np.mean(delays) + group.spacing[:, None] * np.arange(group.length)
    knots = gains.shape[2] - 1
    place = (times * knots / frames.shape[1]).clip(0, knots * (1 - 1e-9))
    gains, rows, before = gains.transpose(0, 2, 1), np.arange(len(gains))[:, None], place.astype(int)
    taps = gains[rows, before] + np.diff(gains, axis=1)[rows, before] * (place - before)[..., None].astype(np.float32)
    combined = (taps.conj() * np.stack([group.symbols(frames, delay) for delay in delays], axis=2)).sum(axis=2)

    # Echoes of the last symbols fall past the frame.
    seen = max(1, group.length - int(np.ceil(max(delays) / group.spacing[0])))
    combined, taps = combined[:, :seen], taps[:, :seen]

    p = group.parameters
    responses, transform = _spectra(p["samples_per_symbol"][0].item(), p["rolloff"][0].item(), delays)
    size, bins = transform.shape
    aliases = np.square(abs(_times(taps, responses)))
    folded = aliases[..., :bins] + aliases[..., bins:]
    noise = group.variance[:, None].astype(np.float32)
    floor = noise[..., None] + _DEEPEST_NULL * folded.mean(axis=2, keepdims=True)
    padding = (size // 2, size // 2 - 1)
    inside = sliding_window_view(np.pad(np.ones(seen, np.float32), padding), size)
    weights = _times((1 / (folded + floor)).astype(np.complex64), transform.T) * inside

    # The variance is that of the equaliser as it is, short and cut by the frame's edges.
    response = _times(weights, transform.conj())
    overall = response * folded
    gain = overall.mean(axis=2) + 1e-20
    interference = np.square(abs(overall - gain[..., None])).mean(axis=2)
    variance = (interference + noise * (overall * response.conj()).real.mean(axis=2)) / np.square(abs(gain))
    symbols = (weights * sliding_window_view(np.pad(combined, ((0, 0), padding)), size, axis=1)).sum(axis=2) / gain
    edge = min(2 * int(np.ceil((max(delays) - min(delays)) / group.spacing[0])), seen // 4)
    return symbols[:, edge : seen - edge], variance[:, edge : seen - edge]


def _times(vectors: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """As one product, which is far faster than one for each frame."""
    return (vectors.reshape(-1, len(matrix)) @ matrix).reshape(*vectors.shape[:2], -1)


@lru_cache(maxsize=64)
def _spectra(samples_per_symbol: float, rolloff: float, delays: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Each tap's response through the pulse, over both aliases of the symbol rate; and the equaliser's DFT."""
    size = min(2 * _SPANS * int(np.ceil((max(delays) - min(delays)) / samples_per_symbol + 1)), 64)
    bins = 3 * size // 2
    cycles = (np.arange(2 * bins) + 0.5) / bins - 1  # a symbol
    pulse = np.cos(np.pi / 2 * np.clip((abs(cycles) - 0.5) / max(rolloff, 1e-9) + 0.5, 0, 1))
    responses = pulse * np.exp(-2j * np.pi * np.outer(delays, cycles) / samples_per_symbol)
    transform = np.exp(-2j * np.pi * np.outer(np.arange(size) - size // 2, cycles[bins:]))
    return responses.astype(np.complex64), transform.astype(np.complex64)


def _summed(symbols: np.ndarray, variance: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """Log-likelihoods [frames, K] of symbols whose noise changes along the frame."""
    total = np.zeros((len(symbols), len(names)))
    for start in range(0, symbols.shape[1], _SEGMENT):
        part = slice(start, start + _SEGMENT)
        total += log_likelihoods(symbols[:, part], variance[:, part].mean(axis=1), names)
    return total
