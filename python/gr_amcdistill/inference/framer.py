"""Cuts a stream into a model's frames, and pools their evidence."""

import numpy as np

from gr_amcdistill.errors import check_whole
from gr_amcdistill.inference.classifier import Classifier
from gr_amcdistill.likelihood import softmax

_MAX_EVIDENCE = 12  # in natural log: how strongly one frame of a pool may speak against a class


class Framer:
    """Every result pools exactly `pool` consecutive frames."""

    def __init__(self, classifier: Classifier, pool: int = 1) -> None:
        self._classifier = classifier
        self.position = 0  # in the stream, of the next sample
        self.pool = check_whole("pool", pool, 1)
        self.restart()

    def restart(self) -> None:
        """Drops the unfinished frame and pool, so that none spans a break in the stream."""
        self._partial = np.empty(0, np.complex64)
        self._pooled = np.empty((0, len(self._classifier.labels)), np.float32)

    def set_pool(self, pool: int) -> None:
        self.pool, self._pooled = check_whole("pool", pool, 1), self._pooled[:0]

    def samples_for(self, results: int) -> int:
        """The most samples that give no more than so many results."""
        return (results * self.pool - len(self._pooled)) * self._classifier.frame_length - len(self._partial)

    def push(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first samples [n] and probabilities [n, K] of the results that are now complete. NaN is no label."""
        length, classes = self._classifier.frame_length, len(self._classifier.labels)
        first = self.position - len(self._partial) - len(self._pooled) * length
        self.position += len(samples)
        if len(self._partial):
            samples = np.concatenate([self._partial, samples])
        whole = len(samples) // length * length
        self._partial = samples[whole:].copy()
        logits = np.concatenate([self._pooled, self._classifier.logits(samples[:whole].reshape(-1, length))])
        count = len(logits) // self.pool
        logits, self._pooled = np.split(logits, [count * self.pool])
        if self.pool > 1:
            behind = (logits - logits.max(axis=1, keepdims=True)).reshape(count, self.pool, classes)
            logits = np.nansum(np.where(np.isinf(behind), behind, np.maximum(behind, -_MAX_EVIDENCE)), axis=1)
            logits[np.isnan(behind).all(axis=1)] = np.nan
        return first + np.arange(count) * self.pool * length, softmax(logits)
