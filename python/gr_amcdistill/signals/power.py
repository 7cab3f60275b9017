"""The power of frames, and of a perturbation that is some decibels below it."""

from typing import Any

import numpy as np

from gr_amcdistill.errors import check_number

DEFAULT_SPR_DB = 20  # the paper's signal-to-perturbation ratio


def mean_power(frames: np.ndarray) -> np.ndarray:
    """Per complex sample, for each row of contiguous complex64."""
    parts = frames.view(np.float32)
    return np.einsum("nt,nt->n", parts, parts) / frames.shape[1]


def check_spr(spr_db: float) -> float:
    return check_number("the signal-to-perturbation ratio, in dB,", spr_db, -20, 100)


def perturbation_bound(signal_power: Any, spr_db: float) -> Any:
    """The size of each I and Q value of a perturbation `spr_db` below a signal whose power, without noise, is this."""
    return (signal_power / 2 / 10 ** (spr_db / 10)) ** 0.5
