"""Symbol sequences as real links send them: with biased data, preambles, pilots and idle patterns."""

from typing import NamedTuple

import numpy as np

from gr_amcdistill.signals.constellations import apsk, constellation

# Points on each ring, and the ranges of their radii. They span DVB-S2's code rates, and somewhat more.
_APSK_RINGS = {"16APSK": ((4, 12), [1, 2.2], [1, 3.3]), "32APSK": ((4, 12, 16), [1, 2.3, 3.9], [1, 3.0, 5.5])}


class Payload(NamedTuple):
    symbols: np.ndarray
    random: np.ndarray  # which of them are even, independent draws from the constellation


def varied_points(label: str, rng: np.random.Generator) -> np.ndarray:
    """A class's constellation. Standards differ in the sizes and turns of APSK's rings."""
    if label not in _APSK_RINGS or rng.random() < 0.35:
        return constellation(label)
    counts, smallest, largest = _APSK_RINGS[label]
    share = np.clip(rng.random() + rng.normal(0, 0.15, len(counts)), 0, 1)
    steps = rng.integers(2, size=len(counts)) / 2 if rng.random() < 0.8 else rng.random(len(counts))
    return apsk(counts, smallest + share * np.subtract(largest, smallest), steps)


def varied_payload(points: np.ndarray, count: int, rng: np.random.Generator) -> Payload:
    symbols, random = rng.choice(points, count), np.ones(count, bool)
    if (style := rng.random()) < 0.12:
        bits = (rng.permutation(len(points))[:, None] >> np.arange(8) & 1).sum(axis=1)
        odds = np.exp(rng.normal(0, 1.0 if len(points) == 2 else 0.45) * bits)
        symbols, random[:] = rng.choice(points, count, p=odds / odds.sum()), False
    elif style < 0.17:
        # A signal generator's test sequence, or a beacon's message, repeats.
        symbols, random[:] = np.resize(symbols[: rng.choice([127, 255, 511, 1023])], count), False
    elif style < 0.22 and len(points) == 2:
        symbols[1::2], random[1::2] = -symbols[:-1:2], False  # Manchester coding
    elif style < 0.24:
        pilots = np.arange(count) % rng.integers(12, 60) == 0
        symbols[pilots], random[pilots] = rng.choice(_marker_points(points, rng), pilots.sum()), False

    for _ in range(rng.choice(3, p=[0.72, 0.2, 0.08])):
        length = 1 + int(count * rng.uniform(0.15, 0.85 if len(points) <= 4 else 0.45) ** 2)
        start = rng.choice([0, rng.integers(count - length + 1)])
        markers = _marker_points(points, rng)
        pattern = rng.choice(markers, rng.choice([1, 2, 4, 8, 16, length]))
        if rng.random() < 0.35:
            pattern = np.repeat([markers[0], -markers[0]], rng.choice([1, 1, 2]))
        symbols[start : start + length], random[start : start + length] = np.resize(pattern, length), False
    return Payload(symbols, random)


def _marker_points(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What preambles and pilots are made of: a few of the constellation's points, or plain PSK."""
    if len(points) <= 8 or not points.imag.any() or rng.random() < 0.4:
        return rng.choice(points, min(len(points), rng.choice([2, 4])), replace=False)
    return constellation("QPSK")[:: rng.choice([1, 3])]


def coded_levels(levels: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Evenly spaced values from -1 to 1, as a keyed link sends them. Some spread each group of bits over many chips."""
    points = np.linspace(-1, 1, levels, dtype=np.float32)
    if levels == 2 and rng.random() < 0.08:
        words = rng.choice(points, (rng.choice([1, 8]), rng.choice([11, 15, 32])))
        return rng.choice(np.concatenate([words, -words]), count // words.shape[1] + 1).ravel()[:count]
    return varied_payload(points, count, rng).symbols.real
