"""What the waterfall block and the picture of a file both show."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import fft

from gr_amcdistill.receiver.stretch import squared
from gr_amcdistill.signals.labels import UNKNOWN

COLOURS, NAMED, UNNAMED = "viridis", "#ffffff", "#ff9d5c"


def spectrum_db(samples: np.ndarray, size: int) -> np.ndarray:
    """The mean spectrum of whole runs of `size` samples, from the lowest frequency."""
    runs = np.nan_to_num(samples[: len(samples) // size * size].astype(complex), posinf=0, neginf=0).reshape(-1, size)
    return 10 * np.log10(fft.fftshift(squared(fft.fft(runs * np.hanning(size))).mean(axis=0)) + 1e-100)


def colour_range(levels: np.ndarray) -> tuple[float, float]:
    """From the noise floor to the strongest signals, in dB."""
    low, high = np.quantile(levels, [0.2, 0.999]).tolist()
    return max(low, high - 60) - 2, max(high, low + 15)


def caption(result: Mapping[str, Any]) -> str:
    """The label, or the family where only that is clear."""
    if result["label"] == UNKNOWN:
        return UNKNOWN
    if result["confidence"] < 0.5 < 0.8 < result["family_confidence"]:
        return f"{result['family']} {percent(result['family_confidence'])} ({result['label']}?)"
    return f"{result['label']} {percent(result['confidence'])}"


def percent(probability: float) -> str:
    return ">99%" if probability > 0.99 else f"{probability:.0%}"


def frequency_unit(hertz: float) -> tuple[float, str]:
    return next(((unit, name) for unit, name in ((1e6, "MHz"), (1e3, "kHz")) if abs(hertz) >= 2 * unit), (1, "Hz"))
