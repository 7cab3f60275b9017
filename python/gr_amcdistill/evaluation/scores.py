"""Counts of right answers, overall, by SNR and by class."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from gr_amcdistill.datasets.format import Batch


class Scores:
    def __init__(self, data_labels: Sequence[str], model_labels: Sequence[str], has_ceiling: bool) -> None:
        self.frames = 0
        self._labels, self._has_ceiling = data_labels, has_ceiling
        self._model_column = np.array([model_labels.index(label) for label in data_labels])
        # Frames, the model's right answers, and the likelihood's.
        self._by_snr: defaultdict[int, np.ndarray] = defaultdict(lambda: np.zeros(3))
        self._by_class: defaultdict[int, np.ndarray] = defaultdict(lambda: np.zeros(3))

    def add(self, batch: Batch, probabilities: np.ndarray) -> None:
        right = (probabilities.argmax(axis=1) == self._model_column[batch.labels]) & (probabilities.sum(axis=1) > 0)
        counts = np.stack([np.ones(len(batch)), right, batch.posteriors.argmax(axis=1) == batch.labels], axis=1)
        snr_db = 2 * np.floor(batch.parameters["snr_db"] / 2 + 0.5).astype(int)
        for tally, keys in ((self._by_snr, snr_db), (self._by_class, batch.labels)):
            for key in np.unique(keys).tolist():
                tally[key] += counts[keys == key].sum(axis=0)
        self.frames += len(batch)
        # A faded frame's label comes from its twin, which no receiver sees.
        self._has_ceiling &= batch.twins is batch.frames

    def summary(self) -> dict[str, Any]:
        return {
            **self._shares(sum(self._by_class.values(), np.zeros(3))),
            "by_snr": [{"snr_db": snr_db, **self._shares(self._by_snr[snr_db])} for snr_db in sorted(self._by_snr)],
            "by_class": {self._labels[n]: self._shares(self._by_class[n]) for n in sorted(self._by_class)},
        }

    def _shares(self, counts: np.ndarray) -> dict[str, Any]:
        frames, right, best = counts.tolist()
        return {
            "frames": int(frames),
            "accuracy": right / frames,
            "ceiling": best / frames if self._has_ceiling else None,
        }
