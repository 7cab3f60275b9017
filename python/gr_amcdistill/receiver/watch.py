"""Follows every signal in a band from window to window, and decides which of them to look at."""

import math
from collections.abc import Iterator
from functools import cache

from threadpoolctl import ThreadpoolController

from gr_amcdistill.receiver.detect import Candidate, find_candidates
from gr_amcdistill.receiver.extract import MIN_SYMBOLS, exact_times, look_times
from gr_amcdistill.receiver.followed import SURE, Followed
from gr_amcdistill.receiver.judges import Judges
from gr_amcdistill.receiver.look import look
from gr_amcdistill.receiver.spectrogram import Spectrogram
from gr_amcdistill.receiver.survey import Survey
from gr_amcdistill.receiver.tracks import Track

_SECONDS_BETWEEN_LOOKS = 3  # at a signal that has settled, unless its power changes
_POWER_STEP = 2.5
_THOROUGH_FRAMES = 4  # of a signal that has ended, since no later look will add to them
_FULL_LOOK_SYMBOLS = 3600  # Until a signal has had so many, each look goes back to its start.

_thread_pools = cache(ThreadpoolController)


class Watch:
    def __init__(self, spectrogram: Spectrogram, judges: Judges, sample_rate: float) -> None:
        self._spectrogram, self._judges, self._sample_rate = spectrogram, judges, sample_rate
        self._tracks: list[Followed] = []
        self._until = float(spectrogram.start)

    def advance(self, survey: Survey, stream_end: float | None) -> Iterator[tuple[Track, bool]]:
        """Takes in a window, some of which it may have had. Gives each track to report, and whether it has ended."""
        since, self._until = self._until, stream_end or self._spectrogram.time(survey.last - 0.5)
        # Our matrices are small, and after each the BLAS's idle threads would spin for longer than a window lasts.
        with _thread_pools().limit(limits=1, user_api="blas"):
            if self._until - since < 3 * self._spectrogram.hop:  # Too little is new to tell anything.
                for track in self._tracks:
                    track.end = self._until if track.end >= since else track.end
            else:
                self._follow(survey, since, ending=stream_end is not None)
            yield from self._reports(ending=stream_end is not None)

    def _follow(self, survey: Survey, since: float, ending: bool) -> None:
        opening, closing = self._spectrogram.time(survey.first), self._spectrogram.time(survey.last - 1)
        going_on = [t for t in self._tracks if t.certainty > SURE and t.end >= since and not t.is_outdone]
        settled = [t for t in going_on if t.is_settled or not ending]
        due = [t.latest.band for t in settled if self._is_due(t, self._until)]
        seen: list[tuple[Candidate, Followed]] = []
        for found in find_candidates(self._spectrogram, survey, [t.latest.band for t in settled], due):
            around = [track for outer, track in seen if outer.covers(found)]
            # A box with no name cannot take over a signal that has one.
            owners = [t for t in around if t.is_named or not any(known.fit(found) for known in going_on)]
            if found.end <= since or any(track.explains(found) for track in owners):
                continue
            parts = [
                t.latest
                for t in going_on
                if t.label != "OOK" and not t.latest.is_line and found.band.holds(t.latest.band)
            ]
            if len(parts) > 1 and 0.5 < found.power / sum(part.power for part in parts) < 1.5:
                continue  # It is only several signals that are known.
            # Rows that were judged before may go on with their tracks, but begin no others.
            judged = since - found.start > 0.5 * (found.end - found.start)
            starts, ends = found.start > max(opening, since), found.end < closing
            found = exact_times(self._spectrogram, found, starts, ends)
            found = found._replace(start=found.start if starts else since, end=found.end if ends else self._until)
            if found.end <= found.start or not (track := self._continued(found, may_begin=not judged)):
                continue
            track = self._looked_at(track, thorough=ending or ends)
            track.reveal(since)
            for outer in around:
                if outer is not track and not outer.is_outdone:
                    outer.rank(track)
            for part in [other for other in self._tracks if track.absorbs(other)]:
                if part.is_signal or part.number is not None:
                    track.take_over(part)
                self._tracks.remove(part)
            seen.append((track.latest._replace(start=found.start, end=found.end), track))
        strong = [candidate for candidate, track in seen if track.is_named and not track.is_outdone]
        for candidate, track in seen:
            track.check_for_splatter(candidate, strong)

    def _continued(self, found: Candidate, may_begin: bool) -> Followed | None:
        """The track that a candidate belongs to, which may be a new one."""
        fit, track = max(((track.fit(found), track) for track in self._tracks), key=lambda x: x[0], default=(0, None))
        if track and fit:
            track.extend(found)
        elif may_begin:
            self._tracks.append(track := Followed(found, self._sample_rate, self._spectrogram.hop))
        return track if fit or may_begin else None

    def _is_due(self, track: Followed, time: float) -> bool:
        """A look comes each time that a track's length has trebled, and then now and again."""
        wait = min(1.9 * (track.looked_until - track.start), _SECONDS_BETWEEN_LOOKS * self._sample_rate)
        return time - track.looked_until > wait

    def _looked_at(self, track: Followed, thorough: bool, due: bool = False) -> Followed:
        """Returns the track that it goes on as."""
        start, latest = max(track.start, track.arrived, self._spectrogram.earliest), track.latest
        stepped = abs(math.log(latest.power / track.looked_power)) > math.log(_POWER_STEP) and not track.is_restless
        if stepped or (track.looked_until - start) * latest.band.width > _FULL_LOOK_SYMBOLS:
            start = max(start, latest.start if stepped else track.looked_until)
        calm = (-math.inf if latest.calm[0] <= latest.start else latest.calm[0], latest.calm[1])
        candidate = latest._replace(start=start, end=track.end, calm=calm)
        if candidate.symbols < MIN_SYMBOLS or not (due or stepped or self._is_due(track, track.end)):
            return track
        most = _THOROUGH_FRAMES if thorough and not track.is_settled else 1
        pieces = look_times(candidate, most)
        for first, last in pieces:
            unseen = min(1, max(0, last - track.looked_until) / (last - first))
            sighting = look(self._spectrogram, candidate, (first, last), self._judges, most // len(pieces), unseen)
            if track.disagrees(sighting, stepped):
                self._tracks.append(track := track.cut(latest.start if stepped else (track.looked_until + first) / 2))
            track.add(sighting)
        track.looked_until, track.looked_power = track.end, latest.power
        return track

    def _reports(self, ending: bool) -> Iterator[tuple[Track, bool]]:
        def has_ended(track: Followed) -> bool:
            return ending or track.end + track.pause < self._until

        for track in list(filter(has_ended, self._tracks)):
            if track.end - track.looked_until > 0.3 * (track.end - track.start) and not track.is_settled:
                self._looked_at(track, thorough=True, due=True)
        tracks = sorted(self._tracks, key=lambda track: track.start)
        self._tracks = [track for track in tracks if not has_ended(track)]
        for track in tracks:
            if track.is_signal and (has_ended(track) or track.is_worth_announcing):
                yield track, has_ended(track)
            elif track.number is not None:  # Whoever has heard of it must hear of its end.
                yield track, True
                track.number, track.start = None, track.end
