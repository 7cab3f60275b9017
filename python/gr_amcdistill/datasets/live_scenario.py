"""Scenario `live`: what our own receiver extracts from random bands, labelled by what was really there."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gr_amcdistill.datasets.format import Batch, Header
from gr_amcdistill.datasets.symbol_scenario import twin_posterior
from gr_amcdistill.receiver.detect import Candidate, whole_candidates
from gr_amcdistill.receiver.extract import MIN_SYMBOLS, alone, exact_inner_times, extracted, look_times, waveform_frames
from gr_amcdistill.signals.draws import generator
from gr_amcdistill.signals.emitters import EMITTERS, ROOM, Symbols
from gr_amcdistill.signals.filters import filter_at, matched_bank
from gr_amcdistill.signals.impairments import log_uniform
from gr_amcdistill.signals.labels import NOISE, UNKNOWN
from gr_amcdistill.signals.payloads import Payload
from gr_amcdistill.signals.scene import Scene, Station, converted, receiver_response
from gr_amcdistill.signals.shapes import LINEAR_SHARES

_SHARES = {label: entry.share for label, entry in EMITTERS.items()}
_LABELS = tuple(_SHARES)
_PRIOR = np.array(list(_SHARES.values())) / sum(_SHARES.values())
_CLOSE = ("OOK", "CPFSK", "GFSK", "4FSK", "FM", "CW", "CHIRP")
_FRAME_LENGTH = 4096
_GROUP = 128  # frames from one seed, so that a capture can start part-way through
# `snr_db` is inside the signal's band, and `samples` counts those that are not padding.
PARAMETERS = np.dtype([("snr_db", "<f8"), ("samples", "<i8"), ("signal_power", "<f8")])


class Heard(NamedTuple):
    samples: np.ndarray
    stations: list[Station]
    gains: np.ndarray  # the receiver's, in power, at each frequency of an FFT


class _Example(NamedTuple):
    frame: np.ndarray
    label: int
    posterior: np.ndarray
    parameters: tuple[float, int, float]


class LiveScenario:
    seekable = True

    def header(self, seed: int) -> Header:
        return Header(_LABELS, _FRAME_LENGTH, "samples", None, {"scenario": "live", "seed": seed, "extracted": True})

    def batches(self, seed: int, first_frame: int = 0) -> Iterator[Batch]:
        for group in itertools.count(first_frame // _GROUP):
            rng = generator(seed, "live", group)
            examples = itertools.chain.from_iterable(_examples(random_band(rng), rng) for _ in itertools.count())
            frames, labels, posteriors, parameters = zip(*itertools.islice(examples, _GROUP), strict=True)
            stacked, soft = np.array(frames), np.array(posteriors, np.float32)
            batch = Batch(
                stacked, stacked, np.array(labels, np.int16), soft, soft, np.array(list(parameters), PARAMETERS)
            )
            yield batch[max(0, first_frame - group * _GROUP) :]


def random_band(rng: np.random.Generator) -> Heard:
    """A crowded band, or one with a single wide signal. It may be a receiver's audio."""
    real, single = rng.random() < 0.1, rng.random() < 0.45
    count = 2 ** int(rng.choice([12, 13, 14, 15], p=[0.2, 0.45, 0.25, 0.1]) if single else rng.integers(14, 16))
    label = str(rng.choice(_LABELS, p=_PRIOR))
    if single and label in ("OFDM", NOISE) and rng.random() < 0.4:
        count = 2**16  # long enough for large OFDM to repeat
    # A remote control beside the antenna is narrow and very strong, and may saturate the converter.
    close = single and not real and label in _CLOSE and rng.random() < 0.3
    count, passband = 2**15 if close else count, None
    if real or rng.random() < 0.25:
        half = rng.uniform(0.38, 0.48) if rng.random() < 0.5 else rng.uniform(0.1, 0.4)
        passband = (half * rng.uniform(0.02, 0.2), half) if real else (-half, half)
    low, high = passband or (-0.5, 0.5)

    scene, place = Scene(count, rng), low + (high - low) * rng.uniform(0, 0.1)
    for _ in range(8 if not single else int(rng.random() < 0.96)):
        duty = 1 if rng.random() < 0.62 else log_uniform(rng, 0.04, 0.95)
        symbols = rng.uniform(2200, 3200) if rng.random() < 0.55 else log_uniform(rng, 50, 2200)
        width = (high - low) * log_uniform(rng, 0.12, 0.9) if single else symbols / (count * duty)
        width = log_uniform(rng, 0.008, 0.1) if close else width
        width = min(width, log_uniform(rng, 3, 100) / np.sqrt(count)) / 4 if label == "CW" else width
        if not single and place + 1.2 * width > high:
            if width < 0.3:
                break
            continue
        slack = max(0, high - low - 1.2 * width) / 2
        centre = (
            (low + high) / 2 + rng.choice([0, 1, 1, 1]) * rng.uniform(-slack, slack) if single else place + 0.6 * width
        )
        snr_db = rng.triangular(0, 16, 36) if not close and (rng.random() < 0.92 or not single) else rng.uniform(30, 55)
        start = rng.uniform(0, 1 - duty)
        scene.add(label, centre + (label == "CW") * 0.02, width, snr_db, (start, start + duty))
        place, label = place + width * (1.2 + log_uniform(rng, 0.1, 1.5)) + 0.02, str(rng.choice(_LABELS, p=_PRIOR))

    response = receiver_response(count, passband, rng)
    samples = converted(scene.samples(response), rng, saturated=close and rng.random() < 0.6)
    return Heard(samples.real.astype(np.complex64) if real else samples, scene.stations, response**2)


