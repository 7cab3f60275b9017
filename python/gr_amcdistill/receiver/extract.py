"""From a candidate to the frames that a waveform model reads. Training data comes through here too."""

import math
from dataclasses import replace

import numpy as np
from scipy import fft

from gr_amcdistill.receiver.bands import Band, measured
from gr_amcdistill.receiver.detect import Candidate
from gr_amcdistill.receiver.spectrogram import Spectrogram
from gr_amcdistill.receiver.stretch import Stretch, pooled, squared
from gr_amcdistill.receiver.synchronise import as_frame

OVERSAMPLING = 2  # of a frame, against its signal's band
MIN_SYMBOLS = 24
_PIECE_SYMBOLS = 10_000
_ROOM = 2.4  # of an extract, likewise
_WIDE, _LEAST_CARRIER = 0.2, 0.3  # shares of the sample rate, and of a signal's power
_COARSE_BINS = 24  # A narrower band is measured again, more finely than the spectrogram can.
_LEAST_BINS = 100  # of a frame's band, so that a bare carrier's frame is not a few samples
_NEIGHBOUR_LEVEL = 0.02  # beside a signal's band, against the level in it; its own sidelobes are lower


def exact_times(spectrogram: Spectrogram, candidate: Candidate, starts: bool, ends: bool) -> Candidate:
    """With those of its edges found in the samples, where the spectrogram's rows had blurred them."""
    if not candidate.snr:
        return candidate
    reach, (start, end) = 2 * spectrogram.hop, candidate[:2]
    if end - start < 6 * reach:
        start, end = _loudest(spectrogram.extract(start - reach, end + reach, *candidate.band))
        return candidate._replace(start=start if starts else candidate.start, end=end if ends else candidate.end)
    if starts:
        start = _loudest(spectrogram.extract(start - reach, start + reach, *candidate.band), open_end=-1)[0]
    if ends:
        end = _loudest(spectrogram.extract(end - reach, end + reach, *candidate.band), open_end=0)[1]
    return candidate._replace(start=start, end=end)


