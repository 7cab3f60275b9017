"""Which frames a model still gets right under attack."""

from collections import Counter

import numpy as np

from gr_amcdistill.attacks.attacker import GRADIENTS, PATTERNS, Attacker
from gr_amcdistill.attacks.universal import find_pattern, pattern_file
from gr_amcdistill.datasets.format import Batch
from gr_amcdistill.datasets.trial import Data
from gr_amcdistill.errors import check_choice
from gr_amcdistill.evaluation.scores import is_right
from gr_amcdistill.inference.classifier import Classifier

# A model that only hides its gradient survives the first of these, and not all of them.
_WORST_OF = ("pgd", "pgd-40", "margin", "transfer")
ATTACKS = (*GRADIENTS, *PATTERNS, "worst")


class Robustness:
    """The ONNX model is the judge, whatever made the perturbation."""

    def __init__(self, classifier: Classifier, attack: str, spr_db: float, data: Data, seed: int) -> None:
        self.attack = check_choice("attack", attack, ATTACKS)
        self._classifier, self._attacker = classifier, Attacker(classifier, seed)
        self._attacks = [self.attack]
        if self.attack == "worst":
            self._attacks = [name for name in _WORST_OF if name != "transfer" or self._attacker.has_surrogate]
        if self.attack == "universal" and not pattern_file(classifier).exists():
            self._attacker.pattern = find_pattern(classifier, data, spr_db)
        for name in self._attacks:
            self._attacker.prepare(name)
        self.broken_by: Counter[str] = Counter(dict.fromkeys(self._attacks, 0))  # of the frames that each met

    def survivors(self, batch: Batch, truth: np.ndarray, right: np.ndarray, spr_db: float) -> np.ndarray:
        """`truth` is in the model's order, and `right` tells which frames it gets right unperturbed."""
        survived = right.copy() if self.attack == "worst" else np.ones(len(batch), bool)
        for name in self._attacks:
            if len(rows := np.flatnonzero(survived)):
                frames, power = batch.frames[rows], batch.parameters["signal_power"][rows]
                frames = frames + self._attacker.perturbations(name, spr_db, frames, truth[rows], power)
                survived[rows] = is_right(self._classifier.predict(frames), truth[rows])
                self.broken_by[name] += len(rows) - int(survived.sum())
        return survived
