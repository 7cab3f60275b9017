"""Doppler drift so fast that a signal leaves its own band, as from a low satellite that nobody is tracking."""

from dataclasses import replace

import numpy as np
from scipy import fft

from gr_amcdistill.receiver.bands import Band
from gr_amcdistill.receiver.stretch import Stretch, pooled, squared
from gr_amcdistill.signals.filters import phasor

_SEGMENTS, _CELLS = 12, 64
_LEAST_SYMBOLS = 600
_LEAST_DRIFT = 0.04  # of the band's width over the stretch; the carrier tracker follows less


def without_drift(stretch: Stretch, band: Band) -> tuple[Stretch, float]:
    """The signal held at its frequency at mid-time, and the drift that was taken out, in frequency a sample."""
    length = len(stretch.samples) // _SEGMENTS
    if stretch.duration * band.width < _LEAST_SYMBOLS:
        return stretch, 0
    size = min(length, 1024)
    segments = stretch.samples[: length * _SEGMENTS].reshape(_SEGMENTS, length)[:, :size]
    frequencies = stretch.centre + fft.fftshift(fft.fftfreq(size, stretch.step))
    cell = max(1, size // _CELLS)
    levels = np.array([pooled(row, cell) for row in fft.fftshift(squared(fft.fft(segments)), 1)], float)
    frequencies = pooled(frequencies, cell)
    weights = np.maximum(levels - np.median(levels, axis=1, keepdims=True), 0) * (
        abs(frequencies - band.centre) < band.width
    )
    centres = weights @ frequencies / (weights.sum(axis=1) + 1e-30)

    places = np.arange(_SEGMENTS) - (_SEGMENTS - 1) / 2
    slope = centres @ places / (places @ places)
    scatter = np.std(centres - slope * places)
    if abs(slope) * _SEGMENTS < max(_LEAST_DRIFT * band.width, 8 * scatter):
        return stretch, 0
    drift = float(slope / (length * stretch.step))
    time = (np.arange(len(stretch.samples)) - len(stretch.samples) / 2) * stretch.step
    return replace(stretch, samples=stretch.samples * phasor(-drift / 2 * time**2)), drift
