"""Which frames can have a label at all. It is judged on the input, since a ReLU can turn NaN into an innocent zero."""

import numpy as np

MIN_SYMBOLS = 32
_MOST_STEADY_POWER = 0.9  # of a frame of symbols; BPSK that sends one bit 97% of the time has as much


def usable_frames(frames: np.ndarray, least_symbols: int | None = None) -> np.ndarray:
    """False for contiguous complex64 frames that are silent or not finite.

    With `least_symbols` they are symbols: so many must not be zero, and they must not all be near one point.
    """
    values = frames.view(np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        energy = np.einsum("nt,nt->n", values, values)
        usable = np.isfinite(energy) & (energy > 0)
        if least_symbols is None:
            return usable
        counts = np.full(len(frames), frames.shape[1])
        # Counting costs another pass, which a frame with no zero at either end is spared.
        padded = (frames[:, 0] == 0) | (frames[:, -1] == 0)
        counts[padded] = np.count_nonzero(frames[padded], axis=1)
        steady = abs(frames @ np.ones(frames.shape[1], np.complex64)) ** 2
        return usable & (counts >= least_symbols) & (steady < _MOST_STEADY_POWER * counts * energy)
