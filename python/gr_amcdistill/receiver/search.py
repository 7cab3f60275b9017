"""Finds the strongest linear signal in one window of samples, and weighs what it is."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gr_amcdistill.receiver.bands import Band, find_bands, whole_band
from gr_amcdistill.receiver.bursts import Span, steady_spans
from gr_amcdistill.receiver.drift import without_drift
from gr_amcdistill.receiver.evidence import Evidence, SymbolModel
from gr_amcdistill.receiver.stretch import Stretch, squared
from gr_amcdistill.receiver.symbol_rate import Pulse, find_pulse, snr_in_band
from gr_amcdistill.receiver.synchronise import frame_edges, recover_symbols

_CANDIDATES = 4
_PROBES = 4  # If a band's strongest spans have no symbol rate, its others are not searched.
_LINEAR_SHARE = 0.25  # of its symbols; a beacon may idle for the rest
_CONVINCING_SYMBOLS = 500
_CLEAR_CONTRAST = 3
_NOISE_KURTOSIS = (1.75, 2.7)  # Gaussian noise has 2, and more under a changing gain.


class Sighting(NamedTuple):
    """A signal in one window. Times are in input samples, and frequencies in cycles for each."""

    start: float
    end: float
    evidence: Evidence
    band: Band | None = None
    symbol_rate: float | None = None
    snr_db: float | None = None


def find_signal(samples: np.ndarray, start: int, model: SymbolModel, following: Band | None) -> list[Sighting]:
    """The strongest linear signal at each time, or failing any, the strongest other signal as UNKNOWN.

    `samples` are finite. The signal in `following` is kept to unless another is much stronger.
    """
    window = Stretch(samples - samples.mean(), start)
    real = not samples.imag.any()
    unnamed: list[Sighting] = []
    named: list[Sighting] = []
    judged: list[Band] = []
    for number, (stretch, band) in enumerate(_candidates(window, real, following)):
        # Another look at the same signal could only find something that is not there.
        two_sided = real and stretch is window and not named
        if not two_sided and any(band.shared(seen) > 0.3 * min(band.width, seen.width) for seen in judged):
            continue
        narrow = stretch.narrowed(band.centre, 2.5 * band.width)
        spans = [span for span in steady_spans(narrow, band) if _is_free(span, named)]
        sightings = list(_linear_sightings(narrow, band, spans, model))
        evidence = sum((sighting.evidence for sighting in sightings), model.weigh([]))
        if sightings:
            judged.append(band)
        if evidence.known > _LINEAR_SHARE:
            named += sightings
            if sum(sighting.end - sighting.start for sighting in named) > 0.95 * len(samples):
                break
        convincing = evidence.symbols > _CONVINCING_SYMBOLS
        if not unnamed and (number == 0 or convincing):
            extent = sightings[0].band if convincing and not band.strength else band
            times = [(s.start, s.end) for s in sightings] if convincing else _clear_spans(narrow, band, spans, real)
            # Keyed signals would otherwise be many results.
            unnamed = [Sighting(min(times)[0], max(times)[1], evidence, extent)] if times else []
    return named or unnamed


def _is_free(span: Span, taken: list[Sighting]) -> bool:
    shared = sum(max(0, min(span.end, other.end) - max(span.start, other.start)) for other in taken)
    return shared < 0.01 * (span.end - span.start)


def _candidates(window: Stretch, real: bool, following: Band | None) -> Iterator[tuple[Stretch, Band]]:
    # A real signal's negative frequencies only mirror its positive ones.
    stretch = window.narrowed(0.25, 0.5) if real else window
    bands = [band for band in find_bands(stretch, _CANDIDATES) if not real or 0 < band.centre + band.width / 4 < 0.5]
    bands.sort(key=lambda band: -band.strength * (2 if following and band.resembles(following) else 1))
    yield from ((stretch, band) for band in [*bands, whole_band(stretch)])
    # Unless they are its own other half, as in BPSK at baseband. That, unlike audio, is strong right down to 0 Hz.
    if real and bands and bands[0].centre < 0.7 * bands[0].width:
        power = squared(window.spectrum[: int(bands[0].width / window.bin_width)])
        if np.median(power[: len(power) // 16 + 1]) > 0.5 * np.median(power):
            yield window, Band(0, 2 * bands[0].centre + bands[0].width, bands[0].contrast)


def _linear_sightings(narrow: Stretch, band: Band, spans: list[Span], model: SymbolModel) -> Iterator[Sighting]:
    found = False
    for number, span in enumerate(spans):
        if number == _PROBES and not found:
            return
        part, drift = without_drift(narrow.between(span.start, span.end), band)
        if pulse := _pulse(part, band, look_again=bool(drift) or part.duration < 0.7 * narrow.duration):
            found = True
            yield from _frame_sightings(part, span, pulse, drift, model)


def _frame_sightings(part: Stretch, span: Span, pulse: Pulse, drift: float, model: SymbolModel) -> Iterator[Sighting]:
    """Each frame stands for the time nearest to it, so that a change of modulation shows."""
    frames = np.array(frame_edges(part.duration * pulse.rate, model.frame_length)) / pulse.rate + part.start
    edges = [span.start, *((frames[:-1, 1] + frames[1:, 0]) / 2).tolist(), span.end]
    snr_db = snr_in_band(part, pulse)
    for times, (start, end) in zip(frames.tolist(), pairwise(edges), strict=True):
        band = pulse.band._replace(centre=pulse.centre + drift * (start + end - span.start - span.end) / 2)
        evidence = model.weigh([recover_symbols(part.between(*times), pulse)])
        yield Sighting(start, end, evidence, band, pulse.rate, snr_db)


def _pulse(part: Stretch, band: Band, look_again: bool) -> Pulse | None:
    # Without the noise before and after it, or without its drift, a signal's band shows more clearly.
    own = [b for b in find_bands(part, 1) if b.shared(band) > 0.5 * min(b.width, band.width)] if look_again else []
    return next(filter(None, (find_pulse(part, candidate) for candidate in [*own, band])), None)


def _clear_spans(narrow: Stretch, band: Band, spans: list[Span], real: bool) -> list[tuple[float, float]]:
    """When a band without a convincing symbol rate clearly holds a signal all the same."""
    if not spans or band.contrast < _CLEAR_CONTRAST:
        return []
    if real or band.width > 0.4 or band.contrast < 2 * _CLEAR_CONTRAST:
        # Noise in a receiver's passband stands out too.
        power = squared(narrow.between(spans[0].start, spans[0].end).narrowed(band.centre, band.width).samples)
        if _NOISE_KURTOSIS[0] * power.mean() ** 2 <= np.mean(power**2) <= _NOISE_KURTOSIS[1] * power.mean() ** 2:
            return []
    return [(span.start, span.end) for span in spans if span.level > spans[0].level - np.log(_CLEAR_CONTRAST)]
