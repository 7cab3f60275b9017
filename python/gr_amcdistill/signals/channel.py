"""Clock offset, multipath, carrier offset, phase, gain and Gaussian noise, in that order."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gr_amcdistill import _native
from gr_amcdistill.errors import AmcError, check_whole
from gr_amcdistill.signals.channel_plan import ChannelSettings, Plan
from gr_amcdistill.signals.draws import Draw, generator
from gr_amcdistill.signals.fading import MAX_DELAY
from gr_amcdistill.signals.filters import filter_at, interpolation_bank
from gr_amcdistill.signals.marks import ChangeFilter, Marks, Series, joined, one_a_row, split

LOOKAHEAD = 16  # input samples that the resampler holds back
_HISTORY = MAX_DELAY + _native.DELAY_TAPS

# A run of samples inside one frame, as lib/module.cpp reads it.
PIECE = np.dtype(
    [(name, np.int64) for name in ("start", "count", "offset", "frame")]
    + [(name, np.float64) for name in ("turns", "rate", "gain", "noise_deviation")]
)


class Received(NamedTuple):
    samples: np.ndarray
    twin: np.ndarray  # the same without fading: every other impairment, and the very same noise
    marks: Marks


class Channel:
    """Impairs a stream. Arguments are those of `ChannelSettings`.

    The output depends on the seed, and never on how the stream is cut into calls. `first_frame`
    starts part-way through, to resume a capture; from the frame after it, the output equals an unbroken run's.
    """

    def __init__(self, snr_db: Draw = 10, *, first_frame: int = 0, **settings: Any) -> None:
        self.settings = s = ChannelSettings(snr_db, **settings)
        first_frame = check_whole("first_frame", first_frame)
        self.resamples = s.clock_offset_ppm != 0  # stays on once it is, since the timing has moved
        self._plan = Plan(s)
        while self._plan.end <= first_frame:
            self._plan = self._plan.following(s)
        self._input_origin = self._input_end = first_frame * s.frame_length
        self._origin = self._position = int(self._plan.edges[first_frame - self._plan.first])
        self._key = int(generator(s.seed, "noise").integers(2**63))
        self._recent_input = np.zeros(2 * LOOKAHEAD, np.complex64)
        self._history = np.zeros(_HISTORY, np.complex64)
        self._frame_energy = 0.0
        self._waiting: Marks = {}
        self._changes = ChangeFilter("snr_db", "signal_power", "tap_delays", "taps")
        self.marks_taps = True  # They cost as much as the fading itself, and only the labeller reads them.

    def update(self, **changes: Any) -> None:
        """Changes settings from the next frame on."""
        settings = replace(self.settings, **changes)
        if settings.frame_length != self.settings.frame_length:
            raise AmcError("frame_length cannot change in mid-stream.")
        self.settings = settings
        self.resamples |= settings.clock_offset_ppm != 0
        begun = int(np.searchsorted(self._plan.edges, self._position))
        self._plan.count = begun
        if self._plan.edges[begun] == self._position:
            self._plan = self._plan.following(settings)

    def from_next_frame(self) -> "Channel":
        """A new stream that goes on from the first frame that this one has not begun."""
        return Channel(**vars(self.settings), first_frame=-(-self._input_end // self.settings.frame_length))

    def process(self, samples: np.ndarray, marks: Marks | None = None) -> Received:
        """The output for the next samples. `marks` on them come out where their samples do."""
        samples = np.asarray(samples, np.complex64)
        self._input_end += len(samples)
        self._waiting = joined(self._waiting, marks or {})
        readable = np.concatenate([self._recent_input, samples]) if self.resamples else samples
        self._recent_input = np.concatenate([self._recent_input, samples[-2 * LOOKAHEAD :]])[-2 * LOOKAHEAD :]
        parts = []
        while (stop := self._plan.output_position(self._input_end - LOOKAHEAD * self.resamples)) > self._position:
            parts.append(self._advance(readable, int(stop)))
            if stop == self._plan.edges[self._plan.count]:
                self._plan = self._plan.following(self.settings)
        if len(parts) == 1:
            return parts[0]
        received = np.concatenate([samples[:0], *(part.samples for part in parts)])
        faded = any(part.twin is not part.samples for part in parts)
        twin = np.concatenate([part.twin for part in parts]) if faded else received
        return Received(received, twin, joined(*(part.marks for part in parts)))

    def _advance(self, readable: np.ndarray, stop: int) -> Received:
        """The output up to `stop`, which lies inside the current plan."""
        plan = self._plan
        frames = np.arange(np.searchsorted(plan.edges, self._position, "right") - 1, np.searchsorted(plan.edges, stop))
        pieces = self._pieces(frames, stop)
        clean = self._clocked(readable, frames, pieces)
        twin, energies = _native.add_noise(clean, pieces, self._key)
        received = twin
        if (faded := self._faded(clean, frames, pieces)) is not clean:
            received, energies = _native.add_noise(faded, pieces, self._key)
        marks = self._passed_marks(stop) | self._own_marks(frames, pieces, energies, stop)
        self._position = stop
        return Received(received, twin, marks)

    def _pieces(self, frames: np.ndarray, stop: int) -> np.ndarray:
        plan, s = self._plan, self._plan.settings
        starts = np.maximum(plan.edges[frames], self._position)
        pieces = np.empty(len(frames), PIECE)
        pieces["start"] = starts - self._position
        pieces["count"] = np.minimum(plan.edges[frames + 1], stop) - starts
        pieces["offset"] = starts - plan.edges[frames]
        pieces["frame"] = plan.first + frames
        pieces["turns"] = plan.drift[frames] + plan.phase[frames] / (2 * np.pi)
        pieces["rate"] = plan.carrier_hz[frames] / s.sample_rate
        pieces["gain"] = plan.gain[frames]
        pieces["noise_deviation"] = plan.gain[frames] * np.sqrt(s.input_power / 10 ** (plan.snr_db[frames] / 10))
        return pieces

    def _clocked(self, readable: np.ndarray, frames: np.ndarray, pieces: np.ndarray) -> np.ndarray:
        """The input as the receiver's clock samples it."""
        plan = self._plan
        starts = pieces["frame"] * plan.settings.frame_length - (self._input_end - len(readable))
        if not self.resamples:
            return readable[starts[0] + pieces["offset"][0] :][: pieces["count"].sum()]
        times = starts + plan.lateness[frames] + pieces["offset"] * plan.step[frames]
        runs = zip(times, plan.step[frames], pieces["count"], strict=True)
        return np.concatenate([filter_at(readable, interpolation_bank(), *run) for run in runs])

    def _faded(self, clean: np.ndarray, frames: np.ndarray, pieces: np.ndarray) -> np.ndarray:
        plan, faded = self._plan, clean
        history, self._history = self._history, np.concatenate([self._history, clean[-_HISTORY:]])[-_HISTORY:]
        for number, profile in enumerate(plan.settings.fading):
            chosen = plan.profile[frames] == number
            if profile is None or not chosen.any():
                continue
            if faded is clean:
                faded, with_history = clean.copy(), np.concatenate([history, clean])
            turns, rates = plan.rays(number, frames[chosen])
            first_taps, taps = profile.delay_filters
            _native.fade(with_history, pieces[chosen], first_taps, taps, profile.amplitudes, turns, rates, faded)
        return faded

    def _passed_marks(self, stop: int) -> Marks:
        passed = {}
        for key, series in list(self._waiting.items()):
            positions = self._plan.output_position(series.offsets + self._input_origin)
            passed[key] = Series(positions - self._origin, series.values)
            self._waiting[key] = series.where(positions >= stop)
        return split(passed, stop - self._origin)[0]

    def _own_marks(self, frames: np.ndarray, pieces: np.ndarray, energies: np.ndarray, stop: int) -> Marks:
        plan, s = self._plan, self._plan.settings
        names = np.array([profile.name if profile else "none" for profile in s.fading])
        truth = {
            "snr_db": plan.snr_db[frames],
            "fading": names[plan.profile[frames].astype(int)],
            "amplitude": pieces["gain"] * np.sqrt(s.input_power),
            "phase": 2 * np.pi * (pieces["turns"] % 1),
            "carrier_offset": pieces["rate"],
            "clock_offset_ppm": plan.clock_ppm[frames],
            "clock_lateness": plan.lateness[frames],
        }
        starts, ends = plan.edges[frames] - self._origin, plan.edges[frames + 1] - self._origin
        marks = {key: Series(starts, values).where(pieces["offset"] == 0) for key, values in truth.items()}

        # A frame's power is known only once it has passed, so that mark is on its last sample.
        energies[0] += self._frame_energy if pieces["offset"][0] else 0
        self._frame_energy = energies[-1]
        marks["signal_power"] = Series(ends - 1, energies / (ends - starts)).where(ends <= stop - self._origin)
        if self.marks_taps and any(s.fading):
            marks |= self._tap_marks(frames[pieces["offset"] == 0])
        return self._changes(marks)

    def _tap_marks(self, frames: np.ndarray) -> Marks:
        """For each faded frame, the whole delays that it has, and their gains through it, flattened."""
        plan, s = self._plan, self._plan.settings
        delays, taps = np.empty((2, len(frames)), object)
        faded = np.zeros(len(frames), bool)
        for number, profile in enumerate(s.fading):
            if profile and (chosen := plan.profile[frames] == number).any():
                gains = profile.taps(*plan.rays(number, frames[chosen]), s.frame_length, s.sample_rate)
                taps[chosen] = one_a_row(list(gains.reshape(len(gains), -1)))
                delays[chosen] = one_a_row([profile.tap_weights[0]] * len(gains))
                faded |= chosen
        starts = plan.edges[frames[faded]] - self._origin
        return {"tap_delays": Series(starts, delays[faded]), "taps": Series(starts, taps[faded])}
