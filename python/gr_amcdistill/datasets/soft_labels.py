"""The matched filter and the likelihood, for a receiver that knows each frame's parameters."""

import copy
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gr_amcdistill.errors import AmcError
from gr_amcdistill.likelihood import posteriors
from gr_amcdistill.likelihood.attack import misleading_change
from gr_amcdistill.signals.constellations import is_linear
from gr_amcdistill.signals.filters import filter_at, matched_bank, phasor, pulse_tails
from gr_amcdistill.signals.power import mean_power, perturbation_bound

_FILTER_ERROR = 3e-5  # the least variance that our filters leave on a symbol
_SYMBOLS_TO_OUTWEIGH = 12  # clean ones, for each noise variance of error on a symbol at the edge


class Alike(NamedTuple):
    """Frames with the same pulse and the same number of whole symbols."""

    rows: np.ndarray
    parameters: np.ndarray
    first: np.ndarray  # the first whole symbol's time, in samples
    spacing: np.ndarray
    length: int  # in symbols
    variance: np.ndarray  # of the noise on a symbol of unit power

    def symbols(self, frames: np.ndarray, delay: int = 0) -> np.ndarray:
        """These rows of all the frames, through the matched filter, with the channel's gain and carrier undone."""
        p = self.parameters
        samples_per_symbol, rolloff = p["samples_per_symbol"][0].item(), p["rolloff"][0].item()
        chosen = frames if len(self.rows) == len(frames) else frames[self.rows]
        if p["phase"].any() or p["carrier_offset"].any():
            turns = p["phase"][:, None] / (2 * np.pi) + p["carrier_offset"][:, None] * np.arange(frames.shape[1])
            chosen = chosen * phasor(-turns)
        bank = matched_bank(samples_per_symbol, rolloff)
        symbols = filter_at(chosen, bank, self.first + delay, self.spacing, self.length)
        symbols *= (samples_per_symbol / p["amplitude"] / self.spacing).astype(np.float32)[:, None]
        return symbols


class LinearFrames:
    """The frames of a batch that have a likelihood. Linear classes share a posterior, and the rest are one-hot."""

    def __init__(self, classes: Sequence[str], true_labels: np.ndarray, parameters: np.ndarray) -> None:
        self.columns = np.array([number for number, label in enumerate(classes) if is_linear(label)], int)
        self.names = [classes[number] for number in self.columns]
        self.rows = np.flatnonzero(np.isin(true_labels, self.columns))
        self._true_labels, self._parameters = true_labels, parameters

    def parts(self, least: int) -> list["LinearFrames"]:
        """These frames in equal parts, each of at least `least` if there are so many."""
        shares = np.array_split(self.rows, max(1, len(self.rows) // least))
        parts = [copy.copy(self) for _ in shares]
        for part, rows in zip(parts, shares, strict=True):
            part.rows = rows
        return parts

    def groups(self, frame_length: int, rows: np.ndarray | None = None) -> Iterator[Alike]:
        rows = self.rows if rows is None else rows
        p = self._parameters[rows]
        spacing = p["samples_per_symbol"] / (1 + 1e-6 * p["clock_offset_ppm"])
        rolloffs = np.where(spacing == 1, 1, p["rolloff"])  # Bare symbols have no tails, and 1 has the least.
        noise = p["noise_variance"] / p["amplitude"] ** 2 / spacing
        margin, variance = _margins(rolloffs, noise, frame_length / spacing)
        first = margin * spacing + p["symbol_offset"] % spacing
        counts = np.floor((frame_length - first) / spacing + 1e-9) + 1 - margin
        if (counts < 1).any():
            raise AmcError(
                f"a frame of {frame_length} samples holds no whole symbol at {spacing.max():g} samples per symbol."
            )
        shapes = np.stack([p["samples_per_symbol"], p["rolloff"], counts], axis=1)
        for shape in sorted(set(map(tuple, shapes.tolist()))):
            at = np.flatnonzero((shapes == shape).all(axis=1))
            yield Alike(rows[at], p[at], first[at], spacing[at], int(shape[2]), variance[at])

    def label(self, soft: np.ndarray, frames: np.ndarray, perturbations: np.ndarray | None = None) -> None:
        """Writes the posteriors of fading-free frames into `soft`. A perturbation counts as more noise."""
        for group in self.groups(frames.shape[1]):
            symbols, variance = group.symbols(frames), group.variance
            if perturbations is not None:
                change = group.symbols(perturbations)
                symbols, variance = symbols + change, variance + mean_power(change)
            soft[group.rows[:, None], self.columns] = posteriors(symbols, variance, self.names)

    def label_attacked(
        self, soft: np.ndarray, frames: np.ndarray, spr_db: float, steps: int, step: float, rng: np.random.Generator
    ) -> None:
        """The same, after PGD on their symbols against the likelihood."""
        for group in self.groups(frames.shape[1]):
            symbols, bound = group.symbols(frames), perturbation_bound(1.0, spr_db)
            truth = np.searchsorted(self.columns, self._true_labels[group.rows])
            variance = group.variance + 2 * bound**2
            change = misleading_change(symbols, variance, self.names, truth, bound, steps, step, rng)
            variance = group.variance + mean_power(change)
            soft[group.rows[:, None], self.columns] = posteriors(symbols + change, variance, self.names)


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