def _examples(heard: Heard, rng: np.random.Generator) -> Iterator[_Example]:
    """A frame for each candidate that the receiver would ask about, if all its earlier answers were right."""
    spectrogram, candidates = whole_candidates(heard.samples)
    named: list[Candidate] = []
    empty = 0
    for candidate in candidates:
        if any(outer.covers(candidate) for outer in named):
            continue
        candidate = exact_inner_times(spectrogram, candidate, len(heard.samples))
        if candidate.symbols < MIN_SYMBOLS:
            continue
        times = look_times(candidate, 4)
        start, end = times[rng.integers(len(times))]
        label, station = _truth(heard, candidate, start, end, spectrogram.size)
        if station:
            named.append(candidate)
        elif label is None or (empty := empty + 1) > 2 or rng.random() < 0.45:
            continue
        stretch, candidate = extracted(spectrogram, candidate, start, end)
        (frame,) = waveform_frames(alone(stretch, candidate.band), _FRAME_LENGTH, 1)
        count, number = int(np.count_nonzero(frame)), _LABELS.index(label)
        posterior = np.eye(len(_LABELS))[number]
        if station and station.symbols and station.noise is not None:
            posterior = _linear_posterior(station.label, station.symbols, station.noise, count, posterior)
        snr = 10 ** (station.snr_db / 10) if station else max(candidate.snr, 1)
        yield _Example(frame, number, posterior, (10 * np.log10(snr), count, snr / (snr + 2)))


def _truth(
    heard: Heard, candidate: Candidate, start: float, end: float, size: int
) -> tuple[str | None, Station | None]:
    """The right answer and, if it is one station, which. A part of a station has no right answer."""
    count, band = len(heard.samples), candidate.band
    inside = np.zeros(count, bool)
    inside[
        np.arange(int((band.centre - band.width / 2) * count), int((band.centre + band.width / 2) * count) + 1) % count
    ] = True
    noise = heard.gains[inside].sum() * (end - start) / count
    found = []
    for station in heard.stations:
        energies = station.energies * heard.gains[station.bins]
        within = float(energies[inside[station.bins]].sum())
        during = max(0, min(end, station.end) - max(start, station.start))
        found.append((within * during / (station.end - station.start), within / energies.sum(), during, station))
    found.sort(key=lambda each: -each[0])
    if not found or found[0][0] < 0.1 * noise or found[0][1] < 0.06:
        return None if candidate.is_line else NOISE, None  # A spur is a carrier like any other.
    energy, share, during, station = found[0]
    others = [each[3] for each in found[1:] if each[1] > 0.4 and each[2] > 0.2 * (end - start)]
    if others:
        return NOISE if band.width > 2 * sum(each.width for each in (station, *others)) else UNKNOWN, None
    spare = band.width / (max(station.width, 0.6 * station.extent) + 8 / size)
    if spare > 1.8 and not candidate.snr:
        return NOISE, None  # the whole band, around a carrier
    if spare > 1.8 and energy < 30 * noise and heard.gains.min() < 0.3 and band.width > 0.08:
        return NOISE, None  # the passband around a signal
    if share < 0.7 or during < 0.4 * (end - start) or energy < 0.3 * noise:
        return None, None
    if candidate.is_line and station.label in ("DSB-AM", "FM") and station.extent > 4 * band.width:
        return "CW", station  # Its carrier is all that shows.
    return station.label, station


def _linear_posterior(label: str, symbols: Symbols, heard: np.ndarray, samples: int, true: np.ndarray) -> np.ndarray:
    """The likelihood's label for as many of the station's symbols as the frame holds."""
    payload, points, rolloff = symbols
    count = min(len(heard) // ROOM, int(samples / (2 + rolloff)))
    payload = Payload(payload.symbols[:count], payload.random[:count])
    if not payload.random.any():
        return true
    noise = filter_at(heard, matched_bank(ROOM, rolloff), 0, ROOM, count)
    variance = float(np.mean(abs(heard) ** 2)) / ROOM
    linear = twin_posterior(payload, noise, variance, label, points, _PRIOR[: len(LINEAR_SHARES)])
    return np.pad(linear, (0, len(true) - len(linear)))
