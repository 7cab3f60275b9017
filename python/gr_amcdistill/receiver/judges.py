"""The two models of the blind path, and how their answers combine."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cache

import numpy as np

from gr_amcdistill.errors import AmcError
from gr_amcdistill.inference.classifier import Classifier
from gr_amcdistill.likelihood import softmax
from gr_amcdistill.receiver.evidence import Evidence
from gr_amcdistill.receiver.synchronise import as_frame
from gr_amcdistill.signals.constellations import LINEAR_LABELS
from gr_amcdistill.signals.labels import NOISE, UNKNOWN, candidates

# How much likelier a linear signal is than another to give a known constellation, and to give none.
_ODDS_OF_CONSTELLATION, _ODDS_OF_NONE = 8, 0.4
_MOVED = 0.98  # how far a second opinion is trusted
_UNNAMED_LINEAR = 0.6  # of those that give none: the share whose constellation is not among the classes


_shipped = cache(Classifier)  # Opening one takes longer than classifying a short recording.


class Judges:
    """The waveform model tells the family, and the symbol model a linear signal's order.

    `model` replaces the shipped one that reads the same kind of input. `classes` restricts the candidates, though
    UNKNOWN is always one. With `given_symbols` there is no waveform, and a model of one link is allowed.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        classes: str | Iterable[str] | None = None,
        given_symbols: bool = False,
    ) -> None:
        own = Classifier(model) if model else None
        reads_symbols = own is not None and own.info.input_kind == "symbols"
        if own and own.info.synchronised and not (given_symbols and reads_symbols):
            raise AmcError(
                f"{own.path.name} is a synchronised model: it knows only frames of known timing, phase and gain, and "
                "would be confidently wrong here. The signal classifier needs a model like `live` or `symbols`."
            )
        if own and given_symbols and not reads_symbols:
            raise AmcError(f"{own.path.name} reads samples. For symbols, give a model like `symbols`.")
        self.symbols = own if own and reads_symbols else _shipped("symbols")
        self.waveform = None if given_symbols else own if own and not reads_symbols else _shipped("live")
        named = [*self.symbols.labels, *(self.waveform.labels if self.waveform else ())]
        self._labels = (*dict.fromkeys(label for label in named if label not in (UNKNOWN, NOISE)), UNKNOWN, NOISE)
        self._linear = np.array([label in LINEAR_LABELS or label in self.symbols.labels for label in self._labels])
        self._linear[-2:] = False
        self.set_classes(classes)

    def set_classes(self, classes: str | Iterable[str] | None) -> None:
        chosen = candidates(classes, self._labels)
        if not (places := [place for place, label in enumerate(self._labels[:-2]) if label in chosen]):
            raise AmcError("name at least one class besides UNKNOWN.")
        self._chosen = places

    def of_waveform(self, frames: Sequence[np.ndarray]) -> np.ndarray:
        assert self.waveform
        return self._probabilities(self.waveform, np.array(frames))

    def of_symbols(self, frames: Sequence[np.ndarray]) -> np.ndarray:
        length = self.symbols.frame_length
        return self._probabilities(
            self.symbols, np.array([as_frame(row, length) for row in frames]).reshape(-1, length)
        )

    def linear_share(self, probabilities: np.ndarray) -> float:
        return float(probabilities[:, self._linear].sum(axis=1).mean())

    def share(self, probabilities: np.ndarray, label: str) -> float:
        return float(probabilities[:, np.array(self._labels) == label].sum(axis=1).mean())

    def moved(self, probabilities: np.ndarray, gives: Callable[[str], bool], label: str) -> np.ndarray:
        """Nearly all that some classes have goes to that one, if it is a class."""
        if label not in self._labels:
            return probabilities
        given = _MOVED * probabilities * [gives(each) for each in self._labels]
        return probabilities - given + given.sum(axis=1, keepdims=True) * (np.array(self._labels) == label)

    def half_linear(self, probabilities: np.ndarray) -> np.ndarray:
        return (probabilities + self._linear / self._linear.sum()) / 2

    def combined(self, of_waveform: np.ndarray, of_symbols: np.ndarray) -> np.ndarray:
        """A row for each frame of symbols, from the waveform's frames of the same time."""
        waveform = of_waveform.mean(axis=0)
        linear, orders = waveform * self._linear, of_symbols * self._linear
        known = orders.sum(axis=1, keepdims=True)
        unnamed = (1 - _UNNAMED_LINEAR) * linear / (linear.sum() + 1e-30)
        unnamed[-2] = _UNNAMED_LINEAR
        odds = _ODDS_OF_CONSTELLATION**known * _ODDS_OF_NONE ** (1 - known)
        rows = waveform - linear + odds * linear.sum() * (orders + (1 - known) * unnamed)
        return rows / rows.sum(axis=1, keepdims=True)

    def evidence(self, probabilities: np.ndarray, weights: np.ndarray, frames: float) -> Evidence:
        chosen = self._chosen  # read once, as a setter may be on another thread
        kept = probabilities[:, [*chosen, -2, -1]] + 1e-30
        labels = tuple(self._labels[place] for place in chosen)
        return Evidence.of(labels, kept / kept.sum(axis=1, keepdims=True), weights, frames)

    def _probabilities(self, model: Classifier, frames: np.ndarray) -> np.ndarray:
        """Over the labels of both models. A frame that can have no label is UNKNOWN."""
        probabilities = np.zeros((len(frames), len(self._labels)))
        probabilities[:, [self._labels.index(label) for label in model.labels]] = softmax(
            model.logits(frames).astype(float)
        )
        unusable = np.isnan(probabilities).any(axis=1)
        probabilities[unusable] = np.array(self._labels) == UNKNOWN
        return probabilities
