"""Follows every signal in a band from window to window, and decides which of them to look at."""

import math
from collections.abc import Iterator

from gr_amcdistill.receiver.detect import Candidate, find_candidates
from gr_amcdistill.receiver.evidence import INDEPENDENT_FRAMES
from gr_amcdistill.receiver.extract import MIN_SYMBOLS, exact_times, look_times
from gr_amcdistill.receiver.judges import Judges
from gr_amcdistill.receiver.look import look
from gr_amcdistill.receiver.spectrogram import Spectrogram
from gr_amcdistill.receiver.tracks import Track
from gr_amcdistill.signals.labels import UNKNOWN

_SECONDS_BETWEEN_LOOKS = 3  # at a signal that has settled, unless its power changes
_SPEECH_PAUSE = 1.5  # seconds
_THOROUGH_FRAMES = 4
_POWER_STEP = 2.5
_SURE = 0.8
# What is not named must stand out, and for long enough, to be reported. Noise must do so the more.
_UNKNOWN_SNR, _UNKNOWN_SYMBOLS = 2, 150
_NOISE_SNR, _NOISE_SYMBOLS = 4, 600


class Followed(Track):
    """A track in a band. Most of those that are noise are never reported, and only save looking again."""

    def __init__(self, candidate: Candidate) -> None:
        super().__init__(candidate.start, candidate.end)
        self.latest, self.looked_power = candidate, candidate.power
        self.is_backdrop = False  # to other signals, or only a part of one; it matters only while it has no name
        self.is_splatter = False
        self.is_outdone = False  # by a surer name for the same signal in another band

    @property
    def symbols(self) -> float:
        return (self.end - self.start) * self.latest.band.width

    @property
    def is_noise(self) -> bool:
        return self.evidence is not None and self.evidence.noise > 0.5

    @property
    def is_settled(self) -> bool:
        """Whether more frames would hardly change its verdict."""
        if self.evidence is None:
            return False
        return self.evidence.frames >= INDEPENDENT_FRAMES or (self.evidence.frames > 1.5 and self.confidence > 0.99)

    def explains(self, inner: Candidate) -> bool:
        """Whether something that it covers is its own, and needs no look."""
        if self.is_outdone or self.evidence is None:
            return False
        if self.is_named:
            # In doubt, it may be the noise around a signal.
            own = self.latest
            share = inner.power * (inner.end - inner.start) / (own.power * (own.end - own.start))
            aside = inner.band.width < 0.25 * own.band.width < 2 * own.band.distance(inner.band)
            return inner.is_line or share < (0.5 if self.certainty < _SURE else 0.85 if aside else math.inf)
        return inner.is_line and not (self.is_noise or self.is_backdrop) and self.latest.snr > _UNKNOWN_SNR


def _overshadows(strong: Candidate, weak: Candidate) -> bool:
    """Whether that could be its splatter."""
    during = weak.start > strong.start - strong.pause and weak.end < strong.end + strong.pause
    return (
        during
        and weak.power < 0.1 * strong.power
        and weak.band.distance(strong.band) < 2 * strong.band.width + weak.band.width
    )


def _may_be_floor(candidate: Candidate) -> bool:
    """Whether it lies where a receiver's own filters would shape its noise."""
    distance, width = abs(candidate.band.centre), candidate.band.width
    return candidate.is_real or width > 0.5 or (width > 0.3 and distance < 0.05) or distance + width / 2 > 0.49


