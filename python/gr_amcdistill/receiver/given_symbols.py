"""A stream that is already one sample a symbol, from another receiver."""

from collections.abc import Iterator

import numpy as np

from gr_amcdistill.inference.usable import usable_images, usable_symbols
from gr_amcdistill.receiver.judges import Judges
from gr_amcdistill.receiver.look import Sighting
from gr_amcdistill.receiver.synchronise import MIN_FRAME, frame_edges, steady_symbols
from gr_amcdistill.receiver.tracks import Track


class GivenSymbols:
    def __init__(self, judges: Judges) -> None:
        self._judges = judges
        self._track: Track | None = None

    def advance(self, samples: np.ndarray, start: int, ending: bool) -> Iterator[tuple[Track, bool]]:
        """Gives each track to report, and whether it has ended."""
        sighting = self._sighting(samples, start)
        if self._track and sighting and self._track.disagrees(sighting):
            yield self._track, True
            self._track = None
        if sighting:
            self._track = self._track or Track(start, start)
            self._track.add(sighting)
        if track := self._track:
            track.end = start + len(samples)
            self._track = None if ending else track
            yield track, ending

    def _sighting(self, samples: np.ndarray, start: int) -> Sighting | None:
        symbols, model = samples[samples != 0], self._judges.symbols
        if len(symbols) < MIN_FRAME or not usable_symbols(symbols[None]).all():
            return None
        if model.info.synchronised:
            whole = samples[: len(samples) // model.frame_length * model.frame_length].reshape(-1, model.frame_length)
            frames = list(whole[usable_images(whole)])
        else:
            edges = np.array(frame_edges(len(symbols), model.frame_length), int)
            frames = [steady_symbols(symbols[first:last]) for first, last in edges]
        if not frames:
            return None
        lengths = np.array([len(frame) for frame in frames])
        evidence = self._judges.evidence(self._judges.of_symbols(frames), lengths, len(frames))
        return Sighting(start, start + len(samples), evidence, constellation=frames[0])
