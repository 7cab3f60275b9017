"""How often a model is right, beside the best that any classifier could do."""

import os
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from gr_amcdistill.datasets.trial import Data, Trial
from gr_amcdistill.errors import AmcError, check_whole
from gr_amcdistill.evaluation.robustness import Robustness
from gr_amcdistill.evaluation.scores import Scores, is_right
from gr_amcdistill.inference.classifier import Classifier
from gr_amcdistill.progress import Progress, silent
from gr_amcdistill.signals.power import DEFAULT_SPR_DB, check_spr

DEFAULT_FRAMES, SLOW_FRAMES = 26_000, 2_000  # Each frame of `symbols` and `live` passes through the receiver.
ATTACKED_FRAMES, SWEPT_FRAMES = 5_000, 1_000


class Evaluation:
    """Making one checks everything, so that a mistake shows before any work. Arguments are those of `evaluate`."""

    def __init__(
        self,
        model: str | os.PathLike[str] | Classifier,
        data: Data = None,
        frames: int | None = None,
        *,
        attack: str | None = None,
        spr_db: float | None = None,
        sweep: Sequence[float] = (),
        seed: int | None = None,
    ) -> None:
        self.classifier = model if isinstance(model, Classifier) else Classifier(model)
        self._name = str(model.path if isinstance(model, Classifier) else model)
        self.trial = trial = Trial(self.classifier, data, seed)
        self._columns = trial.columns(self.classifier)
        usual = ATTACKED_FRAMES if attack else len(trial.dataset or ()) or DEFAULT_FRAMES
        usual = SLOW_FRAMES if trial.source.get("scenario") in ("symbols", "live") else usual
        self.frames = usual if frames is None else check_whole("frames", frames, 1)
        self.frames = min(self.frames, len(trial.dataset or ()) or self.frames)
        if attack is None and spr_db is not None:
            raise AmcError("a signal-to-perturbation ratio needs an attack.")
        self._spr_db = check_spr(DEFAULT_SPR_DB if spr_db is None else spr_db)
        self._attack = None if attack is None else Robustness(self.classifier, attack, self._spr_db, data, trial.seed)
        self._ratios = [check_spr(ratio) for ratio in sweep]
        self._swept: list[Robustness] = []
        self._not_swept: dict[str, str] = {}
        for name in dict.fromkeys([self._attack.attack if self._attack else "pgd", "noise"]) if self._ratios else ():
            try:
                self._swept.append(Robustness(self.classifier, name, self._spr_db, data, trial.seed))
            except AmcError as error:  # The rest of a report is still worth having.
                self._not_swept[name] = str(error)

    def run(self, progress: Progress = silent) -> dict[str, Any]:
        classifier, trial = self.classifier, self.trial
        built_in = "scenario" in trial.header.source and "table" not in trial.header.source
        has_ceiling = trial.header.input_kind == "samples" and not trial.header.extracted
        has_ceiling &= trial.dataset is None or trial.dataset.has_likelihood
        scores = Scores(classifier.labels, self._columns, has_ceiling, short_echoes=built_in)
        swept_frames = min(self.frames, SWEPT_FRAMES)
        survivors = np.zeros((len(self._swept), len(self._ratios)))
        done, seconds = 0, 0.0
        for batch in trial.batches(self.frames):
            frames, truth = np.array(batch.frames), self._columns[batch.labels]
            start = time.thread_time()
            probabilities = classifier.predict(frames)
            seconds += time.thread_time() - start
            right = is_right(probabilities, truth)
            survived = self._attack.survivors(batch, truth, right, self._spr_db) if self._attack else None
            scores.add(batch, probabilities, survived)
            rows = slice(max(0, swept_frames - done))
            for row, column in np.ndindex(survivors.shape):
                survived = self._swept[row].survivors(batch[rows], truth[rows], right[rows], self._ratios[column])
                survivors[row, column] += survived.sum()
            progress(done := done + len(batch), self.frames)

        result = {
            "model": self._name,
            **trial.source,
            "trained_on_these": trial.trained(classifier),
            **scores.summary(),
        }
        result |= {"bytes": classifier.path.stat().st_size, "samples_per_second": done * frames.shape[1] / seconds}
        if self._attack:
            result |= {"attack": self._attack.attack, "spr_db": self._spr_db}
            if self._attack.attack == "worst":
                result["lost_to"] = {name: count / done for name, count in self._attack.broken_by.items()}
        if self._ratios:
            shares = dict(
                zip((swept.attack for swept in self._swept), (survivors / swept_frames).tolist(), strict=True)
            )
            result["by_spr"] = {
                "frames": swept_frames,
                "spr_db": self._ratios,
                "robust_accuracy": shares,
                "not_run": self._not_swept,
            }
        return result


def evaluate(
    model: str | os.PathLike[str] | Classifier,
    data: Data = None,
    frames: int | None = None,
    *,
    attack: str | None = None,
    spr_db: float | None = None,
    sweep: Sequence[float] = (),
    seed: int | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Scores a model on a dataset, or on new frames of a scenario: by default the one that trained it.

    `ceiling` is the accuracy on the same frames of the likelihood, which knows the channel. It is None for symbols,
    for `live`, and for fading of your own.
    An `attack` adds `robust_accuracy`, and `sweep` adds that at other ratios, on the first frames.
    """
    return Evaluation(model, data, frames, attack=attack, spr_db=spr_db, sweep=sweep, seed=seed).run(progress)
