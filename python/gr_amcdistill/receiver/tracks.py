"""Joins sightings that continue each other, so that a steady signal is one result."""

from collections import defaultdict
from typing import Any

from gr_amcdistill.receiver.search import Sighting

_MAX_GAP = 150  # symbols, roughly

Result = dict[str, Any]


class Track:
    def __init__(self, number: int, first: Sighting) -> None:
        self.number, self.last, self._start, self._evidence = number, first, first.start, first.evidence
        self._sums: defaultdict[str, float] = defaultdict(float)
        self._durations: defaultdict[str, float] = defaultdict(float)
        self._measure(first)

    def reaches(self, time: float) -> bool:
        return self.last.band is None or time - self.last.end < _MAX_GAP / self.last.band.width

    def extend(self, sighting: Sighting) -> bool:
        """Takes the sighting in, if it is the same signal going on."""
        band, rate = self.last.band, self.last.symbol_rate
        if (
            not self.reaches(sighting.start)
            # Power without a symbol rate is the same signal only if it follows with no break at all.
            or (rate and not sighting.symbol_rate and sighting.start > self.last.end + 1)
            or (band and sighting.band and band.shared(sighting.band) < 0.2 * min(band.width, sighting.band.width))
            or (rate and sighting.symbol_rate and abs(sighting.symbol_rate / rate - 1) > 0.02)
            or self._evidence.contradicts(sighting.evidence)
        ):
            return False
        self.last, self._evidence = sighting, self._evidence + sighting.evidence
        self._measure(sighting)
        return True

    def result(self, sample_rate: float, frequency: float | None) -> Result:
        start, offset = round(self._start), self._mean("centre", sample_rate)
        if offset is not None:
            offset -= sample_rate * round(offset / sample_rate)  # A signal may straddle the band's edge.
        return {
            "start_sample": start,
            "sample_count": round(self.last.end) - start,
            "offset_hz": offset,
            "bandwidth_hz": self._mean("width", sample_rate),
            "frequency_hz": None if frequency is None or offset is None else frequency + offset,
            "symbol_rate": self._mean("rate", sample_rate),
            "snr_db": self._mean("snr_db"),
            **self._evidence.verdict(),
        }

    def _measure(self, sighting: Sighting) -> None:
        values = {"rate": sighting.symbol_rate, "snr_db": sighting.snr_db}
        if sighting.band:
            values |= {"centre": sighting.band.centre, "width": sighting.band.width}
        duration = sighting.end - sighting.start
        for name, value in values.items():
            if value is not None:
                self._sums[name] += value * duration
                self._durations[name] += duration

    def _mean(self, name: str, unit: float = 1) -> float | None:
        return float(unit * self._sums[name] / self._durations[name]) if name in self._sums else None
