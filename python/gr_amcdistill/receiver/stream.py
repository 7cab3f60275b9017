"""The blind path over a stream of any length, in bounded memory. The block, the command and Python all use it."""

import itertools
import math

import numpy as np

from gr_amcdistill.inference.usable import usable_images, usable_symbols
from gr_amcdistill.receiver.evidence import SymbolModel
from gr_amcdistill.receiver.search import Sighting, find_signal
from gr_amcdistill.receiver.stretch import squared
from gr_amcdistill.receiver.synchronise import MIN_FRAME, frame_edges, steady_symbols
from gr_amcdistill.receiver.tracks import Result, Track
from gr_amcdistill.recordings.recording import check_sample_rate

_WINDOW_BITS = (18, 22)  # A window is about a second, within these.


class Receiver:
    """Results carry the signal's `id`, and `final`. They depend on the samples, never on how those are cut up.

    Without a `sample_rate`, the stream is one sample a symbol.
    """

    def __init__(self, model: SymbolModel, sample_rate: float | None, frequency: float | None = None) -> None:
        self._model = model
        self._numbers = itertools.count()
        self._tracks: list[Track] = []
        self._start = self._held = 0  # where the buffer starts in the stream, and how full it is
        self._tune(sample_rate, frequency)

    def push(self, samples: np.ndarray) -> list[Result]:
        results = []
        while len(samples):
            taken, samples = np.split(samples, [len(self._buffer) - self._held])
            self._buffer[self._held :][: len(taken)] = taken
            self._held += len(taken)
            if self._held == len(self._buffer):
                results += self._analyse(self.window, last=False)
        return results

    def finish(self) -> list[Result]:
        """Analyses what is held, and ends every signal. The stream may go on afterwards."""
        return self._analyse(self._held, last=True)

    def restart(self, sample_rate: float | None, frequency: float | None, skipped: int = 0) -> list[Result]:
        """A break in the stream: a retune, a new rate, or so many samples left out."""
        results = self.finish()
        self._tune(sample_rate, frequency)
        self._start += skipped
        return results

    def _tune(self, sample_rate: float | None, frequency: float | None) -> None:
        self.sample_rate, self.frequency = sample_rate and check_sample_rate(sample_rate), frequency
        self.window = window_length(sample_rate or 1)
        # Some is held back, so that the stream never ends on a scrap too short to name.
        self._buffer = np.empty(self.window * 9 // 8, np.complex64)

    def _analyse(self, count: int, last: bool) -> list[Result]:
        for sighting in sorted(self._sightings(self._buffer[:count]), key=lambda sighting: sighting.start):
            if not (self._tracks and self._tracks[-1].extend(sighting)):
                self._tracks.append(Track(next(self._numbers), sighting))
        self._buffer[: self._held - count] = self._buffer[count : self._held]
        self._start, self._held = self._start + count, self._held - count

        tracks = self._tracks
        self._tracks = [track for track in tracks[-1:] if not last and track.reaches(self._start)]
        return [
            track.result(self.sample_rate or 0, self.frequency)
            | {"id": track.number, "final": track not in self._tracks}
            for track in tracks
        ]

    def _sightings(self, samples: np.ndarray) -> list[Sighting]:
        if len(samples) < MIN_FRAME or (usable := _usable(samples)) is None:
            return []
        if self.sample_rate:
            return find_signal(usable, self._start, self._model, self._tracks[-1].last.band if self._tracks else None)
        symbols = usable[usable != 0]
        length = self._model.frame_length
        if len(symbols) < MIN_FRAME or not usable_symbols(symbols[None]).all():
            return []
        if self._model.synchronised:
            whole = usable[: len(usable) // length * length].reshape(-1, length)
            frames = list(whole[usable_images(whole)])
        else:
            edges = np.array(frame_edges(len(symbols), length), int)
            frames = [steady_symbols(symbols[first:last]) for first, last in edges]
        return [Sighting(self._start, self._start + len(samples), self._model.weigh(frames))] if frames else []


def window_length(sample_rate: float) -> int:
    return 2 ** int(np.clip(math.ceil(math.log2(sample_rate)), *_WINDOW_BITS))


def _usable(samples: np.ndarray) -> np.ndarray | None:
    """With NaN, infinity and glitches as silence, at a scale where powers cannot overflow. None if all is silence."""
    values = samples.view(np.float32)
    peak = float(np.maximum(values.max(), -values.min()))
    if not math.isfinite(peak):
        return _usable(np.where(np.isfinite(samples), samples, np.complex64(0)))
    if not peak:
        return None
    # A power of two changes no digits, so gain changes nothing.
    scale = 2.0 ** -max(math.frexp(peak)[1], -126)
    values = values * np.float32(scale)
    scaled, energy = values.view(np.complex64), float(np.einsum("i,i", values, values))
    if (peak * scale) ** 2 > energy / 200:
        # A few samples that hold most of the energy are a glitch, which would raise the floor over any signal.
        glitches = np.flatnonzero(abs(scaled) > peak * scale / 8)
        if len(glitches) < MIN_FRAME and squared(scaled[glitches]).sum() > energy / 2:
            samples = samples.copy()
            samples[glitches] = 0
            return _usable(samples)
    return scaled
