"""What a whole look shows, and the waveform model's one frame cannot."""

import numpy as np

from gr_amcdistill.receiver.cyclic_prefix import has_cyclic_prefix
from gr_amcdistill.receiver.detect import Candidate
from gr_amcdistill.receiver.extract import OVERSAMPLING
from gr_amcdistill.receiver.judges import Judges
from gr_amcdistill.receiver.spectrogram import Spectrogram
from gr_amcdistill.receiver.stretch import Stretch, pooled, squared
from gr_amcdistill.signals.labels import NOISE

_WORTH_ASKING = 0.15  # the probability that a test could move
_MAY_BE_WHITE = ("OFDM", "CHIRP", NOISE)
_SLOW_ROWS = 200  # A single sweep that lasts so long is Doppler or a warming crystal.


def corrected(
    probabilities: np.ndarray, judges: Judges, spectrogram: Spectrogram, candidate: Candidate, own: Stretch
) -> np.ndarray:
    """The waveform model's probabilities for frames of `own`, a piece that is `alone`."""
    if not candidate.snr and _is_white(own):
        # Noise of one or two of a converter's steps looks like symbols, but no pulse has so flat a spectrum.
        probabilities = judges.moved(probabilities, lambda label: label not in _MAY_BE_WHITE, NOISE)
    if judges.share(probabilities, NOISE) > _WORTH_ASKING and has_cyclic_prefix(spectrogram, candidate, own):
        probabilities = judges.moved(probabilities, NOISE.__eq__, "OFDM")
    slow = own.duration > _SLOW_ROWS * spectrogram.hop
    if slow and judges.share(probabilities, "CHIRP") > _WORTH_ASKING and _sweeps_once(own.samples):
        probabilities = judges.moved(probabilities, "CHIRP".__eq__, "CW")
    return probabilities


def _is_white(own: Stretch) -> bool:
    """But for a DC spike."""
    count = len(own.spectrum) // OVERSAMPLING
    levels = np.sort(pooled(squared(own.around(0, count)), max(1, count // 16)))
    return len(levels) > 3 and bool(levels[-3] < 1.8 * levels[0])


def _sweeps_once(samples: np.ndarray) -> bool:
    frequencies = np.angle(pooled(samples[1:] * samples[:-1].conj(), max(1, len(samples) // 12)))
    rises = np.diff(frequencies)
    return len(rises) > 4 and bool(abs(rises.sum()) > 0.8 * abs(rises).sum())
