"""Perturbations of a model's frames, for evaluating it and for the injector."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from gr_amcdistill.attacks.universal import read_pattern
from gr_amcdistill.errors import AmcError, check_whole
from gr_amcdistill.inference.classifier import Classifier
from gr_amcdistill.models import shipped_models
from gr_amcdistill.signals.draws import generator
from gr_amcdistill.signals.impairments import white_noise
from gr_amcdistill.signals.power import mean_power

PATTERNS = ("universal", "noise")  # These do not depend on the frame.
GRADIENTS = ("fgsm", "pgd", "pgd-40", "margin", "pgd-l2", "transfer")
_GRADIENT_FRAMES = 128  # at once: more leave the processor's cache

Perturb = Callable[[str, float, np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class Attacker:
    """Knows one model. Frames and perturbations are complex64 [N, frame_length]."""

    def __init__(self, classifier: Classifier, seed: int = 0) -> None:
        if classifier.info.input_kind != "samples":
            raise AmcError(f"attacks perturb samples, and {classifier.path.name} reads symbols.")
        self.classifier = classifier
        self._rng = generator(check_whole("seed", seed, 0), "attack")

    def prepare(self, attack: str) -> None:
        """Loads what an attack needs, or says why it cannot be made."""
        if attack == "universal":
            _ = self.pattern
        elif attack == "transfer":
            self._surrogate.prepare("pgd")
        elif attack != "noise":
            _ = self._perturb

    @cached_property
    def pattern(self) -> np.ndarray:
        return read_pattern(self.classifier)

    def noise(self, count: int) -> np.ndarray:
        """Frames of Gaussian noise with exactly unit power."""
        noise = white_noise(count * self.classifier.frame_length, 1, self._rng).reshape(count, -1)
        return noise / np.sqrt(mean_power(noise))[:, None]

    def perturbations(
        self, attack: str, spr_db: float, frames: np.ndarray, labels: np.ndarray, power: np.ndarray
    ) -> np.ndarray:
        """`labels` are places in the model's labels, and `power` is each signal's, without noise."""
        count, length = frames.shape
        if attack in PATTERNS:
            shifts = self._rng.integers(length, size=(count, 1))
            unit = self.noise(count) if attack == "noise" else self.pattern[(shifts + np.arange(length)) % length]
            return (frames != 0) * unit * np.sqrt(power / 10 ** (spr_db / 10), dtype=np.float32)[:, None]
        if attack == "transfer":
            places = np.array([self._surrogate.classifier.labels.index(label) for label in self.classifier.labels])
            return self._surrogate.perturbations("pgd", spr_db, frames, places[labels], power)
        parts = [slice(start, start + _GRADIENT_FRAMES) for start in range(0, count, _GRADIENT_FRAMES)]
        return np.concatenate([self._perturb(attack, spr_db, frames[at], labels[at], power[at]) for at in parts])

    @cached_property
    def _perturb(self) -> Perturb:
        from gr_amcdistill.training.attacks import GRADIENT_ATTACKS
        from gr_amcdistill.training.device import own_device
        from gr_amcdistill.training.model import load_model

        network = load_model(self.classifier.path).requires_grad_(False).to(own_device())
        return lambda attack, spr_db, frames, labels, power: replace(GRADIENT_ATTACKS[attack], spr_db=spr_db).on_arrays(
            network, frames, labels, power, int(self._rng.integers(2**63))
        )

    @property
    def has_surrogate(self) -> bool:
        return self._stand_in is not None

    @cached_property
    def _stand_in(self) -> Classifier | None:
        """Another shipped model of these classes, and best one that was trained as this one was."""
        own = self.classifier
        others = [
            other
            for other in map(Classifier, shipped_models())
            if (other.frame_length, other.info.input_kind) == (own.frame_length, "samples")
            and set(own.labels) <= set(other.labels)
            and other.digest != own.digest
        ]
        robust = bool(own.info.recipe.get("attack"))
        return min(others, key=lambda other: bool(other.info.recipe.get("attack")) != robust, default=None)

    @cached_property
    def _surrogate(self) -> "Attacker":
        if self._stand_in is None:
            raise AmcError(
                f"no shipped model has the classes and frames of {self.classifier.path.name} to transfer from."
            )
        return Attacker(self._stand_in, int(self._rng.integers(2**63)))
