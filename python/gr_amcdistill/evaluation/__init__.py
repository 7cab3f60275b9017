"""How often a model is right, beside the best that any classifier could do."""

import os
from collections.abc import Iterable
from typing import Any

from gr_amcdistill.datasets.capture import EVALUATION_SEED
from gr_amcdistill.datasets.format import Batch, Header
from gr_amcdistill.datasets.reader import Dataset
from gr_amcdistill.datasets.scenarios import find_scenario
from gr_amcdistill.errors import AmcError, check_whole
from gr_amcdistill.evaluation.scores import Scores
from gr_amcdistill.inference.classifier import Classifier
from gr_amcdistill.progress import Progress, silent

DEFAULT_FRAMES = {"samples": 26_000, "symbols": 2_000}
_DEFAULT_SCENARIOS = {"samples": "awgn", "symbols": "symbols"}


def evaluate(
    model: str | os.PathLike[str],
    data: str | Dataset | None = None,
    frames: int | None = None,
    *,
    seed: int | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Scores a model on a dataset, or on new frames of a scenario: by default the one that trained it.

    `ceiling` is the likelihood's accuracy on the same frames, or None where that is not the optimal classifier.
    """
    classifier = Classifier(model)
    info = classifier.info
    trained_on = info.recipe.get("data", {})
    limit = None if frames is None else check_whole("frames", frames, 1)
    batches: Iterable[Batch]
    if isinstance(data, Dataset):
        header, batches, total = data.header, data, min(limit or len(data), len(data))
        source = {"dataset": str(data.folder)}
        seen = info.recipe.get("dataset") == data.fingerprint
    else:
        name = data or trained_on.get("scenario") or _DEFAULT_SCENARIOS[info.input_kind]
        scenario, seed = find_scenario(name), check_whole("seed", EVALUATION_SEED if seed is None else seed)
        header, batches = scenario.header(seed), scenario.batches(seed)
        source, total, seen = header.source, limit or DEFAULT_FRAMES[header.input_kind], False
    seen |= bool(header.source) and all(trained_on.get(key) == value for key, value in header.source.items())
    _check_fit(classifier, header)

    scores = Scores(header.labels, classifier.labels, has_ceiling=header.input_kind == "samples")
    for batch in batches:
        batch = batch[: total - scores.frames]
        scores.add(batch, classifier.predict(batch.frames))
        progress(scores.frames, total)
        if scores.frames == total:
            break
    return {"model": str(model), **source, "trained_on_these": seen, **scores.summary()}


def _check_fit(classifier: Classifier, header: Header) -> None:
    info, name = classifier.info, classifier.path.name
    if (info.frame_length, info.input_kind) != (header.frame_length, header.input_kind):
        raise AmcError(
            f"{name} reads frames of {info.frame_length} {info.input_kind}, "
            f"and these have {header.frame_length} {header.input_kind}."
        )
    if strangers := [label for label in header.labels if label not in info.labels]:
        raise AmcError(f"{name} does not know {', '.join(strangers)}, which these frames include.")
