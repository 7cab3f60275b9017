"""The blind path over a stream of any length, in bounded memory. The block, the command and Python all use it."""

import itertools
import math
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from gr_amcdistill.receiver.given_symbols import GivenSymbols
from gr_amcdistill.receiver.judges import Judges
from gr_amcdistill.receiver.spectrogram import Spectrogram, power_of, transform_size
from gr_amcdistill.receiver.stretch import squared
from gr_amcdistill.receiver.survey import surveyed
from gr_amcdistill.receiver.synchronise import MIN_FRAME
from gr_amcdistill.receiver.tracks import Result, Track
from gr_amcdistill.receiver.watch import Watch
from gr_amcdistill.recordings.recording import check_sample_rate

_WINDOW_SECONDS, _WINDOW_BITS = 0.1, (18, 21)
_KEPT_SAMPLES = 2**22  # from which a narrow signal can still be extracted
_LEAST_SAMPLES = 128
_HEADROOM = 2**24  # either way from a spectrogram's first window, within which its powers fit a float


class Receiver:
    """It gives `publish` each result, with the signal's `id` and `final`, perhaps from another thread.

    Results depend on the samples, never on how those are cut up. Without a `sample_rate`, the stream is one sample a
    symbol. `constellations` adds each result's `constellation`.
    """

    def __init__(
        self,
        judges: Judges,
        publish: Callable[[Result], None],
        sample_rate: float | None,
        frequency: float | None = None,
        constellations: bool = False,
    ) -> None:
        self._judges, self._publish, self._constellations = judges, publish, constellations
        self._numbers = itertools.count()
        self._start = self._held = 0  # where the buffer starts in the stream, and how full it is
        self._symbols = GivenSymbols(judges)
        self._band: tuple[Spectrogram, Watch] | None = None
        self._real = False
        # One window's signals are followed there while the next window is transformed here.
        self._follower = ThreadPoolExecutor(1)
        self._following: Future[None] | None = None
        self._tune(sample_rate, frequency)

    def push(self, samples: np.ndarray) -> None:
        while len(samples):
            taken, samples = samples[: len(self._buffer) - self._held], samples[len(self._buffer) - self._held :]
            self._buffer[self._held :][: len(taken)] = taken
            self._held += len(taken)
            if self._held == len(self._buffer):
                self._analyse(ending=False)

    def wait(self) -> None:
        """Until the results of every whole window are out."""
        following, self._following = self._following, None
        if following:
            following.result()

    def finish(self) -> None:
        """Analyses what is held, and ends every signal. The stream may go on afterwards."""
        self._analyse(ending=True)

    def restart(self, sample_rate: float | None, frequency: float | None, skipped: int = 0) -> None:
        """A break in the stream: a retune, a new rate, or so many samples left out."""
        self.finish()
        self._tune(sample_rate, frequency)
        self._start += skipped

    def _tune(self, sample_rate: float | None, frequency: float | None) -> None:
        self.sample_rate, self.frequency = sample_rate and check_sample_rate(sample_rate), frequency
        self._buffer = np.empty(window_length(sample_rate or 1), np.complex64)

    def _analyse(self, ending: bool) -> None:
        samples = self._buffer[: self._held]
        scale = mend(samples)
        if self.sample_rate:
            self._in_band(samples, scale, self.sample_rate, ending)
        else:
            self._report(self._symbols.advance(samples * np.float32(scale), self._start, ending))
        self._start, self._held = self._start + self._held, 0

    def _in_band(self, samples: np.ndarray, scale: float, rate: float, ending: bool) -> None:
        if self._band and scale and not 1 / _HEADROOM < scale / self._band[0].scale < _HEADROOM:
            self._in_band(samples[:0], 0, rate, ending=True)
        if not self._band:
            if not scale or len(samples) < _LEAST_SAMPLES:
                return
            spectrogram = Spectrogram(self._start, transform_size(len(samples)), scale, _KEPT_SAMPLES)
            self._band = spectrogram, Watch(spectrogram, self._judges, rate)
        spectrogram, watch = self._band
        if scale:
            self._real = not (samples[:64].imag.any() or samples.imag.any())
        # The stream's first row, like its last, holds the click of its edge.
        row = (self._start - spectrogram.start) // spectrogram.hop
        if ending:
            self.wait()
            self._band, last = None, spectrogram.add_last(samples)
            first = max(1, min(row, last - len(self._buffer) // spectrogram.hop // 2))  # A scrap would show nothing.
            survey = surveyed(first, spectrogram.power(first, last), self._real)
            self._report(watch.advance(survey, self._start + len(samples)))
            return
        block = spectrogram.transformed(samples)
        survey = surveyed(max(1, row), power_of(block[not row :]), self._real)

        def follow() -> None:
            spectrogram.keep(block)
            self._report(watch.advance(survey, None))

        self.wait()
        self._following = self._follower.submit(follow)

    def _report(self, reports: Iterator[tuple[Track, bool]]) -> None:
        for track, final in reports:
            if track.number is None:
                track.number = next(self._numbers)
            result = track.result(self.sample_rate or 0, self.frequency, final) | {"id": track.number, "final": final}
            self._publish(result | {"constellation": track.constellation} if self._constellations else result)


def window_length(sample_rate: float) -> int:
    return 2 ** min(max(round(math.log2(_WINDOW_SECONDS * sample_rate)), _WINDOW_BITS[0]), _WINDOW_BITS[1])


def mend(samples: np.ndarray) -> float:
    """Silences NaN, infinity and glitches. Returns a gain that keeps powers in range, or 0 if all is silence."""
    values = samples.view(np.float32)
    peak = float(np.maximum(values.max(initial=0), -values.min(initial=0)))
    if not math.isfinite(peak):
        samples[~np.isfinite(samples)] = 0
        return mend(samples)
    # A stuck converter's constant would leave the transform's rounding errors as the only signal.
    if (samples[:64] == samples[:1]).all() and (samples == samples[:1]).all():
        samples[:] = 0
        return 0
    # A power of two changes no digits, so gain changes nothing.
    scale = 2.0 ** -max(math.frexp(peak)[1], -126)
    # Only a peak far above a sample of the rest is worth a closer look.
    if peak * scale > 100 * float(abs(values[::61] * np.float32(scale)).mean()):
        power = squared(samples * np.float32(scale))
        glitches = np.flatnonzero(power > (peak * scale / 8) ** 2)
        # A few samples that hold most of the energy would raise the floor over any signal.
        if len(glitches) < MIN_FRAME and power[glitches].sum() > power.sum() / 2:
            samples[glitches] = 0
            return mend(samples)
    return scale
