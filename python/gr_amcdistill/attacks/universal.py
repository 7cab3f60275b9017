"""A model's universal perturbation, which is kept in a file beside it."""

import os
from pathlib import Path

import numpy as np

from gr_amcdistill.datasets.format import Batch
from gr_amcdistill.datasets.trial import Data, Trial
from gr_amcdistill.errors import AmcError
from gr_amcdistill.files import check_writable, replacing
from gr_amcdistill.inference.classifier import Classifier
from gr_amcdistill.progress import Progress, silent
from gr_amcdistill.signals.power import DEFAULT_SPR_DB, check_spr, mean_power

FORMAT_VERSION = 1
_FRAMES = 8192


def pattern_file(classifier: Classifier) -> Path:
    return classifier.path.with_suffix(".universal.npy")


def _layout(frame_length: int) -> np.dtype:
    return np.dtype([("format_version", "<i8"), ("model_sha256", "S64"), ("samples", "<c8", frame_length)])


def read_pattern(classifier: Classifier) -> np.ndarray:
    """One period, at unit power."""
    path, remedy = pattern_file(classifier), "Make it with `amcdistill universal`."
    if not path.is_file():
        raise AmcError(f"{classifier.path.name} has no universal perturbation in {path}. {remedy}")
    try:
        record = np.lib.format.open_memmap(path, "r")
        version = int(record["format_version"])
    except (ValueError, TypeError, IndexError, EOFError):
        raise AmcError(f"{path} is damaged, or is not a universal perturbation. {remedy}") from None
    if version != FORMAT_VERSION:
        raise AmcError(f"{path} has format {version}, and this release reads {FORMAT_VERSION}. Upgrade gr-amcdistill.")
    if record.dtype != _layout(classifier.frame_length) or record["model_sha256"] != classifier.digest.encode():
        raise AmcError(f"{path} was made for another model than {classifier.path.name}. {remedy}")
    pattern = np.array(record["samples"])
    if not abs(mean_power(pattern[None])[0] - 1) < 1e-3:
        raise AmcError(f"{path} is damaged: its power is not 1. {remedy}")
    return pattern


def find_pattern(classifier: Classifier, data: Data, spr_db: float, progress: Progress = silent) -> np.ndarray:
    """Learns a pattern on a dataset, or on frames of a scenario that evaluation does not use."""
    from gr_amcdistill.training.model import load_model
    from gr_amcdistill.training.universal import universal_pattern

    if classifier.info.input_kind != "samples":
        raise AmcError(f"attacks perturb samples, and {classifier.path.name} reads symbols.")
    network = load_model(classifier.path).requires_grad_(False)
    trial = Trial(classifier, data, seed=0)
    batch = Batch.joined(list(trial.batches(_FRAMES)))
    return universal_pattern(network, batch, trial.columns(classifier)[batch.labels], check_spr(spr_db), 0, progress)


def make_universal(
    model: str | os.PathLike[str],
    data: Data = None,
    spr_db: float = DEFAULT_SPR_DB,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Path:
    """Writes the model's universal perturbation beside it, and returns that file."""
    classifier = Classifier(model)
    path = check_writable(pattern_file(classifier), overwrite)
    pattern = find_pattern(classifier, data, spr_db, progress)
    with replacing(path) as file:
        np.save(file, np.array((FORMAT_VERSION, classifier.digest, pattern), _layout(len(pattern))))
    return path
