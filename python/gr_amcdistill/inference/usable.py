"""Which frames can have a label at all. It is judged on the input, since a ReLU can turn NaN into an innocent zero.

Frames are contiguous complex64 [N, T].
"""

import numpy as np

from gr_amcdistill import _native

MIN_SYMBOLS = 32
_MOST_STEADY_POWER = 0.9  # of a frame of symbols; BPSK that sends one bit 97% of the time has as much
_NEAR, _MOST_AT_ONE_POINT = 0.3, 0.7  # a distance at unit power, and a share that two even points never reach


def _energies(frames: np.ndarray) -> np.ndarray:
    """NaN where a frame is silent or not finite."""
    values = frames.view(np.float32)
    energies = np.einsum("nt,nt->n", values, values)
    return np.where((energies > 0) & (energies < np.inf), energies, np.nan)


def usable_samples(frames: np.ndarray) -> np.ndarray:
    return _energies(frames) > 0


@np.errstate(over="ignore", invalid="ignore")
def usable_symbols(frames: np.ndarray) -> np.ndarray:
    """For a model of any number of symbols: enough are not padding, and they are not one steady point."""
    counts, steady = np.count_nonzero(frames, axis=1), abs(frames.sum(1)) ** 2
    return (counts >= min(MIN_SYMBOLS, frames.shape[1])) & (steady < _MOST_STEADY_POWER * counts * _energies(frames))


def usable_images(frames: np.ndarray) -> np.ndarray:
    """For a model of one link, which knows only whole frames of random data: most are not at one point."""
    return _native.crowding(frames, _NEAR) < _MOST_AT_ONE_POINT
