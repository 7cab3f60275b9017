"""Perturbs a stream, a frame at a time."""

import math
import os
from typing import NamedTuple

import numpy as np

from gr_amcdistill import _native
from gr_amcdistill.attacks.attacker import GRADIENTS, PATTERNS, Attacker
from gr_amcdistill.errors import check_choice
from gr_amcdistill.inference.classifier import Classifier
from gr_amcdistill.signals.marks import Marks, Series, joined
from gr_amcdistill.signals.power import DEFAULT_SPR_DB, check_spr, mean_power

TRUTH_KEYS = ("modulation", "signal_power")


class Injected(NamedTuple):
    """Energies over the samples that were perturbed."""

    signal: float = 0.0
    perturbation: float = 0.0

    @property
    def spr_db(self) -> float | None:
        return 10 * math.log10(self.signal / self.perturbation) if self.signal and self.perturbation else None


class Injector:
    """The truth comes from marks where there are some, and otherwise from the measured power and the model's label."""

    def __init__(
        self,
        model: str | os.PathLike[str] = "paper-awgn",
        attack: str = "universal",
        spr_db: float = DEFAULT_SPR_DB,
        enabled: bool = True,
        seed: int = 0,
    ) -> None:
        self._attacker = Attacker(Classifier(model), seed)
        self.frame_length = self._attacker.classifier.frame_length
        self.spr_db, self.enabled, self.attack = check_spr(spr_db), bool(enabled), self.prepared(attack)
        self.forget()

    def prepared(self, attack: str) -> str:
        self._attacker.prepare(attack := check_choice("attack", attack, (*PATTERNS, *GRADIENTS)))
        return attack

    @property
    def truth_keys(self) -> tuple[str, ...]:
        """The marks that it would use now."""
        return () if not self.enabled else TRUTH_KEYS[self.attack in PATTERNS :]

    def forget(self) -> None:
        """Drops the truth that is in force, at a break in the stream."""
        self._marks: Marks = {}

    def perturb(self, samples: np.ndarray, start: int, marks: Marks, output: np.ndarray) -> Injected:
        """Writes samples that begin a frame, at `start` in the stream. Only a break or the end may cut one short."""
        self._marks = joined({key: self._marks[key] for key in self.truth_keys if key in self._marks}, marks)
        whole = len(samples) // self.frame_length * self.frame_length
        totals = np.zeros(2)
        for first, end, length in ((0, whole, self.frame_length), (whole, len(samples), len(samples) - whole)):
            if end > first:
                frames, into = (array[first:end].reshape(-1, length) for array in (samples, output))
                totals += length * np.array(self._frames(frames, start + first, into))
        self._marks = {key: series.where(slice(-1, None)) for key, series in self._marks.items()}
        return Injected(*totals.tolist())

    def _frames(self, frames: np.ndarray, start: int, output: np.ndarray) -> tuple[float, float]:
        count, length = frames.shape
        # No model sees a short frame, so there is no gradient for it.
        if not self.enabled or (self.attack not in PATTERNS and length < self.frame_length):
            output[:] = frames
            return 0, 0
        power = np.full(count, np.nan, np.float32)
        if series := self._marks.get("signal_power"):
            known, values = _in_force(series, start + length * np.arange(1, count + 1) - 1)
            power[known] = values
        if self.attack not in PATTERNS:
            return self._along_gradient(frames, start, power, output)
        unit = self._attacker.pattern[None] if self.attack == "universal" else self._attacker.noise(count)
        unit, share = np.ascontiguousarray(unit[:, :length]), 10 ** (-self.spr_db / 10)
        power = _native.add_pattern(frames, unit, power, share, output)
        return power.sum(dtype=float), share * (power * mean_power(unit)).sum(dtype=float)

    def _along_gradient(
        self, frames: np.ndarray, start: int, power: np.ndarray, output: np.ndarray
    ) -> tuple[float, float]:
        classifier, (count, length) = self._attacker.classifier, frames.shape
        logits = classifier.logits(frames)
        labels = logits.argmax(axis=1)
        if series := self._marks.get("modulation"):
            known, names = _in_force(series, start + length * np.arange(count) + length // 2)
            for row, name in zip(np.flatnonzero(known), names.tolist(), strict=True):
                labels[row] = classifier.labels.index(name) if name in classifier.labels else labels[row]
        power = np.where(np.isnan(power), mean_power(frames), power)
        output[:] = frames
        if not len(rows := np.flatnonzero(~np.isnan(logits[:, 0]) & (power > 0) & (power < np.inf))):
            return 0, 0
        output[rows] += self._attacker.perturbations(self.attack, self.spr_db, frames[rows], labels[rows], power[rows])
        return power[rows].sum(dtype=float), mean_power(output[rows] - frames[rows]).sum(dtype=float)


def _in_force(series: Series, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which samples have a value, and their values."""
    known = offsets >= series.offsets[0]
    return known, series.in_force(offsets[known])
