"""A stream of one modulation, or of several on a schedule, with the truth marked on it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gr_amcdistill.errors import AmcError, check_choice, check_number, check_whole
from gr_amcdistill.signals.audio import AUDIO_KINDS
from gr_amcdistill.signals.constellations import is_linear, own_labels
from gr_amcdistill.signals.draws import Draw, Uniform, check_draw, draw, extremes, generator
from gr_amcdistill.signals.labels import parse_labels
from gr_amcdistill.signals.marks import ChangeFilter, Marks, Series, joined, split
from gr_amcdistill.signals.modulators import MODULATORS, Shape, Waveform, modulator

MAX_FRAME_LENGTH = 2**20
_BATCH_SAMPLES = 2**19
_DRAWN_TURNS = 512  # that share one generator


@dataclass
class TransmitterSettings:
    modulations: str | Sequence[str] = "QPSK"
    schedule: str = "random"  # or "cycle"
    frames_per_modulation: int = 1
    samples_per_symbol: Draw = 8  # A list or a range is drawn from at each turn of the schedule.
    rolloff: Draw = 0.35
    frame_length: int = 1024
    sample_rate: float = 200e3  # sets the pitch of the analogue classes, and nothing else
    audio: str = "mixed"
    seed: int = 0

    def __post_init__(self) -> None:
        self.modulations = parse_labels(self.modulations, (*MODULATORS, *own_labels()))
        self.schedule = check_choice("schedule", self.schedule, ("random", "cycle"))
        self.frames_per_modulation = check_whole("frames_per_modulation", self.frames_per_modulation, 1)
        self.samples_per_symbol = check_draw("samples_per_symbol", self.samples_per_symbol, 1, 4096)
        self.rolloff = check_draw("rolloff", self.rolloff, 0, 1)
        self.frame_length = check_whole("frame_length", self.frame_length, 16, MAX_FRAME_LENGTH)
        self.sample_rate = check_number("sample_rate", self.sample_rate, 8e3, 1e11)
        self.audio = check_choice("kind of audio", self.audio, AUDIO_KINDS)
        self.seed = check_whole("seed", self.seed)
        (fewest, most), widest = extremes(self.samples_per_symbol), extremes(self.rolloff)[1]
        if fewest < 2 and (others := [label for label in self.modulations if not is_linear(label)]):
            raise AmcError(f"{min(others)} needs samples_per_symbol of at least 2.")
        if most > 1 and fewest < 1 + widest:
            raise AmcError(
                f"a roll-off of {widest:g} aliases at {fewest:g} samples per symbol. "
                f"Use at least {1 + widest:g}, or exactly 1 for bare symbols."
            )

    @property
    def steady(self) -> bool:
        """Whether a waveform lasts longer than a frame."""
        drawn = any(len(set(extremes(value))) > 1 for value in (self.samples_per_symbol, self.rolloff))
        return self.frames_per_modulation > 1 or (len(set(self.modulations)) == 1 and not drawn)


class Transmitter:
    """Unit-power samples. Arguments are those of `TransmitterSettings`.

    Each modulation runs on its own and the schedule switches between them, so a frame is always
    cut from a steady signal and has no transient that could give its class away.

    `first_frame` starts part-way through, to resume a capture. The samples equal those of an unbroken
    run if the modulation changes every frame; a held one starts a new stretch of signal there.
    """

    def __init__(self, modulations: str | Sequence[str] = "QPSK", *, first_frame: int = 0, **settings: Any) -> None:
        self.settings = TransmitterSettings(modulations, **settings)
        self._next_frame = self._first_frame = check_whole("first_frame", first_frame)
        self._running: dict[tuple[str, float, float], tuple[Waveform, int]] = {}  # with the samples that each has made
        self._samples = np.empty(0, np.complex64)
        self._marks: Marks = {}
        self._position = 0
        self._changes = ChangeFilter("modulation")

    def update(self, **changes: Any) -> None:
        """Changes settings from the next frame on."""
        length = self.settings.frame_length
        settings = replace(self.settings, **changes)
        if settings.frame_length != length:
            raise AmcError("frame_length cannot change in mid-stream.")
        if settings == self.settings:
            return
        self.settings = settings
        self._next_frame -= len(self._samples) // length
        self._samples = self._samples[: len(self._samples) % length]
        self._marks, self._running = {}, {}

    def from_next_frame(self) -> "Transmitter":
        """A new stream that goes on from the first frame that this one has not begun."""
        begun = -(-self._position // self.settings.frame_length)
        return Transmitter(**vars(self.settings), first_frame=self._first_frame + begun)

    def read(self, count: int) -> tuple[np.ndarray, Marks]:
        """The next `count` samples, and the marks on them."""
        parts, marks = [self._samples], [self._marks]
        while sum(map(len, parts)) < count:
            samples, batch_marks = self._next_batch()
            parts.append(samples)
            marks.append(batch_marks)
        parts = [part for part in parts if len(part)] or parts
        samples, self._samples = np.split(parts[0] if len(parts) == 1 else np.concatenate(parts), [count])
        self._position += count
        due, self._marks = split(joined(*marks), self._position)
        return samples, self._changes(due)

    def _scheduled(self, frames: np.ndarray) -> np.ndarray:
        """Each frame's label. A random schedule shuffles whole rounds, so classes stay balanced."""
        s = self.settings
        rounds, places = np.divmod(frames // s.frames_per_modulation, len(s.modulations))
        if s.schedule == "random" and len(s.modulations) > 1:
            numbers = range(rounds[0], rounds[-1] + 1)
            orders = np.array([generator(s.seed, "schedule", n).permutation(len(s.modulations)) for n in numbers])
            places = orders[rounds - rounds[0], places]
        return np.array(s.modulations)[places]

    def _drawn(self, name: str, frames: np.ndarray) -> np.ndarray:
        """Each frame's samples per symbol or roll-off."""
        s, value = self.settings, getattr(self.settings, name)
        if isinstance(value, float):
            return np.full(len(frames), value)
        blocks, places = np.divmod(frames // s.frames_per_modulation, _DRAWN_TURNS)
        numbers = range(blocks[0], blocks[-1] + 1)
        values = np.array([draw(value, generator(s.seed, name, n), _DRAWN_TURNS) for n in numbers])
        if isinstance(value, Uniform):
            values = values.round(2).clip(value.low, value.high)  # Each different value needs its own filters.
        return values[blocks - blocks[0], places]

    def _next_batch(self) -> tuple[np.ndarray, Marks]:
        s = self.settings
        size = max(1, _BATCH_SAMPLES // s.frame_length)
        batch, skipped = divmod(self._next_frame, size)
        frames = batch * size + np.arange(size)
        labels = self._scheduled(frames)
        spacings = self._drawn("samples_per_symbol", frames)
        # Sampled once a symbol, only the pulse without roll-off leaves the symbols as they are.
        rolloffs = self._drawn("rolloff", frames) * (spacings > 1)
        if not s.steady:
            self._running = {}  # so that no batch depends on those before it

        samples = np.empty((size, s.frame_length), np.complex64)
        elapsed = np.empty(size)
        kinds = defaultdict(list)
        for row, kind in enumerate(zip(labels.tolist(), spacings.tolist(), rolloffs.tolist(), strict=True)):
            kinds[kind].append(row)
        generators = {label: generator(s.seed, label, batch) for label in set(labels.tolist())}
        for kind, rows in kinds.items():
            label, spacing, rolloff = kind
            shape = Shape(spacing, rolloff, s.sample_rate, s.audio)
            waveform, made = self._running.get(kind) or (modulator(label)(shape, generators[label]), 0)
            sent = waveform(len(rows) * s.frame_length).reshape(len(rows), -1)
            if len(kinds) == 1:
                samples = sent
            else:
                samples[rows] = sent
            elapsed[rows] = made + np.arange(len(rows)) * s.frame_length
            self._running[kind] = waveform, made + len(rows) * s.frame_length

        truth = {
            "modulation": labels,
            "samples_per_symbol": spacings,
            "rolloff": rolloffs,
            "symbol_offset": -elapsed % spacings,
        }
        self._next_frame = (batch + 1) * size
        offsets = (frames[skipped:] - self._first_frame) * s.frame_length
        return samples[skipped:].ravel(), {key: Series(offsets, values[skipped:]) for key, values in truth.items()}
