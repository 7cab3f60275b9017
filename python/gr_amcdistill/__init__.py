"""Modulation classification for GNU Radio, trained by maximum-likelihood distillation."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that inference needs no torch and `--help` needs no NumPy.
_HOMES = {
    "AmcError": "errors",
    "AmcWarning": "errors",
    "one_line_errors": "errors",
    "progress_bar": "progress",
    "constellation": "signals.constellations",
    "add_constellation": "signals.constellations",
    "Uniform": "signals.draws",
    "Multipath": "signals.fading",
    "Transmitter": "signals.transmitter",
    "Channel": "signals.channel",
    "CapModulator": "signals.cap",
    "UnderwaterChannel": "signals.underwater",
    "CapReceiver": "signals.cap_receiver",
    "log_likelihoods": "likelihood",
    "log_likelihood_gradient": "likelihood",
    "posteriors": "likelihood",
    "open_recording": "recordings",
    "Classifier": "inference.classifier",
    "classify": "receiver",
    "capture": "datasets.capture",
    "load_dataset": "datasets.reader",
    "recorded_datasets": "datasets.recorded_symbols",
    "signal_datasets": "datasets.recorded_signals",
    "train": "training.train",
    "Pgd": "training.attacks",
    "load_model": "training.model",
    "make_universal": "attacks.universal",
    "evaluate": "evaluation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
