"""Follows a carrier without knowing the constellation.

Multiplying the phase by the constellation's order of symmetry strips the data and leaves a tone.
Several orders and weightings are tried, and the one with the clearest tone is followed.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft, special

from gr_amcdistill.receiver.smoothing import neighbour_sums
from gr_amcdistill.receiver.stretch import squared
from gr_amcdistill.signals.constellations import constellation
from gr_amcdistill.signals.filters import phasor

# The class that a detector is tuned to, its order, and the Es/N0 in dB that sets how sharply it picks radii.
_DETECTORS = (
    ("BPSK", 2, 3), ("QPSK", 4, 6), ("16QAM", 4, 16), ("32QAM", 4, 20), ("128QAM", 4, 20), ("256QAM", 4, 22),
    ("8QAM-DIA", 4, 15), ("8QAM-CIR", 7, 15), ("8PSK", 8, 12), ("16APSK", 12, 17), ("32APSK", 12, 22),
    ("16PSK", 16, 18), ("32APSK", 16, 20), ("256APSK", 32, 26),
)  # fmt: skip
_ORDERS = np.array([order for _, order, _ in _DETECTORS])
_RADII = (np.arange(96) + 0.5) / 40
_MAX_OFFSET = 0.09  # of the symbol rate; pi/2-BPSK would pass for BPSK at 0.25
_TURNING_QPSK = 1  # the detector that may be any offset away, so that pi/4-DQPSK becomes the QPSK that it is
_SEGMENTS = (48, 192, 1024)  # symbols over which the frequency is taken as steady, besides the whole
_SMOOTHING = (6, 16, 48, 144, 432, 1300)


class Lock(NamedTuple):
    correction: np.ndarray  # multiplies the symbols
    coherence: float  # of the tone, from 0 to 1


@lru_cache(maxsize=1)
def _weights() -> np.ndarray:
    """E[cos(order x angle) | radius] for each detector, which is the best weight for a weak tone."""
    rows = []
    for label, order, snr_db in _DETECTORS:
        noise = 1 / (1 + 10 ** (snr_db / 10))
        points = constellation(label) * np.sqrt(1 - noise)
        radii, ring = np.unique(abs(points).round(4), return_inverse=True)
        nearness = special.softmax(-((_RADII[:, None] - radii) ** 2) / noise, axis=1)
        sharpness = 2 * _RADII[:, None] * radii / noise
        tone = nearness * special.ive(order, sharpness) @ np.bincount(ring, np.cos(order * np.angle(points)))
        rows.append(tone / (nearness * special.i0e(sharpness) @ np.bincount(ring)))
    return np.array(rows, np.float32)


def lock_carrier(symbols: np.ndarray, real_only: bool = False) -> Lock:
    """For symbols of unit power. A real constellation ends up on the real axis."""
    orders = _ORDERS[:1] if real_only else _ORDERS
    turns = np.angle(symbols) / np.float32(2 * np.pi)
    harmonics = {order: phasor(order * turns) for order in set(orders.tolist())}
    weights = _weights()[: len(orders), np.minimum(abs(symbols) * 40, len(_RADII) - 1).astype(int)]
    weights /= np.sqrt((weights**2).mean(axis=1, keepdims=True)) + 1e-12
    tones = weights * np.array([harmonics[order] for order in orders.tolist()])

    counts = sorted({1, *(len(symbols) // length for length in _SEGMENTS)} - {0})
    _, detector, frequencies = max((_ridge(tones, orders, count) for count in counts), key=lambda ridge: ridge[0])
    drift = np.cumsum(frequencies)
    tone = tones[detector] * phasor(-drift)
    directions = (sums / (abs(sums) + 1e-12) for sums in neighbour_sums(tone, _SMOOTHING))
    coherence, direction = max(((np.vdot(d, tone).real / len(tone), d) for d in directions), key=lambda fit: fit[0])
    wander = np.cumsum(np.angle(direction * np.append(np.complex64(1), direction[:-1]).conj()), dtype=float)
    return Lock(phasor(-(drift + wander / (2 * np.pi)) / orders[detector]), float(coherence))


def _ridge(tones: np.ndarray, orders: np.ndarray, count: int) -> tuple[float, int, np.ndarray]:
    """The strongest path through a spectrogram of `count` segments: its evidence, detector, and frequencies."""
    length = tones.shape[1] // count
    size = fft.next_fast_len(2 * length)
    segments = tones[:, : count * length].reshape(len(tones), count, length).swapaxes(0, 1)
    power = squared(fft.fft(segments, size)) / np.float32(length)
    allowed = abs(fft.fftfreq(size)) <= _MAX_OFFSET * orders[:, None]
    allowed[_TURNING_QPSK : _TURNING_QPSK + 1] = True

    # Viterbi's algorithm, where the frequency moves by at most one bin from a segment to the next.
    totals = power * allowed
    wrapped = np.empty((len(tones), size + 2), np.float32)
    for n in range(1, count):
        wrapped[:, 1:-1], wrapped[:, 0], wrapped[:, -1] = totals[n - 1], totals[n - 1, :, -1], totals[n - 1, :, 0]
        totals[n] += np.maximum(np.maximum(wrapped[:, :-2], wrapped[:, 2:]), totals[n - 1])
    detector, place = divmod(int(totals[-1].argmax()), size)
    mean = max(float(totals[-1, detector, place]) / count, 1)
    evidence = count * (mean - 1 - np.log(mean)) - 0.7 * (count - 1) - np.log(size)

    path = [place]
    for row in totals[-2::-1, detector] if count > 1 else ():
        path.append(max((path[-1], path[-1] - 1, path[-1] + 1), key=lambda k: row[k % size]))
    bins = np.array(path[::-1])
    left, peak, right = np.sqrt(power[np.arange(count), detector, (bins + np.array([[-1], [0], [1]])) % size])
    between = np.clip((right - left) / (2 * np.maximum(2 * peak - left - right, 1e-6)), -0.5, 0.5)
    frequencies = (bins + between) / size
    frequencies -= np.round(frequencies.mean())
    return evidence, detector, np.interp(np.arange(tones.shape[1]), (np.arange(count) + 0.5) * length, frequencies)
