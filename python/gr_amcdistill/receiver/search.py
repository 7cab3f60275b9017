"""Finds the strongest linear signal in one window of samples, and weighs what it is."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gr_amcdistill.receiver.bands import Band, find_bands, whole_band
from gr_amcdistill.receiver.bursts import Span, steady_spans
from gr_amcdistill.receiver.evidence import Evidence, SymbolModel
from gr_amcdistill.receiver.stretch import Stretch, squared
from gr_amcdistill.receiver.symbol_rate import Pulse, find_pulse, snr_in_band
from gr_amcdistill.receiver.synchronise import frame_edges, recover_symbols

_CANDIDATES = 4
_PROBES = 4  # If a band's strongest spans have no symbol rate, its others are not searched.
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
    """Each burst of the strongest linear signal, or failing that the strongest other signal, as UNKNOWN.

    `samples` are finite. The signal in `following` is kept to unless another is much stronger.
    """
    window = Stretch(samples - samples.mean(), start)
    real = not samples.imag.any()
    unnamed: list[Sighting] = []
    for stretch, band in _candidates(window, real, following):
        if any(seen.band and band.shared(seen.band) > 0.3 * band.width for seen in unnamed):
            continue
        narrow = stretch.narrowed(band.centre, 2.5 * band.width)
        spans = steady_spans(narrow, band)
        sightings = list(_linear_sightings(narrow, band, spans, model))
        if any(sighting.evidence.known > 0.5 for sighting in sightings):
            return sightings
        unnamed = unnamed or _as_one_unknown(sightings, narrow, band, spans, real, model)
    return unnamed


def _candidates(window: Stretch, real: bool, following: Band | None) -> Iterator[tuple[Stretch, Band]]:
    # A real signal's negative frequencies only mirror its positive ones.
    stretch = window.narrowed(0.25, 0.5) if real else window
    bands = find_bands(stretch, _CANDIDATES)
    bands.sort(key=lambda band: -band.strength * (2 if following and band.resembles(following) else 1))
    yield from ((stretch, band) for band in [*bands, whole_band(stretch)])
    if real:
        # Unless they are its own other half, as in BPSK at baseband.
        yield from ((window, band) for band in find_bands(window, 1) if abs(band.centre) < 0.1 * band.width)


def _linear_sightings(narrow: Stretch, band: Band, spans: list[Span], model: SymbolModel) -> Iterator[Sighting]:
    found = False
    for number, span in enumerate(spans):
        if number == _PROBES and not found:
            return
        part = narrow.between(span.start, span.end)
        if pulse := _pulse(part, band, is_burst=part.duration < 0.7 * narrow.duration):
            found = True
            edges = np.array(frame_edges(part.duration * pulse.rate, model.frame_length)) / pulse.rate + part.start
            evidence = model.weigh([recover_symbols(part.between(*times), pulse) for times in edges.tolist()])
            yield Sighting(span.start, span.end, evidence, pulse.band, pulse.rate, snr_in_band(part, pulse))


def _pulse(part: Stretch, band: Band, is_burst: bool) -> Pulse | None:
    # Without the noise before and after it, a burst's band shows more clearly.
    own = [b for b in find_bands(part, 1) if b.shared(band) > 0.5 * min(b.width, band.width)] if is_burst else []
    return next(filter(None, (find_pulse(part, candidate) for candidate in [*own, band])), None)


def _as_one_unknown(
    sightings: list[Sighting], narrow: Stretch, band: Band, spans: list[Span], real: bool, model: SymbolModel
) -> list[Sighting]:
    """Whatever clearly stands out in a band where nothing was named. Keyed signals would otherwise be many."""
    loud = [span for span in spans if span.level > spans[0].level - np.log(_CLEAR_CONTRAST)]
    times = [(part.start, part.end) for part in (*sightings, *(loud if band.contrast > _CLEAR_CONTRAST else ()))]
    if not times:
        return []
    if not sightings and (real or band.width > 0.4):
        # Noise in a receiver's passband stands out too.
        power = squared(narrow.between(spans[0].start, spans[0].end).narrowed(band.centre, band.width).samples)
        if _NOISE_KURTOSIS[0] < np.mean((power / power.mean()) ** 2) < _NOISE_KURTOSIS[1]:
            return []
    evidence = sum((sighting.evidence for sighting in sightings), model.weigh([]))
    extent = band if band.strength or not sightings else sightings[0].band
    return [Sighting(min(start for start, _ in times), max(end for _, end in times), evidence, extent)]
