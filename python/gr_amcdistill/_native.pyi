from collections.abc import Sequence

import numpy as np

TAP_MULTIPLE: int
DELAY_TAPS: int
RAYS: int
ROW_MULTIPLE: int

class Constellation:
    def __init__(
        self,
        points: Sequence[complex],
        gaps: Sequence[float],
        inside: int,
        mirror_axes: bool,
        mirror_diagonal: bool,
        rectangles: Sequence[tuple[Sequence[float], Sequence[float]]],
    ) -> None: ...

def log_sums(
    symbols: np.ndarray, noise_variance: np.ndarray, classes: Sequence[Constellation], weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]: ...
def oscillate(signal: np.ndarray, gain: float, limit: float, turns: float) -> tuple[np.ndarray, float]: ...
def filter_at(rows: np.ndarray, bank: np.ndarray, starts: np.ndarray, steps: np.ndarray, count: int) -> np.ndarray: ...
def fade(
    samples: np.ndarray,
    pieces: np.ndarray,
    first_taps: np.ndarray,
    delay_taps: np.ndarray,
    amplitudes: np.ndarray,
    turns: np.ndarray,
    rates: np.ndarray,
    output: np.ndarray,
) -> None: ...
def add_noise(samples: np.ndarray, pieces: np.ndarray, key: int) -> tuple[np.ndarray, np.ndarray]: ...
def add_pattern(
    frames: np.ndarray, patterns: np.ndarray, powers: np.ndarray, share: float, output: np.ndarray
) -> np.ndarray: ...
def wave_sums(places: np.ndarray, waves: np.ndarray) -> np.ndarray: ...
def wave_gradients(places: np.ndarray, waves: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...
def lookup(
    frames: np.ndarray, rows: np.ndarray, gain: float, counts: bool, experts: int, classes: int
) -> np.ndarray: ...
def crowding(frames: np.ndarray, near: float) -> np.ndarray: ...
def instruction_sets() -> list[str]: ...
def use_instruction_set(name: str) -> None: ...
