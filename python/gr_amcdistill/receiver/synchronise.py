"""From a stretch of samples to the frames that a symbol model reads. Training data comes through here too."""

import math

import numpy as np

from gr_amcdistill.receiver.carrier import lock_carrier
from gr_amcdistill.receiver.equaliser import delay_line, equalise, levelling_gain
from gr_amcdistill.receiver.stretch import Stretch
from gr_amcdistill.receiver.symbol_rate import Pulse
from gr_amcdistill.receiver.timing import half_symbols

MIN_FRAME = 32  # symbols
_REAL_COHERENCE = 0.4


def frame_edges(symbols: float, frame_length: int, most: int = 4) -> list[tuple[float, float]]:
    """Where frames start and end among so many symbols: spread out, equal in length, and as long as they may be."""
    count = min(math.ceil(symbols / frame_length), most)
    length = min(symbols / count, frame_length)
    return [(start, start + length) for start in np.linspace(0, symbols - length, count).tolist()]


def recover_symbols(stretch: Stretch, pulse: Pulse) -> np.ndarray:
    """One sample a symbol, equalised and with a steady carrier, at unit power and any phase."""
    taps = delay_line(half_symbols(stretch, pulse))
    taps *= levelling_gain(taps[0])
    # Left to itself, a blind equaliser would mix neighbouring real symbols into something like QPSK.
    lock = lock_carrier(taps[0], real_only=True)
    real = lock.coherence > _REAL_COHERENCE
    symbols = equalise(taps * lock.correction if real else taps, real)
    return symbols * lock_carrier(symbols, real_only=real).correction


def steady_symbols(symbols: np.ndarray) -> np.ndarray:
    """Another receiver's symbols, freed of what is left of their carrier and changes of gain."""
    symbols = symbols * levelling_gain(symbols)
    return symbols * lock_carrier(symbols).correction


def as_frame(values: np.ndarray, frame_length: int) -> np.ndarray:
    """The blind path's models take zeros as padding."""
    frame = np.zeros(frame_length, np.complex64)
    frame[: len(values)] = values[:frame_length]
    return frame
