"""Signals that are none of a symbol model's classes, so that it learns to say UNKNOWN."""

from collections.abc import Callable

import numpy as np

from gr_amcdistill.signals.constellations import constellation
from gr_amcdistill.signals.filters import filter_at, phasor, shaping_bank
from gr_amcdistill.signals.impairments import white_noise
from gr_amcdistill.signals.modulators import MODULATORS, Shape, frequency_shift
from gr_amcdistill.signals.payloads import varied_payload


def shaped(symbols: np.ndarray, shape: Shape, square: bool = False) -> np.ndarray:
    """Symbols as pulses, the first of which peaks at sample 0."""
    count, step = int(len(symbols) * shape.samples_per_symbol), 1 / shape.samples_per_symbol
    if step == 1:
        return symbols.astype(np.complex64)
    if square:
        # Each sample is the mean over its own time, as behind a receiver's filter.
        edges = (np.arange(count + 1) - 0.5) * step + 0.5
        areas = np.interp(edges, np.arange(len(symbols) + 1), np.append(0, np.cumsum(symbols, dtype=complex)))
        return (np.diff(areas) / step).astype(np.complex64)
    return filter_at(symbols, shaping_bank(shape.rolloff), 0, step, count)


def _turning(count: int, shape: Shape, rng: np.random.Generator) -> np.ndarray:
    """pi/2-BPSK."""
    return shaped(varied_payload(constellation("BPSK"), count, rng).symbols * phasor(np.arange(count) / 4), shape)


def _amplitude_keyed(count: int, shape: Shape, rng: np.random.Generator) -> np.ndarray:
    levels = np.linspace(rng.choice([0, 0, 0, 0.3]), 1, rng.choice([2, 2, 2, 4]), dtype=np.complex64)
    symbols = varied_payload(levels, count, rng).symbols
    if rng.random() < 0.5:
        # Manchester or pulse-width coding.
        chips = [symbols, 1 - symbols] if rng.random() < 0.5 else [np.ones(count), symbols, np.zeros(count)]
        symbols = np.stack(chips, axis=1).ravel()[:count]
    return shaped(symbols, shape, square=rng.random() < 0.7)


def frequency_keyed(count: int, shape: Shape, rng: np.random.Generator) -> np.ndarray:
    levels = rng.choice([2, 2, 2, 4])
    index = rng.choice([0.5, 0.5, 1, rng.uniform(0.25, 1.6)]) / np.sqrt(levels - 1)
    smoothing = None if rng.random() < 0.4 else int(rng.integers(3, 8)) / 10
    waveform = frequency_shift(shape, rng, index=index, levels=levels, bandwidth_time=smoothing)
    return waveform(int(count * shape.samples_per_symbol))


def _from_transmitter(count: int, shape: Shape, rng: np.random.Generator) -> np.ndarray:
    label = rng.choice(["OQPSK", "OQPSK", "OQPSK", "FM", "DSB-AM", "SSB-AM", "256PSK"])
    return MODULATORS[label](shape, rng)(int(count * shape.samples_per_symbol))


def _tones(count: int, shape: Shape, rng: np.random.Generator) -> np.ndarray:
    """A bare carrier or a few, one under a test tone, or a repeating chirp."""
    time = np.arange(int(count * shape.samples_per_symbol)) / shape.samples_per_symbol
    if (style := rng.random()) < 0.4:
        return phasor(rng.uniform(-0.5, 0.5, (rng.integers(1, 5), 1)) * rng.choice([0.1, 1]) * time).sum(axis=0)
    wave, period = np.sin(2 * np.pi * rng.uniform(0.05, 0.5) * time), rng.uniform(8, 512)
    if style < 0.8:
        return phasor(rng.uniform(0.05, 0.5) * wave) if style < 0.6 else (1 + rng.random() * wave).astype(np.complex64)
    return phasor((time % period - period / 2) ** 2 / period / 2)


def _gaussian(count: int, shape: Shape, rng: np.random.Generator) -> np.ndarray:
    """Symbols with no constellation, which is how noise and OFDM look to the receiver."""
    return shaped(white_noise(count, 1, rng), shape)


# Each takes a number of symbols, and is listed as often as it should be drawn.
OTHERS: tuple[Callable[[int, Shape, np.random.Generator], np.ndarray], ...] = (
    *2 * [_turning, _amplitude_keyed, frequency_keyed, frequency_keyed, _from_transmitter],
    _tones,
    _gaussian,
)
