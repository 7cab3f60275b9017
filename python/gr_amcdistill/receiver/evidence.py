"""What a symbol model makes of a signal's frames, pooled without growing falsely sure."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gr_amcdistill.errors import AmcError
from gr_amcdistill.inference.classifier import Classifier
from gr_amcdistill.likelihood import softmax
from gr_amcdistill.receiver.synchronise import as_frame
from gr_amcdistill.signals.labels import UNKNOWN, candidates, family

# Frames of one signal share its echoes and distortion, and so their errors. More than these add no certainty.
_INDEPENDENT_FRAMES = 3
_FLOOR = 1e-5  # under each frame's probabilities, so that no single frame can rule a class out


@dataclass(frozen=True)
class Evidence:
    """Sums over frames. A frame that fits no class, such as an idle tone, has no say in which class it is."""

    labels: tuple[str, ...]  # without UNKNOWN
    log_probabilities: np.ndarray
    known_frames: float = 0
    known_symbols: float = 0
    symbols: float = 0

    def __add__(self, other: "Evidence") -> "Evidence":
        sums = ("log_probabilities", "known_frames", "known_symbols", "symbols")
        return Evidence(self.labels, *(getattr(self, name) + getattr(other, name) for name in sums))

    @property
    def known(self) -> float:
        """The probability that the signal is of one of the classes."""
        return self.known_symbols / self.symbols if self.symbols else 0.0

    @property
    def among_known(self) -> np.ndarray:
        sharpness = np.sqrt(np.clip(self.known_frames, 1, _INDEPENDENT_FRAMES))
        return softmax(sharpness * self.log_probabilities / max(self.known_symbols, 1e-30))

    def contradicts(self, other: "Evidence") -> bool:
        if self.labels != other.labels:
            return True
        return min(self.known, other.known) > 0.5 and bool(self.among_known @ other.among_known < 0.005)

    def verdict(self) -> dict[str, Any]:
        probabilities = dict(zip(self.labels, (self.known * self.among_known).tolist(), strict=True))
        probabilities[UNKNOWN] = max(0.0, 1 - self.known)
        families: dict[str, float] = {}
        for label, probability in probabilities.items():
            families[family(label)] = min(1.0, families.get(family(label), 0) + probability)
        label, best_family = max(probabilities, key=probabilities.__getitem__), max(families, key=families.__getitem__)
        return {
            "label": label,
            "confidence": probabilities[label],
            "family": best_family,
            "family_confidence": families[best_family],
            "probabilities": probabilities,
        }


class SymbolModel:
    """`classes` restricts the candidates, though UNKNOWN is always one.

    A model of one link reads that link's own symbols, so it is allowed only with `given_symbols`.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        classes: str | Iterable[str] | None = None,
        given_symbols: bool = False,
    ) -> None:
        self._classifier = Classifier(model or "symbols")
        self.synchronised = self._classifier.info.synchronised
        if self._classifier.info.input_kind != "symbols" or (self.synchronised and not given_symbols):
            raise AmcError(
                f"{self._classifier.path.name} is a synchronised model: it knows only frames of known timing, phase "
                "and gain, and would be confidently wrong here. The signal classifier needs a model like `symbols`."
            )
        self.frame_length = self._classifier.frame_length
        self.set_classes(classes)

    def set_classes(self, classes: str | Iterable[str] | None) -> None:
        known = self._classifier.labels
        chosen = candidates(classes, known)
        labels = tuple(label for label in known if label in chosen and label != UNKNOWN)
        if not labels:
            raise AmcError("name at least one class besides UNKNOWN.")
        self._labels = labels

    def weigh(self, frames: Sequence[np.ndarray]) -> Evidence:
        """The evidence of some runs of symbols. With none, the verdict is UNKNOWN."""
        padded = np.array([as_frame(symbols, self.frame_length) for symbols in frames]).reshape(-1, self.frame_length)
        labels, all_labels = self._labels, self._classifier.labels  # read once, as a setter may be on another thread
        columns = [all_labels.index(label) for label in (*labels, UNKNOWN) if label in all_labels]
        logits = self._classifier.logits(padded)[:, columns].astype(float)
        probabilities = np.nan_to_num(softmax(logits))[:, : len(labels)]
        known, counts = probabilities.sum(axis=1), np.array([len(symbols) for symbols in frames])
        logs = np.log(probabilities / (known[:, None] + 1e-30) + _FLOOR)
        return Evidence(labels, known * counts @ logs, known.sum(), float(known @ counts), float(counts.sum()))
