"""A simulated underwater light link: an LED, a tank of water, and a photodiode. docs/underwater.md has the model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gr_amcdistill.errors import AmcError, check_number, check_whole
from gr_amcdistill.signals.cap import SAMPLES_PER_SYMBOL
from gr_amcdistill.signals.draws import Uniform, check_draw, generator
from gr_amcdistill.signals.marks import ChangeFilter, Marks, Series
from gr_amcdistill.signals.transmitter import MAX_FRAME_LENGTH

VOLTAGES_MV = tuple(range(100, 1300, 100))
SYMBOLS_PER_FRAME = 128
WATER = ("distance_m", "attenuation_per_m", "scintillation", "noise_mv")  # the settings that a receiver trains through

_PEAK_TO_PEAK = 5.0  # of the drive, over its root mean square
_SATURATION_V, _TURN_OFF_V, _DROOP = 0.4, -0.3, 0.15
_BANDWIDTH = 0.6  # in symbol rates, while the LED is cool
_HOT_MV, _HEAT_ORDER = 1100, 14  # The bandwidth has halved at this drive.


@dataclass
class UnderwaterSettings:
    voltage_mv: float | Sequence[float] = 800  # peak to peak; a list is stepped through, over and over
    frames_per_voltage: int = 64
    distance_m: float = 1.2
    attenuation_per_m: float = 0.15  # of the light's power, in nepers: clear sea water at green
    scintillation: float = 0.002  # the variance of the light's power over its squared mean
    noise_mv: float = 7  # root mean square, as a drive that would give as much through no water
    frame_length: int = SYMBOLS_PER_FRAME  # in symbols
    seed: int = 0

    def __post_init__(self) -> None:
        voltages = check_draw("voltage_mv", self.voltage_mv, 100, 1200)
        if isinstance(voltages, Uniform):
            raise AmcError("voltage_mv must be a number or a list. Give its range a step.")
        self.voltage_mv = voltages
        self.frames_per_voltage = check_whole("frames_per_voltage", self.frames_per_voltage, 1)
        self.distance_m = check_number("distance_m", self.distance_m, 0, 100)
        self.attenuation_per_m = check_number("attenuation_per_m", self.attenuation_per_m, 0, 10)
        self.scintillation = check_number("scintillation", self.scintillation, 0, 1)
        self.noise_mv = check_number("noise_mv", self.noise_mv, 0, 1000)
        self.frame_length = check_whole("frame_length", self.frame_length, 16, MAX_FRAME_LENGTH)
        self.seed = check_whole("seed", self.seed)


def led_bandwidth(voltage_mv: float) -> float:
    """In symbol rates."""
    return _BANDWIDTH / (1 + (voltage_mv / _HOT_MV) ** _HEAT_ORDER)


def led_light(volts: np.ndarray) -> np.ndarray:
    """The light around its bias, with a slope of 1 there. It saturates, droops, and goes out below the threshold."""
    saturated = np.tanh(np.maximum(volts, _TURN_OFF_V) / _SATURATION_V)
    return _SATURATION_V * saturated * (1 - _DROOP * saturated)


class UnderwaterChannel:
    """Real samples of unit power in, and the photodiode's volts out. Arguments are those of `UnderwaterSettings`."""

    def __init__(self, voltage_mv: float | Sequence[float] = 800, **settings: Any) -> None:
        self.settings = self._in_force = UnderwaterSettings(voltage_mv, **settings)
        self._noise, self._eddies = (generator(self.settings.seed, purpose) for purpose in ("photodiode", "eddies"))
        self.restart()

    def restart(self) -> None:
        """Starts a new stream, with a new frame."""
        self._position = 0
        self._voltage = self._gain = self._last_light = 0.0
        self._changes = ChangeFilter()

    def update(self, **changes: Any) -> None:
        """Changes settings from the next frame on."""
        self.settings = replace(self.settings, **changes)

    def process(self, samples: np.ndarray) -> tuple[np.ndarray, Marks]:
        """The received samples, with a `voltage_mv` mark at each frame where that changes."""
        length, count = self.settings.frame_length * SAMPLES_PER_SYMBOL, len(samples)
        starts = np.arange(-self._position % length, count, length)
        s, frames = self.settings, (self._position + starts) // length
        voltages = np.take(np.atleast_1d(s.voltage_mv), frames // s.frames_per_voltage % np.size(s.voltage_mv))
        spread = np.log1p(s.scintillation)
        turbulence = np.sqrt(spread) * self._eddies.standard_normal(len(starts)) - spread / 2
        gains = np.exp(turbulence - s.attenuation_per_m * s.distance_m)
        marks = self._changes({"voltage_mv": Series(self._position + starts, voltages)})

        # The first stretch is what is left of the frame before.
        edges = np.concatenate([[0], starts, [count]])
        voltages, gains = np.append(self._voltage, voltages), np.append(self._gain, gains)
        noise_mv = np.append(self._in_force.noise_mv, np.full(len(starts), s.noise_mv))
        light = np.empty(count, np.float32)
        steps = np.flatnonzero(np.diff(voltages, prepend=-1, append=-1))
        for voltage, first, end in zip(voltages[steps[:-1]], edges[steps[:-1]], edges[steps[1:]], strict=True):
            if end > first:
                light[first:end] = self._lit(samples[first:end], voltage)
        light *= np.repeat(gains.astype(np.float32), np.diff(edges))
        noise = self._noise.standard_normal(count, np.float32)
        light += noise * np.repeat(noise_mv.astype(np.float32) / 1000, np.diff(edges))
        self._position, self._voltage, self._gain = self._position + count, voltages[-1], gains[-1]
        self._in_force = s if len(starts) else self._in_force
        return light, marks

    def _lit(self, samples: np.ndarray, voltage_mv: float) -> np.ndarray:
        from scipy.signal import lfilter  # It takes half a second to import, which other scenarios need not pay.

        pole = np.exp(-2 * np.pi * led_bandwidth(voltage_mv) / SAMPLES_PER_SYMBOL)
        steady = led_light(samples * np.float32(voltage_mv / 1000 / _PEAK_TO_PEAK))
        broken = np.isnan(steady)  # In the filter's memory, one NaN would last for ever.
        steady[broken] = 0
        light, _ = lfilter([1 - pole], [1, -pole], steady, zi=[pole * self._last_light])
        self._last_light, light[broken] = light[-1], np.nan
        return light
