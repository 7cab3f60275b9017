"""Scenario `symbols`: what our own receiver recovers from impaired links, labelled by the likelihood."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gr_amcdistill.datasets.format import Batch, Header
from gr_amcdistill.likelihood import log_likelihoods, softmax
from gr_amcdistill.receiver.bands import Band
from gr_amcdistill.receiver.stretch import Stretch
from gr_amcdistill.receiver.symbol_rate import Pulse, find_pulse
from gr_amcdistill.receiver.synchronise import as_frame, recover_symbols, steady_symbols
from gr_amcdistill.signals.draws import generator
from gr_amcdistill.signals.filters import filter_at, matched_bank, phasor
from gr_amcdistill.signals.impairments import clipped, impaired, interrupted, white_noise
from gr_amcdistill.signals.labels import UNKNOWN
from gr_amcdistill.signals.modulators import Shape
from gr_amcdistill.signals.others import OTHERS, frequency_keyed, shaped
from gr_amcdistill.signals.payloads import Payload, varied_payload, varied_points
from gr_amcdistill.signals.shapes import LINEAR_SHARES

_SHARES = LINEAR_SHARES | {UNKNOWN: 4}
_LABELS = tuple(_SHARES)
_PRIOR = np.array(list(_SHARES.values())) / sum(_SHARES.values())
_FRAME_LENGTH = 4096
_BATCH_FRAMES = 32
# `snr_db` is Es/N0, as a frame has one sample a symbol.
_PARAMETERS = np.dtype([("snr_db", "<f8"), ("symbols", "<i8"), ("samples_per_symbol", "<f8"), ("rolloff", "<f8")])


class _Example(NamedTuple):
    frame: np.ndarray
    label: int
    posterior: np.ndarray
    parameters: tuple[float, int, float, float]


class SymbolScenario:
    seekable = True

    def header(self, seed: int) -> Header:
        return Header(_LABELS, _FRAME_LENGTH, "symbols", None, {"scenario": "symbols", "seed": seed})

    def batches(self, seed: int, first_frame: int = 0) -> Iterator[Batch]:
        for first in itertools.count(first_frame, _BATCH_FRAMES):
            examples = [_example(generator(seed, "symbols", first + n)) for n in range(_BATCH_FRAMES)]
            frames, labels, posteriors, parameters = zip(*examples, strict=True)
            stacked, soft = np.array(frames), np.array(posteriors, np.float32)
            yield Batch(
                stacked, stacked, np.array(labels, np.int16), soft, soft, np.array(list(parameters), _PARAMETERS)
            )


def _example(rng: np.random.Generator) -> _Example:
    label = int(rng.choice(len(_LABELS), p=_PRIOR))
    while not (example := _attempt(label, rng)):
        pass
    return example


def _attempt(label: int, rng: np.random.Generator) -> _Example | None:
    """None where the receiver finds no symbol rate, since the model would then never be asked."""
    count = min(_FRAME_LENGTH, int(np.exp(rng.triangular(np.log(50), np.log(7000), np.log(7000)))))
    snr_db = rng.triangular(-1, 17, 33) if rng.random() < 0.88 else rng.uniform(20, 50)
    rolloff = int(rng.integers(2, 11) if rng.random() < 0.85 else rng.integers(11, 21)) / 20
    shape = Shape(int(rng.integers(11, 17)) / 4, rolloff, rng.uniform(20e3, 200e3), "mixed")
    bare, square = rng.random() < 0.22, rng.random() < 0.08  # `bare`: another receiver's symbols

    payload = None
    if _LABELS[label] == UNKNOWN:
        shape = Shape(4, rolloff, shape.sample_rate, "mixed")
        other = OTHERS[rng.integers(len(OTHERS))]
        sent = other(count, shape, rng)
        if bare:
            # Read exactly once a symbol, FSK of index 1 is BPSK, and the model could trust neither.
            sent = sent[:: 3 if other is frequency_keyed else 4][:count]
        sent = sent / float(np.sqrt(np.mean(abs(sent) ** 2)) + 1e-9)
    else:
        points = varied_points(_LABELS[label], rng)
        payload = varied_payload(points, count, rng)
        sent = payload.symbols if bare else shaped(payload.symbols, shape, square)
    spacing = 1 if bare else shape.samples_per_symbol
    noise = white_noise(len(sent), spacing / 10 ** (snr_db / 10), rng)
    offset = rng.choice([0, 0, 1e-4, 1e-2]) * rng.normal() if bare else 0
    received = impaired(sent, spacing, rng) * phasor(offset * np.arange(len(sent))) + noise
    if not sent.imag.any() and rng.random() < 0.12:
        # A real-valued file of a real signal: baseband, or a demodulator's soft symbols.
        received = ((interrupted(sent, rng) if rng.random() < 0.2 else sent) + noise).real.astype(np.complex64)
    elif rng.random() < 0.06:
        received = clipped(received, rng, rng.uniform(1, 2))

    if bare:
        symbols = steady_symbols(received)
    else:
        stretch = Stretch(received[rng.integers(4) :])
        band = Band(rng.normal(0, 0.03) / spacing, rng.uniform(0.9, 1.25) / spacing)
        pulse = find_pulse(stretch, band)
        if pulse is None and (payload or rng.random() < 0.5):
            return None
        pulse = pulse or Pulse(rng.uniform(0.6, 1) * band.width, band.centre, rolloff)  # as if by a false alarm
        symbols = recover_symbols(stretch, pulse)
        if abs(pulse.rate * spacing - 1) > 0.03:
            label, payload = _LABELS.index(UNKNOWN), None
        noise = filter_at(noise, matched_bank(spacing, rolloff), 0, spacing, count)

    posterior = np.eye(len(_LABELS))[label]
    if payload and payload.random.any():
        posterior[:-1] = twin_posterior(payload, noise, 10 ** (-snr_db / 10), _LABELS[label], points, _PRIOR[:-1])
    return _Example(as_frame(symbols, _FRAME_LENGTH), label, posterior, (snr_db, len(symbols), spacing, rolloff))


def twin_posterior(
    payload: Payload, noise: np.ndarray, variance: float, label: str, points: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """The likelihood's label for the same symbols in the same noise, with no other impairment."""
    classes = [points if name == label else name for name in LINEAR_SHARES]
    twin = (payload.symbols + noise)[payload.random]
    return softmax(log_likelihoods(twin, variance, classes)[0] + np.log(prior))
