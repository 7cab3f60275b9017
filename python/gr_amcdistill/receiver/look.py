"""One look at a piece of a signal: what it is, and its measurements."""

from typing import NamedTuple

import numpy as np

from gr_amcdistill.receiver.bands import Band
from gr_amcdistill.receiver.detect import Candidate
from gr_amcdistill.receiver.evidence import Evidence
from gr_amcdistill.receiver.extract import alone, extracted, snr_beside, waveform_frames
from gr_amcdistill.receiver.judges import Judges
from gr_amcdistill.receiver.keying_rate import keying_rate
from gr_amcdistill.receiver.linear import recovered
from gr_amcdistill.receiver.second_opinions import corrected
from gr_amcdistill.receiver.spectrogram import Spectrogram

_WORTH_RECOVERING = 0.04  # the waveform model's probability that a signal is linear


class Sighting(NamedTuple):
    """Times are in input samples, and frequencies in cycles for each."""

    start: float
    end: float
    evidence: Evidence
    band: Band | None = None
    snr: float | None = None
    symbol_rate: float | None = None
    constellation: np.ndarray | None = None


def look(
    spectrogram: Spectrogram, candidate: Candidate, times: tuple[float, float], judges: Judges, most: int, unseen: float
) -> Sighting:
    """At up to `most` frames for each model. `unseen` is the share of that time which no earlier look had."""
    assert judges.waveform
    stretch, candidate = extracted(spectrogram, candidate, *times)
    own, length = alone(stretch, candidate.band), judges.waveform.frame_length
    frames = waveform_frames(own, length, most)
    probabilities = of_waveform = corrected(judges.of_waveform(frames), judges, spectrogram, candidate, own)
    lengths = np.count_nonzero(frames, axis=1)
    weight, whole_frames = lengths.sum(), lengths.sum() / length
    band, snr, found = candidate.occupied, candidate.snr, None

    if candidate.is_real and abs(band.centre) < band.width / 4:
        probabilities = judges.half_linear(probabilities)  # No radio delivers baseband, so only the symbols can tell.
    if judges.linear_share(probabilities) > _WORTH_RECOVERING:
        found = recovered(stretch, candidate.band, judges.symbols.frame_length, most)
    if not found:
        probabilities = of_waveform
    else:
        probabilities = judges.combined(probabilities, judges.of_symbols(found.frames))
        lengths, whole_frames = np.array([len(frame) for frame in found.frames]), min(whole_frames, len(found.frames))
    evidence = judges.evidence(probabilities, lengths * weight / (lengths.sum() + 1e-30), whole_frames * unseen)
    # The floor that a band was found on may be the silence beyond a receiver's filter.
    if found and judges.linear_share(probabilities) > 0.5:
        # The pulse that fits best is not widened by drift or a neighbour, nor narrowed by noise.
        pulse, snr = found.pulse, snr * band.width / found.pulse.band.width
        beside = snr_beside(stretch, pulse.band, pulse.rate * (1.05 + pulse.rolloff), candidate.is_real) or snr
        snr = min(snr, beside) if candidate.is_real else beside
        return Sighting(*times, evidence, pulse.band, snr, pulse.rate, found.frames[0])
    if candidate.is_real:
        snr = min(snr, snr_beside(stretch, band, 1.1 * candidate.band.width, real=True) or snr)
    return Sighting(*times, evidence, band, snr, keying_rate(own, evidence.best))
