"""Cuts a marked stream of symbols into frames, each with its true class and its condition."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gr_amcdistill.datasets.format import Batch
from gr_amcdistill.errors import AmcError
from gr_amcdistill.signals.marks import Marks, joined


def symbol_batch(frames: np.ndarray, labels: np.ndarray, classes: int, conditions: np.ndarray) -> Batch:
    """A distorting link has no exact likelihood, so the posteriors are the true classes."""
    certain = np.eye(classes, dtype=np.float32)[labels]
    parameters = np.empty(len(frames), [("condition", conditions.dtype)])
    parameters["condition"] = conditions
    return Batch(frames, frames, labels.astype(np.int16), certain, certain, parameters)


class SymbolLabeller:
    """Takes a frame at each `modulation` mark. Its condition is the `voltage_mv` in force, if there is one."""

    truth_keys = ("modulation", "voltage_mv")

    def __init__(self, labels: Sequence[str], frame_length: int) -> None:
        self._labels, self._length = list(labels), frame_length
        self._symbols = np.empty(0, np.complex64)
        self._start = 0  # of the held symbols, in the stream
        self._marks: Marks = {}

    def push(self, symbols: np.ndarray, twin: np.ndarray | None, marks: Marks) -> Batch | None:
        """The frames that these symbols complete. Marks may come before their symbols do."""
        self._marks = joined(self._marks, {key: marks[key] for key in self.truth_keys if key in marks})
        self._symbols = np.concatenate([self._symbols, symbols])
        if len(self._symbols) <= self._length:
            return None
        if "modulation" not in self._marks:
            raise AmcError("the stream has no `modulation` tag. The labeller needs our Transmitter upstream.")
        offsets, names = self._marks["modulation"]
        whole = offsets + self._length <= self._start + len(self._symbols)
        if (np.diff(offsets) != self._length).any() or (not whole.any() and len(self._symbols) > 2 * self._length):
            raise AmcError(f"the transmitter and the labeller must both use frame_length {self._length}.")
        if not whole.any():
            return None
        batch = self._labelled(offsets[whole], names[whole].tolist())
        end = offsets[whole][-1] + self._length
        self._symbols, self._start = self._symbols[end - self._start :], end
        self._marks["modulation"] = self._marks["modulation"].where(~whole)
        if voltages := self._marks.get("voltage_mv"):
            in_force = max(0, np.searchsorted(voltages.offsets, end, "right") - 1)
            self._marks["voltage_mv"] = voltages.where(slice(in_force, None))
        return batch

    def _labelled(self, starts: np.ndarray, names: list[str]) -> Batch:
        if strangers := set(names) - set(self._labels):
            raise AmcError(f"the stream carries {min(strangers)}, which is not among the labeller's classes.")
        frames = sliding_window_view(self._symbols, self._length)[starts - self._start]
        if not np.isfinite(frames.view(np.float32)).all():
            raise AmcError("the stream holds NaN or infinite samples, which cannot be labelled.")
        conditions = np.zeros(len(starts), "<U12")
        if "voltage_mv" in self._marks:
            conditions[:] = [f"{voltage:g} mV" for voltage in self._marks["voltage_mv"].in_force(starts).tolist()]
        return symbol_batch(
            frames, np.array([self._labels.index(name) for name in names]), len(self._labels), conditions
        )
