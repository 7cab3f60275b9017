"""Counts of right answers: overall, by SNR or condition, by class and by confidence."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from gr_amcdistill.datasets.format import Batch

_CONFIDENCE_BINS = 15


def is_right(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return (probabilities.argmax(axis=1) == truth) & (probabilities.sum(axis=1) > 0)


class Scores:
    """`columns` are the places of the frames' classes among the model's."""

    def __init__(
        self, model_labels: Sequence[str], columns: np.ndarray, has_ceiling: bool, short_echoes: bool = False
    ) -> None:
        self._labels, self._columns, self._has_ceiling = model_labels, columns, has_ceiling
        self._short_echoes = short_echoes
        # Frames, and the right answers of the model, of the likelihood, and of the model under attack.
        self._by_snr: defaultdict[int, np.ndarray] = defaultdict(lambda: np.zeros(4))
        self._by_class: defaultdict[int, np.ndarray] = defaultdict(lambda: np.zeros(4))
        self._by_condition: defaultdict[str, np.ndarray] = defaultdict(lambda: np.zeros(4))
        self._attacked = False
        self._confusion = np.zeros((len(model_labels), len(model_labels)), int)
        self._by_confidence = np.zeros((_CONFIDENCE_BINS, 3))  # frames, confidence, right answers

    def add(self, batch: Batch, probabilities: np.ndarray, survived: np.ndarray | None = None) -> None:
        truth = self._columns[batch.labels]
        right, best = is_right(probabilities, truth), batch.tap_posteriors.argmax(axis=1) == batch.labels
        # With longer echoes, the equaliser behind a faded frame's label can be beaten.
        self._has_ceiling &= self._short_echoes or not batch.faded
        self._attacked = survived is not None
        counts = np.stack([np.ones(len(batch)), right, best, right if survived is None else survived], axis=1)
        if "condition" in (batch.parameters.dtype.names or ()):
            grouped: Any = self._by_condition, batch.parameters["condition"]
        else:
            grouped = self._by_snr, 2 * np.floor(batch.parameters["snr_db"] / 2 + 0.5).astype(int)
        for tally, keys in (grouped, (self._by_class, truth)):
            for key in dict.fromkeys(keys.tolist()):
                tally[key] += counts[keys == key].sum(axis=0)

        answered = probabilities.sum(axis=1) > 0
        confidence = probabilities[answered].max(axis=1)
        np.add.at(self._confusion, (truth[answered], probabilities[answered].argmax(axis=1)), 1)
        bins = np.minimum(confidence * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(int)
        np.add.at(self._by_confidence, bins, np.stack([np.ones(len(bins)), confidence, right[answered]], axis=1))

    def summary(self) -> dict[str, Any]:
        frames, confidence, right = self._by_confidence.T
        return {
            **self._shares(sum(self._by_class.values(), np.zeros(4))),
            "calibration_error": float(abs(confidence - right).sum() / max(frames.sum(), 1)),
            "by_snr": [{"snr_db": snr_db, **self._shares(self._by_snr[snr_db])} for snr_db in sorted(self._by_snr)],
            "by_condition": [
                {"condition": name, **self._shares(counts)} for name, counts in self._by_condition.items()
            ],
            "by_class": {self._labels[n]: self._shares(self._by_class[n]) for n in sorted(self._by_class)},
            "by_confidence": [
                {"frames": int(count), "confidence": claimed / count, "accuracy": hits / count}
                for count, claimed, hits in self._by_confidence.tolist()
                if count
            ],
            "labels": list(self._labels),
            "confusion": self._confusion.tolist(),
        }

    def _shares(self, counts: np.ndarray) -> dict[str, Any]:
        frames, right, best, survived = counts.tolist()
        return {
            "frames": int(frames),
            "accuracy": right / frames,
            "ceiling": best / frames if self._has_ceiling else None,
            **({"robust_accuracy": survived / frames} if self._attacked else {}),
        }