def exact_inner_times(spectrogram: Spectrogram, candidate: Candidate, count: int) -> Candidate:
    """The same for each edge that is not an end of the `count` samples."""
    hop = spectrogram.hop
    return exact_times(spectrogram, candidate, candidate.start > hop, candidate.end < (count // hop - 1) * hop)


def _loudest(stretch: Stretch, open_end: int | None = None) -> tuple[float, float]:
    """From the first to the last part that is on. At its `open_end`, the signal is known to be."""
    power = squared(stretch.samples).astype(float)
    size = max(1, len(power) // 48)
    levels = np.sort(pooled(power, size)) if len(power) else np.zeros(1)
    quiet, loud = levels[len(levels) // 8], levels[-1 - len(levels) // 16]
    if not loud > 2 * quiet:
        return stretch.start, stretch.start + stretch.duration
    threshold = math.sqrt(loud * max(quiet, loud / 100))
    # The cap makes time count, not power, so that one impulse is not taken for the signal.
    gains = np.append(0, np.cumsum(np.minimum(power / threshold, 3) - 1))
    last = len(gains) - 1 if open_end == -1 else len(gains) - 1 - _first_on(-gains[::-1])
    first = 0 if open_end == 0 else _first_on(gains)
    return stretch.start + first * stretch.step, stretch.start + max(first, last) * stretch.step


def _first_on(gains: np.ndarray) -> int:
    """Where the first convincing rise of a running sum begins."""
    rises = gains - np.minimum.accumulate(gains)
    return int(gains[: int((rises >= min(rises.max(), 12)).argmax()) + 1].argmin())


def look_times(candidate: Candidate, most: int) -> list[tuple[float, float]]:
    """Up to so many pieces of a candidate, spread over it, each long enough to show a symbol rate."""
    start, end = max(candidate.start, candidate.calm[0]), min(candidate.end, candidate.calm[1])
    if end - start < 0.2 * (candidate.end - candidate.start):
        start, end = candidate[:2]
    count = min(most, math.ceil((end - start) * candidate.band.width / _PIECE_SYMBOLS))
    length = min((end - start) / count, _PIECE_SYMBOLS / candidate.band.width)
    firsts = np.linspace(start, end - length, count).tolist() if count > 1 else [end - length]
    return [(first, first + length) for first in firsts]


def extracted(spectrogram: Spectrogram, candidate: Candidate, start: float, end: float) -> tuple[Stretch, Candidate]:
    """That time of a candidate, at unit power with some room around it; and the candidate as these samples show it."""
    band = candidate.band
    stretch = spectrogram.extract(start, end, band.centre, _ROOM * band.width)
    samples = stretch.samples
    centred = abs(band.centre) <= 0.04 * band.width + 0.5 / spectrogram.size
    wide = band.width > _WIDE and candidate.snr
    if (wide or not centred) and abs(band.centre) < 0.5 / stretch.step + abs(stretch.centre - band.centre):
        zero = np.exp(-2j * np.pi * stretch.centre * stretch.step * np.arange(len(samples))).astype(np.complex64)
        spike = np.vdot(zero, samples) / len(samples)
        # What may be the signal's own carrier stays.
        if not centred or abs(spike) ** 2 < _LEAST_CARRIER * squared(samples).mean():
            samples = samples - zero * spike
    scale = math.sqrt(float(squared(samples).mean(dtype=float))) + 1e-30
    stretch = replace(stretch, samples=samples / np.float32(scale))
    if candidate.is_real and band.centre > band.width / 4:
        bins = stretch.around(0, len(stretch.spectrum))
        frequencies = stretch.centre + (np.arange(len(bins)) - len(bins) // 2) * stretch.bin_width
        stretch = stretch.from_bins(bins * ((frequencies > 0) & (frequencies < 0.5)), 0)
    if band.width * spectrogram.size < _COARSE_BINS and candidate.snr:
        candidate = _finer(stretch, candidate)
    return stretch, candidate


def _finer(stretch: Stretch, candidate: Candidate) -> Candidate:
    count = int(candidate.band.width / stretch.bin_width)
    if count < _LEAST_BINS:
        return candidate
    size = max(2, count // 64)
    count = (count // size + 2) * size
    middle = stretch.bin_at(candidate.band.centre)
    levels = pooled(squared(stretch.around(middle, count)), size).astype(float)
    floor = levels.sum() / (len(levels) + candidate.snr * candidate.occupied.width / (size * stretch.bin_width))
    clear = np.convolve(levels, np.full(3, 1 / 3), "same") > floor * (1.2 + 2 / math.sqrt(size))
    if not clear.any():
        return candidate
    hump, unit = measured((levels - floor) * clear, floor), size * stretch.bin_width
    zero = stretch.centre + (middle - count // 2 - 0.5) * stretch.bin_width
    return candidate._replace(
        band=Band(zero + (hump.low + hump.high) / 2 * unit, max(hump.width * unit, _LEAST_BINS * stretch.bin_width)),
        occupied=Band(zero + hump.middle * unit, hump.occupied * unit),
        snr=candidate.snr * candidate.occupied.width / (hump.occupied * unit),
    )


def snr_beside(stretch: Stretch, band: Band, whole_width: float, real: bool) -> float | None:
    """The ratio inside a band, against the floor just beyond a signal's `whole_width`. None if there is no room."""
    inside, near = (int(width / stretch.bin_width / 2) for width in (band.width, whole_width))
    far = min(near + near // 4, int(0.48 * len(stretch.spectrum)))
    if far - near < 8 or not 0 < inside <= near:
        return None
    power = squared(stretch.around(stretch.bin_at(band.centre), 2 * far))
    lower, higher = sorted(float(np.median(side)) / math.log(2) for side in (power[: far - near], power[near - far :]))
    # One side may have a neighbour or, in audio, lie beyond the receiver's filter.
    floor = higher if real else math.sqrt(lower * min(higher, 2 * lower))
    ratio = float(power[far - inside : far + inside].mean()) / (floor + 1e-30) - 1
    return ratio if ratio > 0 else None


def alone(stretch: Stretch, band: Band) -> Stretch:
    """At `OVERSAMPLING` times the band, with whatever is beside it turned down."""
    count = fft.next_fast_len(max(16, round(OVERSAMPLING * band.width / stretch.bin_width)))
    middle = stretch.bin_at(band.centre)
    bins, size = stretch.around(middle, count), max(1, count // 64)
    levels = pooled(squared(bins), size)
    beside = abs(np.linspace(-1, 1, len(levels))) > 1.12 / OVERSAMPLING
    limit = max(
        _NEIGHBOUR_LEVEL * levels[~beside].mean(), (1.5 + 6 / size) * np.sort(levels[beside])[len(levels) // 12]
    )
    gains = np.where(beside, np.sqrt(limit / np.maximum(levels, limit + 1e-30)), 1).astype(np.float32)
    bins *= gains.repeat(size).take(np.arange(count), mode="clip")
    return stretch.from_bins(bins, middle)


def waveform_frames(stretch: Stretch, frame_length: int, most: int) -> list[np.ndarray]:
    """The loudest frames of a stretch that is `alone`, at unit power, and padded with zeros."""
    samples, size = stretch.samples, frame_length // 8
    pieces = [samples]
    if len(samples) > frame_length:
        loudness = np.convolve(np.sqrt(pooled(squared(samples), size)), np.ones(8), "valid")
        firsts: list[int] = []
        for place in np.argsort(-loudness).tolist():
            if len(firsts) < most and all(abs(place * size - first) >= 0.75 * frame_length for first in firsts):
                firsts.append(place * size)
        pieces = [samples[first : first + frame_length] for first in firsts]
    return [as_waveform_frame(piece, frame_length) for piece in pieces]


def as_waveform_frame(samples: np.ndarray, frame_length: int) -> np.ndarray:
    return as_frame(samples / np.float32(math.sqrt(squared(samples[:frame_length]).mean()) + 1e-30), frame_length)
