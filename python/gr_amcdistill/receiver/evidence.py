"""What the models make of a signal's frames, pooled without growing falsely sure."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gr_amcdistill.likelihood import softmax
from gr_amcdistill.signals.labels import UNKNOWN, family

# Frames of one signal share its echoes and distortion, and so their errors. More than these add no certainty.
INDEPENDENT_FRAMES = 3
_FLOOR = 1e-5  # under each frame's probabilities, so that no single frame can rule a class out


@dataclass(frozen=True)
class Evidence:
    """Sums over frames, each weighed by its length. A frame that fits no class has no say in which class it is."""

    labels: tuple[str, ...]  # without UNKNOWN and NOISE
    log_probabilities: np.ndarray
    frames: float = 0  # whole ones, that share no samples
    known_weight: float = 0
    noise_weight: float = 0
    weight: float = 0

    @classmethod
    def of(cls, labels: tuple[str, ...], probabilities: np.ndarray, weights: np.ndarray, frames: float) -> "Evidence":
        """`probabilities` are [frames, labels and then UNKNOWN and NOISE]."""
        classes = probabilities[:, : len(labels)]
        known = classes.sum(axis=1)
        logs = np.log(classes / (known[:, None] + 1e-30) + _FLOOR)
        sums = (float(known @ weights), float(probabilities[:, -1] @ weights), float(weights.sum()))
        return cls(labels, known * weights @ logs, frames, *sums)

    def __add__(self, other: "Evidence") -> "Evidence":
        sums = ("log_probabilities", "frames", "known_weight", "noise_weight", "weight")
        return Evidence(self.labels, *(getattr(self, name) + getattr(other, name) for name in sums))

    @property
    def known(self) -> float:
        """The probability that the signal is of one of the classes."""
        return min(1.0, self.known_weight / self.weight) if self.weight else 0.0

    @property
    def noise(self) -> float:
        return self.noise_weight / self.weight if self.weight else 0.0

    @property
    def among_known(self) -> np.ndarray:
        sharpness = np.sqrt(min(max(self.frames * self.known, 1), INDEPENDENT_FRAMES))
        return softmax(sharpness * self.log_probabilities / max(self.known_weight, 1e-30))

    @property
    def best(self) -> str:
        """The likeliest class, or UNKNOWN if it is likelier to be none."""
        return self.labels[int(self.log_probabilities.argmax())] if self.known > 0.5 else UNKNOWN

    def contradicts(self, other: "Evidence") -> bool:
        if self.labels != other.labels:
            return True
        return min(self.known, other.known) > 0.5 and bool(self.among_known @ other.among_known < 0.002)

    def verdict(self) -> dict[str, Any]:
        """Noise that stands out of the floor is an UNKNOWN signal."""
        probabilities = dict(zip(self.labels, (self.known * self.among_known).tolist(), strict=True))
        probabilities[UNKNOWN] = 1 - self.known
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
