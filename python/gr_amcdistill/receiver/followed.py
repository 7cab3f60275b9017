"""A track in a band: which candidates continue it, and whether it is a signal to report."""

import math

from gr_amcdistill.receiver.detect import Candidate
from gr_amcdistill.receiver.evidence import INDEPENDENT_FRAMES
from gr_amcdistill.receiver.tracks import Track
from gr_amcdistill.signals.labels import UNKNOWN

SURE = 0.8
_FAINT = 0.03  # of a signal's power: less in its band is a spur, and does not keep it going
_CHANNEL_SNR = 4  # above the valleys beside it
_SPEECH_PAUSE = 1.5  # seconds
# What is not named must stand out, and for long enough, to be reported. Noise must do so the more.
_UNKNOWN_SNR, _UNKNOWN_SYMBOLS = 2, 150
_NOISE_SNR, _NOISE_SYMBOLS = 4, 600
_LASTING_SYMBOLS = 2400  # before which an UNKNOWN is reported only if it has ended, as it may yet get a name


class Followed(Track):
    """Most of those that are noise are never reported, and only save looking again."""

    def __init__(self, candidate: Candidate, sample_rate: float, hop: int) -> None:
        super().__init__(candidate.start, candidate.end)
        self.latest, self.looked_power = candidate, candidate.power
        self._sample_rate, self._hop = sample_rate, hop
        self.arrived, self._arrival_band = -math.inf, candidate.band  # when it last drifted, and to where
        self.is_backdrop = False  # to other signals, or only a part of one; it matters only while it has no name
        self.is_outdone = False  # by a surer name for the same signal in another band
        self._hidden_by: Followed | None = None  # a wider one, which made it a backdrop or outdid it
        self._is_splatter = self._is_cut = False

    @property
    def symbols(self) -> float:
        return (self.end - self.start) * self.latest.band.width

    @property
    def is_noise(self) -> bool:
        return self.evidence is not None and self.evidence.noise > 0.5

    @property
    def is_settled(self) -> bool:
        """Whether more frames would hardly change its verdict."""
        frames = self.evidence.frames if self.evidence else 0
        return frames >= INDEPENDENT_FRAMES or (frames > 1.5 and self.confidence > 0.99)

    @property
    def pause(self) -> float:
        """How long it may be silent, and still go on."""
        speech = _SPEECH_PAUSE * self._sample_rate if self.label == "SSB-AM" else 0
        return -math.inf if self._is_cut else max(self.latest.pause, speech, 1.5 * self._hop)

    def fit(self, found: Candidate) -> float:
        """How well a candidate continues it, or 0."""
        band, share = self.latest.band, found.power / self.latest.power
        if max(found.start - self.end, self.start - found.end) > self.pause:
            return 0
        likeness = band.shared(found.band) / max(band.width, found.band.width)
        # A name for the whole band may be that of a signal in it, which then needs a track of its own.
        if self.is_named and self.latest.snr and not self.is_outdone and band.holds(found.band, 0.1 * band.width):
            faint = share < (0.1 if found.start < self.start - self.pause else _FAINT) and self.label != "SSB-AM"
            idling = found.is_line and share > 0.15 and found.start > self.start
            if idling or (self.is_restless and not faint):
                return 0.1 + likeness
        drifted = self.is_named and found.start <= self.end and 0.7 < band.width / found.band.width < 1.4
        same = likeness > (0.25 if drifted else 0.55) or (found.is_line and self.latest.is_line and likeness > 0.1)
        fresh, step = found.start > self.end - 0.5 * (found.end - found.start), abs(math.log(share))
        return likeness / (1 + step) if same and fresh and (self.is_named or step < 1) else 0

    def extend(self, found: Candidate) -> None:
        lesser = found.band.width < 0.8 * self.latest.band.width or found.symbols < 0.3 * self.latest.symbols
        if lesser and (self.is_restless or (found.is_line and not self.latest.is_line)):
            self.latest = self.latest._replace(calm=(-math.inf, math.inf))
        else:
            self.latest = found
            if not self.is_restless and found.band.distance(self._arrival_band) > 0.3 * found.band.width:
                self.arrived, self._arrival_band = found.start, found.band
        self.start, self.end = min(self.start, found.start), max(self.end, found.end)

    def cut(self, time: float) -> "Followed":
        """Ends it at that time, and gives what goes on from there."""
        after = Followed(self.latest._replace(start=max(self.start, time), end=self.end), self._sample_rate, self._hop)
        self.end = self.looked_until = after.start
        self._is_cut = True
        return after

    def explains(self, inner: Candidate) -> bool:
        """Whether something that it covers is its own, and needs no look."""
        if self.is_outdone or self.evidence is None or (not self.latest.snr and inner.power > 0.2 * self.latest.power):
            return False
        if not self.is_named:
            return inner.is_line and not (self.is_noise or self.is_backdrop) and self.latest.snr > _UNKNOWN_SNR
        # In doubt, it may be the noise around a signal.
        own = self.latest
        share = inner.power * (inner.end - inner.start) / (own.power * (own.end - own.start))
        if self.label == "OFDM" and not inner.is_line and inner.snr > _CHANNEL_SNR and share > 0.03:
            return False  # A row of channels looks like OFDM too.
        aside = inner.band.width < 0.25 * own.band.width < 2 * own.band.distance(inner.band)
        return inner.is_line or share < (0.5 if self.certainty < SURE else 0.85 if aside else math.inf)

    def rank(self, inner: "Followed") -> None:
        """Settles whether it is the signal, or one that it covers is."""
        surer = inner.certainty > max(SURE, self.certainty - 0.02)
        if self.label == "OFDM" and self.certainty > SURE:  # Its own parts between an echo's nulls are OFDM too.
            surer = inner.certainty > 0.9 and inner.label != "OFDM"
        if self.is_named and (surer or not self.latest.snr):
            self.is_outdone = True
        elif self.is_named:
            inner.is_outdone, inner._hidden_by = True, self
        elif self.is_noise:
            self.is_backdrop |= inner.is_signal
        elif inner.is_named and inner.latest.band.width > 0.1 * self.latest.band.width:
            self.is_backdrop = True
        elif not self.is_backdrop:
            inner.is_backdrop, inner._hidden_by = True, self

    def reveal(self, since: float) -> None:
        """Once what hid it has ended, it is a signal of its own."""
        if self._hidden_by and self._hidden_by.end < since:
            self.start = self.start if self.is_signal else max(self.start, self._hidden_by.end)
            self.is_backdrop, self.is_outdone, self._hidden_by = False, False, None

    def absorbs(self, other: "Followed") -> bool:
        """Whether that was this signal before its whole band showed: a pause, one tone, or a bare preamble."""
        if other is self or not self.is_named or self.is_outdone or other._is_cut:
            return False
        if self.number is not None and other.number is not None:
            return False
        band, gap = self.latest.band, max(other.start - self.end, self.start - other.end)
        strong = other.latest.power > 0.15 * self.latest.power  # A faint sliver's long pause joins nothing.
        if gap > max(self.pause, other.pause * strong) or not band.holds(other.latest.band, 0.1 * band.width):
            return False
        if self.is_restless:
            spur = other.latest.is_line and other.latest.power < _FAINT * self.latest.power and self.label != "SSB-AM"
            return not spur and (other.is_restless or other.label in ("CW", UNKNOWN, ""))
        return other.latest.is_line and other.end < self.start + self.pause and strong

    def check_for_splatter(self, own: Candidate, others: list[Candidate]) -> None:
        """What is weak beside a strong signal, and only while that is on, needs a sure name of its own."""
        doubtful = self.certainty < 0.9 or self.symbols < _NOISE_SYMBOLS or own.snr < 1
        if self.number is None:
            self._is_splatter = doubtful and any(
                strong.start - strong.pause < own.start
                and own.end < strong.end + strong.pause
                and own.power < 0.1 * strong.power
                and own.band.distance(strong.band) < 2 * strong.band.width + own.band.width
                for strong in others
            )

    @property
    def is_signal(self) -> bool:
        if self.evidence is None or self.end <= self.start or self.is_outdone or self._is_splatter or self._is_dc_spike:
            return False
        announced = self.number is not None  # A weak moment does not take that back.
        if self.is_named:
            # With little or no contrast, the only sign that there is a signal is the model's word.
            return announced or self.latest.snr > 1 or self.evidence.known > 0.8
        if self.is_backdrop or (self.evidence.noise > 0.15 and self._may_be_floor):
            return False
        snr, symbols = (_NOISE_SNR, _NOISE_SYMBOLS) if self.is_noise else (_UNKNOWN_SNR, _UNKNOWN_SYMBOLS)
        return announced or (self.latest.snr > snr and self.symbols > symbols)

    @property
    def is_worth_announcing(self) -> bool:
        return self.is_named or self.symbols > _LASTING_SYMBOLS

    @property
    def _is_dc_spike(self) -> bool:
        band, bin_width = self.latest.band, 0.5 / self._hop
        narrow = self.label == "CW" or (not self.is_named and band.width < 24 * bin_width)
        return narrow and abs(self.latest.occupied.centre) < 0.6 * bin_width + 0.1 * band.width

    @property
    def _may_be_floor(self) -> bool:
        """Whether it lies where a receiver's own filters would shape its noise."""
        distance, width = abs(self.latest.band.centre), self.latest.band.width
        return self.latest.is_real or width > 0.5 or (width > 0.3 and distance < 0.05) or distance + width / 2 > 0.49
