"""Which frames can have a label at all. It is judged on the input, since a ReLU can turn NaN into an innocent zero.

Frames are contiguous complex64 [N, T].
"""

import numpy as np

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


@np.errstate(over="ignore", invalid="ignore")
def usable_images(frames: np.ndarray) -> np.ndarray:
    """For a model of one link, which knows only whole frames of random data: most are not at one point."""
    length = frames.shape[1]
    near = _NEAR * np.sqrt(_energies(frames) / length)
    # A median costs several times what the model does, so it is taken only where one of two sets of probes agrees.
    # They are in the middle, which any stuck stretch of that share covers.
    probes = np.ascontiguousarray(frames[:, np.arange(5, 13) * length // 17].T).reshape(2, 4, -1)
    suspects = np.flatnonzero((abs(probes[:, 1:] - probes[:, :1]) < 2 * near).all(1).any(0))
    usable = near > 0
    if len(suspects):
        chosen = frames[suspects]
        middles = np.sort(chosen.real)[:, length // 2, None] + 1j * np.sort(chosen.imag)[:, length // 2, None]
        usable[suspects] = (abs(chosen - middles) < near[suspects, None]).mean(1) < _MOST_AT_ONE_POINT
    return usable
