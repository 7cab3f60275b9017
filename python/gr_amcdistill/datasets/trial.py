"""The frames on which a model is tried: stored ones, or new ones of a scenario."""

import os
from collections.abc import Iterable, Iterator

import numpy as np

from gr_amcdistill.datasets.capture import EVALUATION_SEED
from gr_amcdistill.datasets.format import Batch
from gr_amcdistill.datasets.reader import Dataset
from gr_amcdistill.datasets.scenarios import find_scenario, scenario_of
from gr_amcdistill.errors import AmcError, check_whole
from gr_amcdistill.inference.classifier import Classifier

Data = str | os.PathLike[str] | Dataset | None
_BATCH_FRAMES = 512


class Trial:
    """Without `data` it is the scenario that trained the model, and without `seed` one that no capture can use."""

    def __init__(self, classifier: Classifier, data: Data, seed: int | None = None) -> None:
        self.seed = check_whole("seed", EVALUATION_SEED if seed is None else seed)
        self.dataset = (data.held_out or data) if isinstance(data, Dataset) else None
        if isinstance(data, Dataset):
            self.header, self.source = data.header, {"dataset": str(data.folder)}
            return
        own = {"scenario": "awgn"} | classifier.info.recipe.get("data", {})
        own |= {"scenario": "live"} if own.get("extracted") else {}
        if (
            data is None
            and "scenario" not in classifier.info.recipe.get("data", {})
            and classifier.info.input_kind == "symbols"
        ):
            raise AmcError(
                f"no scenario made the symbols that {classifier.path.name} learned. Name a --dataset or a --scenario."
            )
        self._scenario = scenario_of(own) if data is None else find_scenario(data)
        self.header = self._scenario.header(self.seed)
        self.source = self.header.source

    def batches(self, frames: int) -> Iterator[Batch]:
        """The same first frames each time."""
        source: Iterable[Batch] = self.dataset or self._scenario.batches(self.seed)
        for batch in source:
            for start in range(0, min(len(batch), frames), _BATCH_FRAMES):
                yield batch[start : min(start + _BATCH_FRAMES, frames)]
            if (frames := frames - len(batch)) <= 0:
                return

    def columns(self, classifier: Classifier) -> np.ndarray:
        """Where each of the frames' classes is among the model's, if the model fits them."""
        info, name, header = classifier.info, classifier.path.name, self.header
        if (info.frame_length, info.input_kind) != (header.frame_length, header.input_kind):
            raise AmcError(
                f"{name} reads frames of {info.frame_length} {info.input_kind}, "
                f"and these have {header.frame_length} {header.input_kind}."
            )
        if strangers := [label for label in header.labels if label not in info.labels]:
            raise AmcError(f"{name} does not know {', '.join(strangers)}, which these frames include.")
        return np.array([info.labels.index(label) for label in header.labels])

    def trained(self, classifier: Classifier) -> bool:
        """Whether these frames trained the model."""
        recipe, source = classifier.info.recipe, self.header.source
        if self.dataset and recipe.get("dataset") == self.dataset.fingerprint:
            return True
        return bool(source) and all(recipe.get("data", {}).get(key) == value for key, value in source.items())