class Watch:
    def __init__(self, spectrogram: Spectrogram, judges: Judges, sample_rate: float) -> None:
        self._spectrogram, self._judges, self._sample_rate = spectrogram, judges, sample_rate
        self._tracks: list[Followed] = []
        self._until = float(spectrogram.start)

    def advance(self, first: int, last: int, real: bool, stream_end: float | None) -> Iterator[tuple[Track, bool]]:
        """Takes in those rows, some of which it may have had. Gives each track to report, and whether it has ended."""
        since, self._until = self._until, stream_end or self._spectrogram.time(last - 0.5)
        opening, closing = self._spectrogram.time(first), self._spectrogram.time(last - 1)
        seen: list[tuple[Candidate, Followed]] = []
        if self._until - since < 3 * self._spectrogram.hop:  # Too little is new to tell anything.
            for track in self._tracks:
                track.end = self._until if track.end >= since else track.end
            if self._tracks or last - first < 3:
                return self._reports(ending=True)
        settled = [t.latest.band for t in self._tracks if t.certainty > _SURE and t.end >= since and not t.is_outdone]
        for found in find_candidates(self._spectrogram, first, last, real, settled):
            around = [track for outer, track in seen if outer.covers(found)]
            if found.end <= since or any(track.explains(found) for track in around):
                continue
            # Rows that were judged before may go on with their tracks, but begin no others.
            judged = since - found.start > 0.5 * (found.end - found.start)
            starts, ends = found.start > max(opening, since), found.end < closing
            found = exact_times(self._spectrogram, found, starts, ends)
            found = found._replace(start=found.start if starts else since, end=found.end if ends else self._until)
            if found.end <= found.start or not (track := self._continued(found, may_begin=not judged)):
                continue
            track = self._looked_at(track, thorough=stream_end is not None or ends)
            self._rank(track, around)
            seen.append((track.latest._replace(start=found.start, end=found.end), track))
        strong = [candidate for candidate, track in seen if track.is_named and not track.is_outdone]
        for candidate, track in seen:
            doubtful = track.certainty < 0.9 or track.symbols < _NOISE_SYMBOLS or candidate.snr < 1
            if doubtful and track.number is None:
                track.is_splatter = any(_overshadows(other, candidate) for other in strong)
        return self._reports(stream_end is not None)

    def _rank(self, track: Followed, around: list[Followed]) -> None:
        """Settles whether a track or the wider ones `around` it are the signal."""
        for outer in around:
            if outer.is_named:
                (outer if track.certainty > max(_SURE, outer.certainty - 0.02) else track).is_outdone = True
            elif outer.is_noise:
                outer.is_backdrop |= self._is_reported(track)
            elif track.is_named and track.latest.band.width > 0.1 * outer.latest.band.width:
                outer.is_backdrop = True
            elif not outer.is_backdrop:
                track.is_backdrop = True
        if track.is_named:
            self._merge(track)

    def _reports(self, ending: bool) -> Iterator[tuple[Track, bool]]:
        ended = [t for t in self._tracks if ending or t.end + self._pause(t) < self._until]
        for track in ended:
            unseen = (track.end - track.looked_until) / (track.end - track.start + 1)
            if unseen > 0.3 and not track.is_settled:
                self._looked_at(track, thorough=True, due=True)
        tracks = sorted(self._tracks, key=lambda track: track.start)
        self._tracks = [t for t in tracks if not ending and t.end + self._pause(t) >= self._until]
        for track in tracks:
            going_on, reported = track in self._tracks, self._is_reported(track)
            if reported and (track.is_named or not going_on or track.symbols > 4 * _NOISE_SYMBOLS):
                yield track, not going_on
            elif track.number is not None:
                yield track, True
                track.number, track.is_backdrop = None, True

    def _pause(self, track: Followed) -> float:
        speech = _SPEECH_PAUSE * self._sample_rate if track.label == "SSB-AM" else 0
        return -math.inf if track.latest.pause < 0 else max(track.latest.pause, speech, 1.5 * self._spectrogram.hop)

    def _continued(self, found: Candidate, may_begin: bool) -> Followed | None:
        """The track that a candidate belongs to, which may be a new one."""

        def fit(track: Followed) -> float:
            band, step = track.latest.band, abs(math.log(found.power / track.latest.power))
            if max(found.start - track.end, track.start - found.end) > self._pause(track):
                return 0
            likeness = band.shared(found.band) / max(band.width, found.band.width)
            earlier = found.start < track.start - self._pause(track) and found.power < 0.1 * track.latest.power
            if track.is_restless and not (track.is_outdone or earlier) and band.holds(found.band, 0.1 * band.width):
                return 0.1 + likeness
            drifted = track.is_named and found.start <= track.end and 0.7 < band.width / found.band.width < 1.4
            same = likeness > (0.25 if drifted else 0.55) or (found.is_line and track.latest.is_line and likeness > 0.1)
            fresh = found.start > track.end - 0.5 * (found.end - found.start)
            return likeness / (1 + step) if same and fresh and (track.is_named or step < 1) else 0

        track = max(self._tracks, key=fit, default=None)
        if track is None or not fit(track):
            if not may_begin:
                return None
            self._tracks.append(track := Followed(found))
        elif track.is_restless and (
            found.band.width < 0.8 * track.latest.band.width or found.symbols < 0.3 * track.latest.symbols
        ):
            track.latest = track.latest._replace(calm=(-math.inf, math.inf))
        else:
            track.latest = found
        track.start, track.end = min(track.start, found.start), max(track.end, found.end)
        return track

    def _looked_at(self, track: Followed, thorough: bool, due: bool = False) -> Followed:
        """Looks each time that a track's length has trebled, and then now and again. Returns what it goes on as."""
        start, latest = max(track.start, self._spectrogram.earliest), track.latest
        stepped = abs(math.log(latest.power / track.looked_power)) > math.log(_POWER_STEP) and not track.is_restless
        wait = min(1.9 * (track.looked_until - track.start), _SECONDS_BETWEEN_LOOKS * self._sample_rate)
        if stepped or (track.looked_until - start) * latest.band.width > 2 * _NOISE_SYMBOLS * INDEPENDENT_FRAMES:
            start = max(start, latest.start if stepped else track.looked_until)
        calm = (-math.inf if latest.calm[0] <= latest.start else latest.calm[0], latest.calm[1])
        candidate = latest._replace(start=start, end=track.end, calm=calm)
        if candidate.symbols < MIN_SYMBOLS or not (due or stepped or track.end - track.looked_until > wait):
            return track
        thorough &= not track.is_settled
        pieces = look_times(candidate, _THOROUGH_FRAMES if thorough else 1)
        for first, last in pieces:
            unseen = min(1, max(0, last - track.looked_until) / (last - first))
            frames = _THOROUGH_FRAMES // len(pieces) if thorough else 1
            sighting = look(self._spectrogram, candidate, (first, last), self._judges, frames, unseen)
            if track.disagrees(sighting, stepped):
                track = self._split(track, latest.start if stepped else (track.looked_until + first) / 2)
            track.add(sighting)
        track.looked_until, track.looked_power = track.end, latest.power
        return track

    def _split(self, track: Followed, time: float) -> Followed:
        """Ends a track at about that time, and starts another there."""
        after = Followed(track.latest._replace(start=max(track.start, time), end=track.end))
        track.end = track.looked_until = after.start
        track.latest = track.latest._replace(pause=-1)
        self._tracks.append(after)
        return after

    def _merge(self, track: Followed) -> None:
        """A signal that has just shown its whole band takes over what was seen of it before."""
        if not track.is_restless or track.is_outdone:
            return
        band = track.latest.band
        for other in list(self._tracks):
            near = max(other.start - track.end, track.start - other.end) <= max(self._pause(track), self._pause(other))
            part = other.is_restless or other.label in ("CW", UNKNOWN, "")
            if other is track or not (near and part and band.holds(other.latest.band, 0.1 * band.width)):
                continue
            if other.latest.pause >= 0 and (track.number is None or other.number is None):
                if self._is_reported(other):
                    track.take_over(other)
                self._tracks.remove(other)

    def _is_dc_spike(self, track: Followed) -> bool:
        band, bin_width = track.latest.band, 1 / self._spectrogram.size
        narrow = track.label == "CW" or (not track.is_named and band.width < 24 * bin_width)
        return narrow and abs(track.latest.occupied.centre) < 0.6 * bin_width + 0.1 * band.width

    def _is_reported(self, track: Followed) -> bool:
        latest = track.latest
        if (
            track.evidence is None
            or track.end <= track.start
            or track.is_outdone
            or track.is_splatter
            or self._is_dc_spike(track)
        ):
            return False
        if track.is_named:
            # With little or no contrast, the only sign that there is a signal is the model's word.
            return latest.snr > 1 or track.evidence.known > 0.8
        if track.is_backdrop or (track.evidence.noise > 0.15 and _may_be_floor(latest)):
            return False
        snr, symbols = (_NOISE_SNR, _NOISE_SYMBOLS) if track.is_noise else (_UNKNOWN_SNR, _UNKNOWN_SYMBOLS)
        return latest.snr > snr and track.symbols > symbols
