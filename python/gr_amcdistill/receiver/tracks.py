"""A signal over time: what its looks add up to, and the result that it gives."""

import math
from collections import defaultdict, deque
from typing import Any

import numpy as np

from gr_amcdistill.receiver.evidence import INDEPENDENT_FRAMES, Evidence
from gr_amcdistill.receiver.look import Sighting
from gr_amcdistill.signals.labels import family

Result = dict[str, Any]

# Their spectra change with what they carry, and may fall to a bare carrier or to nothing for a while.
_RESTLESS = ("FM", "AM", "OOK", "FSK", "CHIRP")
_IDLE = ("FM", "AM", "CW")  # A pause in one looks like another.
_KEYED = ("PSK", "QAM", "FSK", "OOK")
_RATES_KEPT, _DISSENTS = 16, 3


class Track:
    def __init__(self, start: float, end: float) -> None:
        self.start, self.end = start, end
        self.number: int | None = None  # given when it is first reported
        self.evidence: Evidence | None = None
        self.constellation: np.ndarray | None = None
        self.looked_until = start
        self.label, self._verdict = "", dict[str, Any]()
        self._sums: defaultdict[str, float] = defaultdict(float)
        self._weights: defaultdict[str, float] = defaultdict(float)
        self._rates: deque[tuple[float, float]] = deque(maxlen=_RATES_KEPT)  # each with its weight
        self._latest: dict[str, float] = {}
        self._dissents = 0
        self._first_centre: float | None = None

    @property
    def is_named(self) -> bool:
        return self.evidence is not None and self.evidence.known > 0.5

    @property
    def confidence(self) -> float:
        return self._verdict.get("confidence", 0)

    @property
    def certainty(self) -> float:
        """Of its family, if it is named."""
        return self._verdict["family_confidence"] if self.is_named else 0

    @property
    def is_restless(self) -> bool:
        return family(self.label) in _RESTLESS

    def disagrees(self, sighting: Sighting, stepped: bool = False) -> bool:
        """Whether that is another signal than the one seen so far. `stepped` says that the power has changed."""
        ours, theirs = self.evidence, sighting.evidence
        if ours is None:
            return False
        # One look may fail to name a signal, or name what is none. Several in a row show a change.
        self._dissents = self._dissents + 1 if abs(ours.known - theirs.known) > 0.7 and theirs.best != "CW" else 0
        if self._dissents >= _DISSENTS and ours.frames >= INDEPENDENT_FRAMES + _DISSENTS:
            return True
        if stepped and max(min(ours.known, theirs.noise), min(ours.noise, theirs.known)) > 0.6:
            return True
        if ours.labels == theirs.labels:
            if family(self.label) in _IDLE and (family(theirs.best) in _IDLE or theirs.known < 0.5):
                return False
            if theirs.best == "CW" or (self.is_restless and family(theirs.best) == family(self.label)):
                return False
        rates = self._rate(), sighting.symbol_rate
        linear = self.constellation is not None and sighting.constellation is not None
        return ours.contradicts(theirs) or bool(
            linear and rates[0] and rates[1] and abs(rates[1] / rates[0] - 1) > 0.02
        )

    def add(self, sighting: Sighting) -> None:
        weight, self.looked_until = max(0, sighting.end - self.looked_until), max(self.looked_until, sighting.end)
        if sighting.evidence.best == "CW" != self.label and self.confidence > 0.9 and self.is_named:
            return  # A pause says nothing of what it sends, however long it lasts.
        self._weigh(sighting.evidence)
        if sighting.constellation is not None:
            self.constellation = sighting.constellation
        if sighting.symbol_rate and (sighting.constellation is not None or sighting.evidence.best == self.label):
            self._rates.append((sighting.symbol_rate, sighting.evidence.weight))
        if sighting.band:
            if self._first_centre is None:
                self._first_centre = sighting.band.centre
            moved = (sighting.band.centre - self._first_centre + 0.5) % 1 - 0.5  # It may straddle the band's edge.
            self._measure({"moved": moved, "width": sighting.band.width}, weight)
        if sighting.snr:
            self._measure({"snr_db": 10 * math.log10(sighting.snr)}, weight)

    def take_over(self, other: "Track") -> None:
        """Makes an earlier part of the same transmission its own."""
        self.start, self.end = min(self.start, other.start), max(self.end, other.end)
        self.number = other.number if self.number is None else self.number
        if (
            other.evidence
            and self.evidence
            and other.label == self.label
            and other.evidence.labels == self.evidence.labels
        ):
            self._weigh(other.evidence)

    def result(self, sample_rate: float, frequency: float | None, final: bool) -> Result:
        """Its measurements are the latest, until it has ended; then they are the means."""
        means = {name: total / self._weights[name] for name, total in self._sums.items()} if final else self._latest
        start, rate, offset = round(self.start), self._rate(), None
        if self._first_centre is not None:
            offset = sample_rate * ((self._first_centre + means["moved"] + 0.5) % 1 - 0.5)
        return {
            "start_sample": start,
            "sample_count": round(self.end) - start,
            "offset_hz": offset,
            "bandwidth_hz": None if offset is None else sample_rate * means["width"],
            "frequency_hz": None if frequency is None or offset is None else frequency + offset,
            "symbol_rate": sample_rate * rate if rate and self.is_named and family(self.label) in _KEYED else None,
            "snr_db": means.get("snr_db"),
            **self._verdict,
            "probabilities": dict(self._verdict["probabilities"]),
        }

    def _weigh(self, evidence: Evidence) -> None:
        self.evidence = self.evidence + evidence if self.evidence else evidence
        self.label, self._verdict = self.evidence.best, self.evidence.verdict()

    def _measure(self, values: dict[str, float], weight: float) -> None:
        for name, value in values.items():
            self._latest[name] = float(value)
            self._sums[name] += float(value) * (weight + 1e-9)
            self._weights[name] += weight + 1e-9

    def _rate(self) -> float | None:
        """The weighted median, since a look can take a multiple of the rate for it."""
        ordered, half = sorted(self._rates), sum(weight for _, weight in self._rates) / 2
        return next((float(rate) for rate, weight in ordered if (half := half - weight) <= 0), None)
