"""A band as a receiver delivers it: several emitters on its noise, through its filters and its converter."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from gr_amcdistill.signals.emitters import EMITTERS, ROOM, Symbols
from gr_amcdistill.signals.filters import phasor
from gr_amcdistill.signals.impairments import clipped, echoed, impaired, log_uniform, white_noise
from gr_amcdistill.signals.labels import NOISE


class Station(NamedTuple):
    """One emitter in a scene. Times are in the scene's samples, and frequencies in cycles for each."""

    label: str
    start: float
    end: float
    centre: float
    width: float
    extent: float  # the width that it was asked to have, of which a carrier may hold nearly all the power
    snr_db: float  # in `width`, while it is on
    bins: np.ndarray  # its places in the scene's spectrum
    energies: np.ndarray  # in each of those, where the noise has 1
    symbols: Symbols | None
    noise: np.ndarray | None  # what fell on those symbols, at `ROOM` samples each, for a signal of unit power


class Scene:
    """Emitters are made at their own rates, and meet in the spectrum. So a narrow one costs little.

    A `plain` scene has no impairment but its noise.
    """

    def __init__(self, count: int, rng: np.random.Generator, plain: bool = False) -> None:
        self.count, self.stations, self._rng, self._plain = count, list[Station](), rng, plain
        self._noise = white_noise(count, 1, rng)
        self.spectrum = self._noise.copy()

    def add(self, label: str, centre: float, width: float, snr_db: float, times: tuple[float, float] = (0, 1)) -> None:
        """`width` is rough, and `times` are shares of the scene."""
        rng, size = self._rng, fft.next_fast_len(max(64, int(ROOM * width * self.count)))
        first = min(int(times[0] * size), size - 64)
        length = max(64, int(times[1] * size) - first)
        sent, symbols = EMITTERS[label].emit(length, rng)
        sent = sent / np.float32(np.sqrt(np.mean(abs(sent) ** 2)) + 1e-20)
        own = np.zeros(size, np.complex64)
        own[first : first + length] = sent if self._plain else _on_the_way(sent, label, rng)
        if length < size:
            ramp = np.linspace(0, 1, int(log_uniform(rng, 2, min(60, length / 8))), dtype=np.float32)
            own[first : first + len(ramp)] *= ramp
            own[first + length - len(ramp) : first + length] *= ramp[::-1]

        spectrum = fft.fftshift(fft.fft(own, norm="ortho"))
        share = _occupied_share(abs(spectrum) ** 2)
        gain = np.sqrt(10 ** (snr_db / 10) * share)
        offsets = np.arange(size) - size // 2
        bins = (offsets + round(centre * self.count)) % self.count
        noise = None
        if symbols:
            noise = fft.ifft(fft.ifftshift(self._noise[bins]), norm="ortho")[first : first + length] / np.float32(gain)
        # The outermost tenth fades out, so that no cliff shows where the emitter's own rate ends.
        fade = np.minimum(5 - 10 * abs(offsets) / size, 1).astype(np.float32)
        heard = abs(offsets) < self.count // 2
        spectrum, bins = (spectrum * fade * np.float32(gain))[heard], bins[heard]
        self.spectrum[bins] += spectrum
        start, end = first * self.count / size, (first + length) * self.count / size
        station = Station(
            label,
            start,
            end,
            centre,
            share * size / self.count,
            width,
            snr_db,
            bins,
            abs(spectrum) ** 2,
            symbols,
            noise,
        )
        self.stations.append(station)

    def samples(self, response: np.ndarray | float = 1) -> np.ndarray:
        return fft.ifft(self.spectrum * np.float32(response), norm="ortho")


def _on_the_way(sent: np.ndarray, label: str, rng: np.random.Generator) -> np.ndarray:
    time = np.arange(len(sent))
    if rng.random() < 0.12:
        sent = echoed(sent, ROOM, rng)
    if rng.random() < 0.03:  # Doppler that nobody is tracking
        sent = sent * phasor(rng.uniform(-0.4, 0.4) / ROOM / len(sent) * (time - len(sent) / 2) ** 2)
    if rng.random() < 0.06 and label not in ("CW", "FM", "DSB-AM", "SSB-AM", NOISE):  # packets in quick succession
        sent = sent * (time / (ROOM * log_uniform(rng, 100, 1200)) % 1 < rng.uniform(0.4, 0.95))
    return impaired(sent if rng.random() < 0.5 else sent.conj(), ROOM, rng)


def _occupied_share(powers: np.ndarray) -> float:
    """Of its own rate: what holds 99% of an emitter's power, and is not too narrow for a bare carrier."""
    sums = np.cumsum(powers, dtype=float)
    low, high = np.searchsorted(sums, [0.005 * sums[-1], 0.995 * sums[-1]])
    return max(float(high - low) / len(powers), 0.25 / ROOM)


def receiver_response(count: int, passband: tuple[float, float] | None, rng: np.random.Generator) -> np.ndarray:
    """The gain at each frequency of an FFT: a slope, some ripple, and perhaps a filter with those edges."""
    frequencies = fft.fftfreq(count).astype(np.float32)
    levels = np.zeros(count, np.float32)
    if rng.random() < 0.4:
        levels += rng.normal(0, 0.6) * frequencies
    if passband and passband[0] > 0 and rng.random() < 0.4:  # de-emphasis, or a loudspeaker's colour
        levels += rng.normal(-0.5, 1) * np.tanh((abs(frequencies) / passband[1] - rng.random()) * rng.uniform(1, 8))
    if rng.random() < 0.25:
        levels += rng.uniform(0, 0.2) * phasor(rng.uniform(0.5, 4) * frequencies + rng.random()).real
    if passband:
        places = abs(2 * frequencies - passband[0] - passband[1]) / (passband[1] - passband[0])
        edges = (
            np.logaddexp(0, log_uniform(rng, 8, 120) * np.log(places + 1e-6))
            + rng.choice([0, 1]) * rng.random() * places**2
        )
        levels -= np.minimum(edges, log_uniform(rng, 0.7, 9))
    return np.exp(levels)


def converted(samples: np.ndarray, rng: np.random.Generator, saturated: bool = False) -> np.ndarray:
    """With a receiver's gain control, I/Q image, DC spike, static and few bits, each some of the time."""
    count, power = len(samples), float(np.mean(abs(samples) ** 2))
    if rng.random() < 0.08:
        size = count // 64
        levels = np.convolve((abs(samples[: 64 * size].reshape(64, size)) ** 2).mean(axis=1), np.ones(3) / 3, "same")
        gains = np.interp(np.arange(count) / size, np.arange(64) + 1, (levels / power) ** -rng.uniform(0.1, 0.5))
        samples = samples * gains.astype(np.float32)
    if rng.random() < 0.3:
        samples = samples + complex(log_uniform(rng, 0.003, 0.06) * np.exp(2j * np.pi * rng.random())) * samples.conj()
    if rng.random() < 0.4:
        samples = samples + complex(np.sqrt(power * log_uniform(rng, 1e-3, 0.3)) * np.exp(2j * np.pi * rng.random()))
    if rng.random() < 0.06:
        hits = rng.integers(count, size=rng.integers(1, 30))
        samples[hits] += white_noise(len(hits), power * log_uniform(rng, 3, 300), rng)
    if saturated or rng.random() < 0.12:
        samples = clipped(samples, rng, rng.uniform(0.3, 1.2) if saturated else rng.uniform(1.2, 5))
    return samples.astype(np.complex64)
