"""What real transmitters, paths and receivers do to a signal, each at a random strength or not at all."""

import numpy as np
from scipy import fft

from gr_amcdistill.signals.filters import phasor


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def white_noise(count: int, variance: float, rng: np.random.Generator) -> np.ndarray:
    return rng.standard_normal(2 * count, np.float32).view(np.complex64) * float(np.sqrt(variance / 2))


def compressed(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rapp's amplifier, with some conversion of amplitude to phase."""
    drive = abs(samples) ** 2 * 10 ** (-rng.uniform(1.5, 12) / 10)
    knee = rng.uniform(1, 3)
    return samples * (1 + drive**knee) ** (-0.5 / knee) * phasor(rng.normal(0, 0.025) * drive / (1 + drive))


def mirrored(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A modulator's I/Q imbalance and carrier leak."""
    image, leak = (log_uniform(rng, 0.005, 0.07) * np.exp(2j * np.pi * rng.random()) for _ in range(2))
    return samples + complex(image) * samples.conj() + complex(leak)


def echoed(samples: np.ndarray, samples_per_symbol: float, rng: np.random.Generator) -> np.ndarray:
    """Up to three echoes, mostly late, and sometimes a receiver filter's slope and uneven delay."""
    size = fft.next_fast_len(len(samples))
    frequencies = fft.fftfreq(size, 1 / samples_per_symbol).astype(np.float32)  # in symbol rates
    response = np.ones(size, np.complex64)
    for _ in range(rng.integers(1, 4)):
        delay = rng.uniform(0.1, 3.5) * rng.choice([1, 1, 1, -0.5])
        response += log_uniform(rng, 0.03, 0.4) * phasor(rng.random() - delay * frequencies)
    if rng.random() < 0.35:
        inside = np.clip(frequencies, -0.8, 0.8)
        response *= np.exp(rng.normal(0, 0.4) * inside - rng.uniform(0, 1.5) * inside**2)
        response *= phasor(rng.normal(0, 0.3) * inside**2)
    return fft.ifft(fft.fft(samples, size) * response)[: len(samples)]


def drifting(samples: np.ndarray, samples_per_symbol: float, rng: np.random.Generator) -> np.ndarray:
    """A carrier at any phase, with Doppler drift, phase noise and slow fading some of the time."""
    time = (np.arange(len(samples)) - len(samples) / 2) / samples_per_symbol
    turns = np.full(len(samples), rng.random())
    if rng.random() < 0.35:
        slope = min(log_uniform(rng, 1e-9, 2e-5), 0.06 / time[-1])  # symbol rates a symbol
        turns += rng.choice([-0.5, 0.5]) * slope * time**2
    if rng.random() < 0.4:
        step = log_uniform(rng, 5e-5, 5e-3) / np.sqrt(samples_per_symbol)
        turns += np.cumsum(rng.normal(0, step, len(samples)))
    if rng.random() < 0.15:
        turns += rng.normal(0, log_uniform(rng, 0.002, 0.015), len(samples))
    if rng.random() < 0.15:
        fade = rng.uniform(0, 0.35) * np.sin(time / log_uniform(rng, 80, 2000) + rng.uniform(0, 7))
        samples = samples * np.exp(fade, dtype=np.float32)
    return samples * phasor(turns)


def interrupted(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Silent for a while, as where a burst's edges were misjudged."""
    length = int(len(samples) * log_uniform(rng, 0.005, 0.25))
    start = rng.choice([0, len(samples) - length, rng.integers(len(samples) - length)])
    return np.concatenate([samples[:start], np.zeros(length, np.complex64), samples[start + length :]])


def disturbed(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With a spur, such as a receiver's DC spike, or with impulses."""
    if rng.random() < 0.6:
        return samples + log_uniform(rng, 0.02, 0.25) * phasor(rng.uniform(-0.2, 0.2) * np.arange(len(samples)))
    hit = rng.random(len(samples)) < log_uniform(rng, 3e-4, 1e-2)
    return samples + hit * white_noise(len(samples), log_uniform(rng, 1, 30), rng)


def clipped(samples: np.ndarray, rng: np.random.Generator, headroom: float) -> np.ndarray:
    """Through a converter with little headroom, or stored as soft symbols of a few bits."""
    full_scale, steps = headroom * float(np.sqrt(np.mean(abs(samples) ** 2))), 2 ** rng.integers(4, 8)
    values = np.clip(samples.astype(np.complex64).view(np.float32) / full_scale, -1, 1)
    return ((np.floor(values * steps) + 0.5) / steps).astype(np.float32).view(np.complex64)


def impaired(samples: np.ndarray, samples_per_symbol: float, rng: np.random.Generator) -> np.ndarray:
    """A random choice of those that come before the noise, on a signal of unit power, which it keeps."""
    if rng.random() < 0.25:
        samples = compressed(samples, rng)
    if rng.random() < 0.2:
        samples = mirrored(samples, rng)
    if rng.random() < (0.45 if samples_per_symbol > 1 else 0.1):
        samples = echoed(samples, samples_per_symbol, rng)
    samples = drifting(samples, samples_per_symbol, rng)
    samples = samples / float(np.sqrt(np.mean(abs(samples) ** 2)) + 1e-9)
    if rng.random() < 0.1:
        samples = interrupted(samples, rng)
    if rng.random() < 0.1:
        samples = disturbed(samples, rng)
    return samples.astype(np.complex64)
