"""Every class that is heard on the air, each with what its real transmitters vary. `EMITTERS` lists them.

An emitter gives so many samples, at about `ROOM` times its bandwidth.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import fft

from gr_amcdistill.signals.constellations import constellation
from gr_amcdistill.signals.filters import phasor
from gr_amcdistill.signals.impairments import log_uniform, white_noise
from gr_amcdistill.signals.labels import NOISE, UNKNOWN
from gr_amcdistill.signals.modulators import Shape
from gr_amcdistill.signals.others import shaped
from gr_amcdistill.signals.payloads import Payload, coded_levels, varied_payload, varied_points
from gr_amcdistill.signals.programmes import hiss, music, programme, talk
from gr_amcdistill.signals.shapes import LINEAR_SHARES

ROOM = 4


class Symbols(NamedTuple):
    """What a likelihood needs. They are `ROOM` samples apart."""

    payload: Payload
    points: np.ndarray
    rolloff: float


class Emission(NamedTuple):
    samples: np.ndarray
    symbols: Symbols | None = None


Emitter = Callable[[int, np.random.Generator], Emission]


def _pulses(symbols: np.ndarray, spacing: float, count: int, rolloff: float = 0, square: bool = False) -> np.ndarray:
    return np.resize(shaped(symbols, Shape(spacing, rolloff, 1, "mixed"), square), count)


def _filtered(samples: np.ndarray, response: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    size = fft.next_fast_len(len(samples))
    gains = response(fft.fftfreq(size).astype(np.float32)).astype(np.float32)
    return fft.ifft(fft.fft(samples.astype(np.complex64), size) * gains)[: len(samples)]


def _gaussian(samples: np.ndarray, half_power: float) -> np.ndarray:
    return _filtered(samples, lambda f: 0.5 ** np.minimum((f / half_power) ** 2 / 2, 40))


def _rolloff(rng: np.random.Generator) -> float:
    return int(rng.integers(2, 11) if rng.random() < 0.85 else rng.integers(11, 21)) / 20


def _linear(label: str, count: int, rng: np.random.Generator) -> Emission:
    points, rolloff, length = varied_points(label, rng), _rolloff(rng), count // ROOM + 1
    payload = varied_payload(points, length, rng)
    if label == "BPSK" and rng.random() < 0.1:
        payload = Payload(coded_levels(2, length, rng).astype(np.complex64), np.zeros(length, bool))
    symbols = payload.symbols
    if label == "QPSK" and rng.random() < 0.15:
        symbols = symbols * phasor(np.arange(length) / 8)  # pi/4-DQPSK
    square = rng.random() < (0.2 if len(points) <= 4 else 0.04)
    samples = _pulses(symbols, ROOM, count, rolloff, square)
    if square and rng.random() < 0.6:
        samples = _gaussian(samples, rng.uniform(0.4, 1.2) / ROOM)
    return Emission(samples, Symbols(payload, points, rolloff))


def _offset_qpsk(count: int, rng: np.random.Generator) -> Emission:
    """Or pi/2-BPSK, which is the same with pulses half as long."""
    bits, rolloff = coded_levels(2, 2 * (count // ROOM) + 4, rng), int(rng.integers(3, 21)) / 20
    if rng.random() < 0.15:
        return Emission(_pulses(bits * phasor(np.arange(len(bits)) / 4), ROOM, count, rolloff))
    square = rng.random() < 0.08
    i, q = (_pulses(rail.astype(np.complex64), ROOM, count, rolloff, square) for rail in (bits[::2], bits[1::2]))
    return Emission(i + 1j * np.roll(q, ROOM // 2))


def _frequency_keyed(levels: int, smooth_share: float, count: int, rng: np.random.Generator) -> Emission:
    smooth = rng.random() < smooth_share
    usual = [0.25, 0.27, 0.5, 1, 1] if levels > 2 else [0.32, 0.5, 0.5, 1] if smooth else [0.5, 0.5, 1]
    wide = rng.random() < (0.15 if smooth else 0.3)
    index = log_uniform(rng, 1.2, 40 / levels) if wide else rng.choice([rng.choice(usual), log_uniform(rng, 0.2, 1.4)])
    spacing = ROOM * (0.7 + 0.9 * index * (levels - 1))
    symbols = coded_levels(levels, int(count / spacing) + 2, rng).astype(np.complex64)
    if smooth and levels > 2 and rng.random() < 0.6:
        frequency = _pulses(symbols, spacing, count, int(rng.integers(4, 11)) / 20)  # C4FM and DMR
    else:
        frequency = _pulses(symbols, spacing, count, square=True)
        if smooth:
            frequency = _gaussian(frequency, rng.choice([0.3, 0.5, rng.uniform(0.15, 0.6)]) / spacing)
    turns = np.cumsum(frequency.real, dtype=float) * index * (levels - 1) / 2 / spacing
    if not smooth and index > 0.9 and rng.random() < 0.15:
        # Separate oscillators, whose phases jump.
        turns = np.rint((frequency.real + 1) / 2 * (levels - 1)) * (index / spacing * np.arange(count) + rng.random())
        turns -= index * (levels - 1) / 2 / spacing * np.arange(count)
    samples = phasor(turns) * (1 + rng.choice([0, 0, 0.15]) * rng.normal() * frequency.real)
    if rng.random() < 0.2:
        samples = _filtered(samples, lambda f: 1 / np.hypot(1, (f * ROOM / rng.uniform(0.55, 1.2)) ** 6))
    return Emission(samples)


def _amplitude_keyed(levels: int, count: int, rng: np.random.Generator) -> Emission:
    spacing = ROOM * log_uniform(rng, 1, 8)
    length = int(count / spacing) + 2
    chips = (coded_levels(levels, length, rng) + 1) / 2
    if levels == 2 and (style := rng.random()) < 0.45:
        # Pulse width, or the distance between pulses, carries each bit, and messages repeat after a pause.
        bits, long = rng.integers(2, size=rng.integers(12, 70)), rng.integers(2, 4)
        on = 1 + (long - 1) * bits if style < 0.25 else np.ones_like(bits)
        off = long + 1 - on if style < 0.25 else rng.integers(1, 5) * (1 + (long - 1) * bits)
        message = np.tile([1.0, 0], len(bits)).repeat(np.stack([on, off], axis=1).ravel())
        chips = np.resize(np.append(message, np.zeros(rng.integers(2, 32))), length)
    chips[0] = 1
    lowest = rng.choice([0, 0, 0, log_uniform(rng, 0.02, 0.35)])
    square = rng.random() < 0.85
    envelope = _pulses((lowest + (1 - lowest) * chips).astype(np.complex64), spacing, count, _rolloff(rng), square)
    if square and rng.random() < 0.6:
        envelope = _gaussian(envelope, log_uniform(rng, 0.5, 4) / spacing)
    turns = np.zeros(count)
    if rng.random() < 0.4:
        # A cheap oscillator starts each pulse at a new phase, and is pulled while it is on.
        pulse = np.cumsum(np.diff(envelope.real > 0.25, prepend=False) & (envelope.real > 0.25))
        turns = rng.random(pulse[-1] + 1)[pulse] * (square and not lowest)
        turns += np.cumsum(_gaussian(envelope, 0.2 / spacing).real - 0.7) * rng.normal(0, 0.15) / spacing
    return Emission(envelope * phasor(turns))


def _fm(count: int, rng: np.random.Generator) -> Emission:
    if rng.random() < 0.3:
        return _broadcast(count, rng)
    top = rng.choice([3e3, 3e3, 15e3])
    deviation = top * log_uniform(rng, 0.15, 3)  # root mean square
    rate = ROOM * max(4 * deviation, 1.5 * top)
    audio = np.clip(programme(count, rate, top, rng), *rng.uniform(1.5, 5) * np.array([-1, 1]))
    if rng.random() < 0.3:
        audio += rng.uniform(0.1, 0.4) * phasor(rng.uniform(67, 254) / rate * np.arange(count) + rng.random()).real
    return Emission(phasor(np.cumsum(audio, dtype=float) * deviation / rate))


def _broadcast(count: int, rng: np.random.Generator) -> Emission:
    """Stereo, with its pilot and RDS."""
    rate, loudness = 600e3, log_uniform(rng, 0.04, 0.55)
    pilot = 19e3 / rate * np.arange(count) + rng.random()
    middle, side = programme(count, rate, 15e3, rng), music(count, rate, rng).real * rng.uniform(0, 0.7)
    audio = np.clip(loudness * (middle + side * phasor(2 * pilot).imag), -0.9, 0.9)
    data = _pulses(coded_levels(2, int(count * 2375 / rate) + 2, rng).astype(np.complex64), rate / 2375, count, 1).real
    multiplex = audio + 0.09 * phasor(pilot).imag + rng.uniform(0, 0.06) * data * phasor(3 * pilot).imag
    return Emission(phasor(np.cumsum(multiplex, dtype=float) * 75e3 / rate))


def _double_sideband(count: int, rng: np.random.Generator) -> Emission:
    top = rng.choice([3e3, 3e3, rng.uniform(4.5e3, 11e3)])
    rate = ROOM * 1.6 * top
    if rng.random() < 0.1:  # without its carrier
        return Emission((talk(count, rate, rng) if rng.random() < 0.6 else hiss(count, top / rate, rng)).real + 0j)
    return Emission(1 + np.clip(log_uniform(rng, 0.08, 0.55) * programme(count, rate, top, rng), -1, 1.25) + 0j)


def _single_sideband(count: int, rng: np.random.Generator) -> Emission:
    rate = ROOM * 2.4e3
    voice = talk(count, rate, rng) if rng.random() < 0.92 else music(count, 2.5 * rate, rng)
    return Emission(voice * phasor(-1.3e3 / rate * np.arange(count)))


def _ofdm(count: int, rng: np.random.Generator) -> Emission:
    used = int(
        rng.choice([52, log_uniform(rng, 12, 400), log_uniform(rng, 64, 2048), count / ROOM / rng.uniform(3, 20)])
    )
    if count > 6000 * ROOM and rng.random() < 0.6:  # Only so long a stretch shows the largest.
        used = int(log_uniform(rng, 700, min(7000, count / ROOM / 3)))
    used = max(8, min(used, count // ROOM // 2))
    size = fft.next_fast_len(ROOM * used)
    prefix = int(size * rng.choice([0, 0, 1 / 4, 1 / 4, 1 / 8, 0.07, 1 / 16, 1 / 32, rng.uniform(0.02, 0.5)]))
    rows = count // (size + prefix) + 2
    cells = rng.choice(constellation(rng.choice(["BPSK", "QPSK", "QPSK", "16QAM", "64QAM", "256QAM"])), (rows, used))
    if rng.random() < 0.4:
        cells[:, rng.integers(3) :: rng.integers(4, 15)] = rng.choice([1, 1.33]) * rng.choice([-1, 1], (rows, 1))
    if prefix and rng.random() < 0.15:  # as a base station shares out its carriers
        busy = rng.random((rows // 7 + 1, 12)) < rng.uniform(0.3, 0.9)
        cells *= busy[np.arange(rows)[:, None] // 7, np.arange(used) * 12 // used] | (np.arange(used) % 6 == 0)
    if prefix and rng.random() < 0.35:  # packets, each with a preamble on every fourth carrier
        place = np.arange(rows) % rng.integers(7, 60)
        cells[place < 2] = 2 * rng.choice([-1, 1], used) * ((np.arange(used) - used // 2) % 4 == 0)
        cells[(place == 2) | (place == 3)] = rng.choice([-1, 1], used)
        cells[place > max(5, place.max() - rng.integers(5))] = 0
    cells[:, used // 2] *= rng.random() < 0.5
    spectrum = np.zeros((rows, size), np.complex64)
    spectrum[:, np.arange(used) - used // 2] = cells
    symbols = fft.ifft(spectrum)
    ramp = int(prefix * rng.uniform(0.05, 0.5)) if rng.random() < 0.35 else 0
    rising = np.sin(np.pi / 2 * (np.arange(ramp) + 0.5) / max(ramp, 1)) ** 2
    sent = np.concatenate([symbols[:, size - prefix :], symbols], axis=1)
    sent[1:, :ramp] = sent[1:, :ramp] * rising + symbols[:-1, :ramp] * (1 - rising)
    samples = sent.ravel()[rng.integers(size) :][:count]
    if prefix and rng.random() < 0.25:
        samples = _filtered(samples, lambda f: 1 / np.hypot(1, np.minimum(abs(f) * size / used / 0.56, 3) ** 24))
    return Emission(samples)


def _chirp(count: int, rng: np.random.Generator) -> Emission:
    period = ROOM * log_uniform(rng, 16, max(17, min(6000, count / ROOM / 1.2)))
    sweep, share = np.divmod(np.arange(count) / period + rng.random(), 1)
    draws, envelope = rng.random(int(sweep[-1]) + 1)[sweep.astype(int)], np.ones(count, np.float32)
    if (style := rng.random()) < 0.55:  # LoRa shifts each sweep round, after a preamble of plain ones
        share = (share + draws * (sweep >= rng.choice([0, 0, 8]))) % 1
    elif style < 0.65:
        share = np.where(draws < 0.5, share, 1 - share)
    elif style < 0.75:
        share = abs(2 * share - 1)
    elif style < 0.85:  # a radar's pulses
        share = share / rng.uniform(0.25, 0.9)
        envelope[share > 1] = 0
    return Emission(envelope * phasor(np.cumsum(share - 0.5) / ROOM))


def _carrier(count: int, rng: np.random.Generator) -> Emission:
    return Emission(np.ones(count, np.complex64))


def _noise(count: int, rng: np.random.Generator) -> Emission:
    """Through any filter from a gentle hump to a brick wall."""
    order = rng.choice([log_uniform(rng, 1.5, 12), log_uniform(rng, 12, 100), 1000])
    period = int(log_uniform(rng, 2000, 30_000)) if rng.random() < 0.1 else count  # as a signal generator loops
    return Emission(
        _filtered(
            np.resize(white_noise(min(period, count), 1, rng), count),
            lambda f: np.exp(-np.logaddexp(0, 2 * order * np.log(2 * ROOM * abs(f) + 1e-9)) / 2),
        )
    )


def _tones(count: int, rng: np.random.Generator) -> Emission:
    number = int(log_uniform(rng, 2, 33))
    places = np.linspace(-0.5, 0.5, number) if rng.random() < 0.6 else rng.uniform(-0.5, 0.5, number)
    heights = np.exp(rng.normal(0, rng.choice([0, 0.3]), number)) * phasor(rng.random(number) * (rng.random() < 0.85))
    spectrum = np.zeros(fft.next_fast_len(3 * count // 2), np.complex64)
    spacing = max(1, round(len(spectrum) / ROOM / (number - 1))) * (number - 1)
    spectrum[np.rint((places + 0.5) * spacing).astype(int) - spacing // 2] = heights
    return Emission(fft.ifft(spectrum)[:count])


def _two_at_once(count: int, rng: np.random.Generator) -> Emission:
    total = np.zeros(count, np.complex64)
    for gain in (1, 10 ** (-rng.uniform(0, 6) / 20)):
        length = int(count * rng.choice([1, rng.uniform(0.6, 1.2)]))
        label = rng.choice(["BPSK", "QPSK", "QPSK", "8PSK", "16QAM", "64QAM", "GFSK", "CPFSK", "4FSK", "FM", "CHIRP"])
        spectrum = fft.fft(EMITTERS[label].emit(length, rng).samples.astype(np.complex64))
        moved, near = np.zeros(count, np.complex64), np.arange(-min(length, count) // 2 + 1, min(length, count) // 2)
        moved[(near + int(count * rng.normal(0, rng.choice([0.01, 0.15])) / ROOM)) % count] = spectrum[near]
        total += gain * np.roll(fft.ifft(moved), rng.integers(ROOM)) / np.linalg.norm(moved)
    return Emission(total)


def _odd(count: int, rng: np.random.Generator) -> Emission:
    """Amplitude and phase from unrelated random processes, as no class has them."""

    def process() -> np.ndarray:
        if rng.random() < 0.5:
            return np.sqrt(2) * hiss(count, log_uniform(rng, 0.02, 0.4) / ROOM, rng).real
        spacing = ROOM * log_uniform(rng, 1.5, 20)
        return _pulses(rng.normal(size=int(count / spacing) + 2) + 0j, spacing, count, square=True).real

    carrier = _noise(count, rng).samples if rng.random() < 0.4 else phasor(np.cumsum(process()) * 0.2 / ROOM)
    return Emission(carrier * np.exp(rng.uniform(0.5, 1) * np.clip(process(), -3, 2)))


def _unknown(count: int, rng: np.random.Generator) -> Emission:
    many_tones = partial(_frequency_keyed, int(rng.choice([8, 8, 16, 32])), 0.3)
    kinds: list[Emitter] = [*3 * [_two_at_once], _tones, _tones, many_tones, _odd, partial(_amplitude_keyed, 4)]
    return kinds[rng.integers(len(kinds))](count, rng)


class OnAir(NamedTuple):
    emit: Emitter
    share: float  # how often scenario `live` sends it, and so roughly its model's prior


EMITTERS = {
    # The symbol model tells the linear ones apart, so those that look alike need fewer.
    **{
        label: OnAir(partial(_linear, label), share * (0.9 if share > 2 else 0.4))
        for label, share in LINEAR_SHARES.items()
    },
    "OQPSK": OnAir(_offset_qpsk, 1.8),
    "GFSK": OnAir(partial(_frequency_keyed, 2, 1), 3.2),
    "CPFSK": OnAir(partial(_frequency_keyed, 2, 0), 3.2),
    "4FSK": OnAir(partial(_frequency_keyed, 4, 0.5), 3),
    "FM": OnAir(_fm, 3.6),
    "DSB-AM": OnAir(_double_sideband, 2),
    "SSB-AM": OnAir(_single_sideband, 2),
    "OOK": OnAir(partial(_amplitude_keyed, 2), 3),
    "OFDM": OnAir(_ofdm, 3.2),
    "CHIRP": OnAir(_chirp, 1.6),
    "CW": OnAir(_carrier, 1.5),
    NOISE: OnAir(_noise, 2.4),
    UNKNOWN: OnAir(_unknown, 4.5),
}
