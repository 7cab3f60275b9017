"""The transmitter's endless waveforms of unit power, one for each modulation in `MODULATORS`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from gr_amcdistill import _native
from gr_amcdistill.signals.audio import Audio
from gr_amcdistill.signals.constellations import LINEAR_LABELS, constellation
from gr_amcdistill.signals.filters import Interpolator, filter_bank, interpolation_bank, shaping_bank

Waveform = Callable[[int], np.ndarray]  # the next so many samples, as complex64

_AUDIO_RATE = 32e3
_AUDIO_RMS = 0.35  # of full deviation or full depth; the rare peaks beyond are clipped
_AUDIO_GAIN = _AUDIO_RMS * 2**0.5  # from the real part of analytic audio
_AM_DEPTH = 0.8
_FM_DEVIATION = 75e3


@dataclass(frozen=True)
class Shape:
    """What a waveform needs besides its modulation."""

    samples_per_symbol: float
    rolloff: float
    sample_rate: float
    audio: str


def _symbols(points: np.ndarray, rng: np.random.Generator) -> Waveform:
    return lambda count: points[rng.integers(len(points), size=count)]


def linear(points: np.ndarray, shape: Shape, rng: np.random.Generator, delay: float = 0) -> Waveform:
    """Root-raised-cosine pulses. A symbol peaks `delay` symbols after the first sample."""
    return Interpolator(_symbols(points, rng), shaping_bank(shape.rolloff), 1 / shape.samples_per_symbol, delay).read


def offset_qpsk(shape: Shape, rng: np.random.Generator) -> Waveform:
    levels = np.sqrt(0.5) * np.array([-1, 1])
    i, q = linear(levels, shape, rng), linear(1j * levels, shape, rng, delay=0.5)
    return lambda count: i(count) + q(count)


def _integrated(frequency: Waveform, rng: np.random.Generator, gain: float = 1, limit: float = 100) -> Waveform:
    """A carrier that turns in each sample by `gain` times the real part of `frequency`, and by at most `limit`."""
    last = rng.random()

    def read(count: int) -> np.ndarray:
        nonlocal last
        samples, last = _native.oscillate(frequency(count), gain, limit, last)
        return samples

    return read


@lru_cache(maxsize=16)
def _frequency_bank(step: float, bandwidth_time: float | None) -> np.ndarray:
    """The share of a symbol's phase change that falls in one sample: exact at any samples per symbol."""
    from scipy.special import ndtr

    def ramp(t: np.ndarray) -> np.ndarray:
        if bandwidth_time is None:
            return np.maximum(t, 0)
        spread = np.sqrt(np.log(2)) / (2 * np.pi * bandwidth_time)
        return t * ndtr(t / spread) + spread * np.exp(-((t / spread) ** 2) / 2) / np.sqrt(2 * np.pi)

    return filter_bank(lambda t: ramp(t + 0.5) - ramp(t - 0.5) - ramp(t + 0.5 - step) + ramp(t - 0.5 - step), 4)


def frequency_shift(
    shape: Shape, rng: np.random.Generator, *, index: float, levels: int = 2, bandwidth_time: float | None = None
) -> Waveform:
    """Continuous-phase FSK, with a Gaussian filter if `bandwidth_time` is given."""
    step = 1 / shape.samples_per_symbol
    turns = _symbols(np.arange(1 - levels, levels, 2) * index / 2, rng)
    return _integrated(Interpolator(turns, _frequency_bank(step, bandwidth_time), step).read, rng)


def single_sideband(shape: Shape, rng: np.random.Generator) -> Waveform:
    """Analytic audio is its own upper sideband."""
    rate = min(_AUDIO_RATE, shape.sample_rate)
    return Interpolator(Audio(rng, rate, shape.audio).read, interpolation_bank(), rate / shape.sample_rate).read


def double_sideband(shape: Shape, rng: np.random.Generator) -> Waveform:
    audio = single_sideband(shape, rng)
    carrier = float(1 / np.hypot(1, _AM_DEPTH * _AUDIO_RMS))
    swing = carrier * _AM_DEPTH
    gain = swing * _AUDIO_GAIN
    return lambda count: ((audio(count).real * gain).clip(-swing, swing) + carrier).astype(np.complex64)


def frequency_modulation(shape: Shape, rng: np.random.Generator, deviation: float = _FM_DEVIATION) -> Waveform:
    peak = min(deviation / shape.sample_rate, 0.375)
    return _integrated(single_sideband(shape, rng), rng, peak * _AUDIO_GAIN, peak)


MODULATORS: dict[str, Callable[[Shape, np.random.Generator], Waveform]] = {
    **{label: partial(linear, constellation(label)) for label in LINEAR_LABELS},
    "OQPSK": offset_qpsk,
    "GFSK": partial(frequency_shift, index=1, bandwidth_time=0.35),
    "CPFSK": partial(frequency_shift, index=0.5),
    "4FSK": partial(frequency_shift, index=0.5, levels=4),
    "FM": frequency_modulation,
    "DSB-AM": double_sideband,
    "SSB-AM": single_sideband,
}


def modulator(label: str) -> Callable[[Shape, np.random.Generator], Waveform]:
    """Of one of ours, or of a constellation of the user's own."""
    return MODULATORS.get(label) or partial(linear, constellation(label))
