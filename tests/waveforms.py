"""Signals of every kind, written from their definitions with none of the product's code. Each has unit power."""

import numpy as np
from scipy import ndimage, signal

from helpers import noise, random_symbols, shaped


def unit(samples):
    return samples / np.sqrt(np.mean(abs(samples) ** 2))


def moved(samples, offset):
    return samples * np.exp(2j * np.pi * (offset * np.arange(len(samples)) + 0.3))


def keys(count, spacing, levels=2, seed=0):
    """From -1 to 1, each held for `spacing` samples."""
    drawn = np.random.default_rng(seed).choice(np.linspace(-1, 1, levels), int(count / spacing) + 1)
    return drawn[(np.arange(count) / spacing).astype(int)]


def linear(label, count, spacing, seed=0):
    return shaped(random_symbols(label, round(count / spacing) + 1, seed), spacing)[:count]


def fsk(count, spacing, index, levels=2, bandwidth_time=None, seed=0):
    frequency = keys(count, spacing, levels, seed) * index * (levels - 1) / 2 / spacing
    if bandwidth_time:
        frequency = ndimage.gaussian_filter1d(frequency, spacing * np.sqrt(np.log(2)) / (2 * np.pi * bandwidth_time))
    return np.exp(2j * np.pi * np.cumsum(frequency))


def ook(count, spacing, seed=0):
    return unit(keys(count, spacing, seed=seed) + 1 + 0j)


def oqpsk(count, spacing):
    return unit(
        linear("BPSK", count, spacing, 1).real + 1j * np.roll(linear("BPSK", count, spacing, 2).real, spacing // 2)
    )


def pi4_dqpsk(count, spacing):
    return shaped(np.cumprod(random_symbols("QPSK", count // spacing).astype(complex)), spacing)


def ofdm(count, size, carriers, prefix):
    cells = np.zeros((count // size + 1, size), complex)
    cells[:, np.arange(carriers) - carriers // 2] = random_symbols("16QAM", len(cells) * carriers).reshape(-1, carriers)
    symbols = np.fft.ifft(cells)
    return unit(np.hstack([symbols[:, size - prefix :], symbols]).ravel()[:count])


def band_noise(count, width, seed=0):
    return unit(signal.fftconvolve(noise(count + 400, seed=seed), signal.firwin(401, width), "valid"))


def fm(count, top, deviation):
    return np.exp(2j * np.pi * deviation * np.cumsum(unit(band_noise(count, 2 * top, 3).real)))


def am(count, top, depth=0.3):
    return unit(1 + depth * unit(band_noise(count, 2 * top, 4).real) + 0j)


def lora(count, period, width):
    shifts = np.random.default_rng(0).random(count // period + 1).repeat(period)[:count]
    return np.exp(2j * np.pi * width * np.cumsum((np.arange(count) / period + shifts) % 1 - 0.5))


def comb(count, tones, width):
    phases = np.random.default_rng(tones).random((tones, 1))
    return unit(
        np.exp(2j * np.pi * (np.linspace(-0.5, 0.5, tones)[:, None] * width * np.arange(count) + phases)).sum(0)
    )


def five_signals(count):
    """Labels by offset, and a band of them about 20 dB above its noise, with a DC spike."""
    sent = {
        -0.35: ("QPSK", linear("QPSK", count, 16)),
        -0.15: ("16QAM", linear("16QAM", count, 32)),
        0.06: ("GFSK", fsk(count, 32, 0.5, bandwidth_time=0.3)),
        0.2: ("FM", fm(count, 0.005, 0.01)),
        0.37: ("OFDM", ofdm(count, 2048, 128, 256)),
    }
    samples = sum(moved(waveform, offset) for offset, (_, waveform) in sent.items()) + noise(count, 0.2) + 0.3
    return {offset: label for offset, (label, _) in sent.items()}, samples.astype(np.complex64)
