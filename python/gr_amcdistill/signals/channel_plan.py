"""The channel's settings, and what they make of each frame."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gr_amcdistill.errors import check_number, check_whole
from gr_amcdistill.signals.draws import Draw, check_draw, draw, generator
from gr_amcdistill.signals.fading import parse_fading
from gr_amcdistill.signals.transmitter import MAX_FRAME_LENGTH

MAX_CLOCK_PPM = 10_000
_BATCH_FRAMES = 512


@dataclass
class ChannelSettings:
    snr_db: Draw = 10  # per sample, against `input_power`
    fading: Any = "none"  # see `parse_fading`
    new_fade_each_frame: bool = False
    carrier_offset_hz: Draw = 0
    clock_offset_ppm: Draw = 0  # positive: the transmitter's clock is fast, and the output shorter
    phase: Draw = 0  # radians
    gain_db: Draw = 0  # of signal and noise alike
    input_power: float = 1
    frame_length: int = 1024
    sample_rate: float = 200e3
    seed: int = 0

    def __post_init__(self) -> None:
        self.sample_rate = rate = check_number("sample_rate", self.sample_rate, 1e-3, 1e11)
        self.snr_db = check_draw("snr_db", self.snr_db, -100, 200)
        self.fading = parse_fading(self.fading, rate)
        self.carrier_offset_hz = check_draw("carrier_offset_hz", self.carrier_offset_hz, -rate / 2, rate / 2)
        self.clock_offset_ppm = check_draw("clock_offset_ppm", self.clock_offset_ppm, -MAX_CLOCK_PPM, MAX_CLOCK_PPM)
        self.phase = check_draw("phase", self.phase, -1000, 1000)
        self.gain_db = check_draw("gain_db", self.gain_db, -120, 120)
        self.input_power = check_number("input_power", self.input_power, 1e-12, 1e12)
        self.frame_length = check_whole("frame_length", self.frame_length, 16, MAX_FRAME_LENGTH)
        self.seed = check_whole("seed", self.seed)


class Plan:
    """The parameters of consecutive frames, from `first` to the end of its batch.

    Frames are counted on the input. `edges`, `lateness` and `drift` have one more entry than there
    are frames, and the entries at any frame are all that a following plan needs.
    """

    def __init__(
        self, settings: ChannelSettings, first: int = 0, edge: int = 0, lateness: float = 0, drift: float = 0
    ) -> None:
        self.settings = s = settings
        self.first = first
        self._batch, self._skipped = divmod(first, _BATCH_FRAMES)
        self.count = _BATCH_FRAMES - self._skipped
        rng = generator(s.seed, "channel", self._batch)
        self.snr_db, self.profile, self.carrier_hz, self.clock_ppm, self.phase, gain_db = (
            draw(value, rng, _BATCH_FRAMES)[self._skipped :]
            for value in (s.snr_db, range(len(s.fading)), s.carrier_offset_hz, s.clock_offset_ppm, s.phase, s.gain_db)
        )
        self.gain = 10 ** (gain_db / 20)
        self.step = 1 + self.clock_ppm * 1e-6
        self._rays: dict[int, tuple[np.ndarray, np.ndarray]] = {}

        # How many input samples after a frame's start its first output sample is read.
        self.lateness = np.full(self.count + 1, float(lateness))
        lengths = np.full(self.count, s.frame_length)
        if self.clock_ppm.any() or lateness:
            for n, step in enumerate(self.step.tolist()):
                lengths[n] = length = math.ceil((s.frame_length - lateness) / step)
                self.lateness[n + 1] = lateness = lateness + length * step - s.frame_length
        self.edges = edge + np.append(0, np.cumsum(lengths))  # in output samples
        # Turns that the carrier offset has made so far, which keep its phase continuous.
        self.drift = (drift + np.append(0, np.cumsum(lengths * self.carrier_hz / s.sample_rate))) % 1

    @property
    def end(self) -> int:
        return self.first + self.count

    def following(self, settings: ChannelSettings) -> "Plan":
        return Plan(settings, self.end, self.edges[self.count], self.lateness[self.count], self.drift[self.count])

    def output_position(self, input_position: Any) -> Any:
        """The first output sample at or after an input sample, or the plan's end if that comes first."""
        length = self.settings.frame_length
        n = np.clip(input_position // length - self.first, 0, self.count - 1)
        into = np.ceil((input_position - (self.first + n) * length - self.lateness[n]) / self.step[n]).astype(int)
        return np.clip(self.edges[n] + np.maximum(into, 0), self.edges[0], self.edges[self.count])

    def rays(self, profile: int, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The phases and Doppler shifts of a fading profile at the starts of some of the plan's frames."""
        s = self.settings
        if profile not in self._rays:
            batch, count = (self._batch, _BATCH_FRAMES) if s.new_fade_each_frame else (0, 1)
            rng = generator(s.seed, "fading", profile, batch)
            self._rays[profile] = s.fading[profile].draw_rays(rng, count, s.sample_rate)
        turns, rates = self._rays[profile]
        if s.new_fade_each_frame:
            return turns[frames + self._skipped], rates[frames + self._skipped]
        turns = turns + rates * self.edges[frames, None, None].astype(float)
        return turns - np.rint(turns), np.broadcast_to(rates, turns.shape)
