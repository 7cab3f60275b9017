"""What analogue stations carry: talk with its pauses, music, test tones and modem tones."""

import numpy as np
from scipy import fft

from gr_amcdistill.signals.audio import Audio
from gr_amcdistill.signals.filters import filter_at, interpolation_bank, phasor
from gr_amcdistill.signals.impairments import log_uniform, white_noise

_VOICE_RATE, _MUSIC_RATE = 10e3, 32e3
_HOP = 160  # 16 ms, over which the vocal tract is taken as still


def at_rate(samples: np.ndarray, own_rate: float, rate: float, count: int) -> np.ndarray:
    resampled = filter_at(samples.astype(np.complex64), interpolation_bank(), 16, own_rate / rate, count)
    return resampled / np.float32(np.sqrt(np.mean(abs(resampled) ** 2)) + 1e-12)


def talk(count: int, rate: float, rng: np.random.Generator) -> np.ndarray:
    """Analytic speech of unit power: a glottal buzz or a hiss, through formants that move from sound to sound."""
    hops = int(count * _VOICE_RATE / rate) // _HOP + 4
    sounds = np.cumsum(rng.random(hops) < log_uniform(rng, 0.07, 0.25))  # which sound each hop is in
    total = int(sounds[-1]) + 1

    def gliding(values: np.ndarray) -> np.ndarray:
        return np.convolve(np.pad(values[sounds], 2, "edge"), [0.1, 0.25, 0.3, 0.25, 0.1], "valid")

    hissing = rng.random(total) < 0.2
    loudness = np.exp(rng.normal(0, rng.uniform(0.2, 0.8), total)) * np.where(hissing, 0.3, 1)
    loudness[2:] *= rng.random(total)[2:] > rng.uniform(0, 0.35)
    pitch = log_uniform(rng, 75, 270) * np.exp(gliding(rng.normal(0, log_uniform(rng, 0.015, 0.18), total)))
    time = np.arange((hops + 1) * _HOP) / _HOP
    turns = np.cumsum(np.interp(time, np.arange(hops), pitch)) / _VOICE_RATE
    harmonics = int(4500 / pitch.max())
    buzz = phasor((harmonics + 1) / 2 * turns) * np.sin(np.pi * harmonics * turns) / (np.sin(np.pi * turns) + 1e-12)
    breath = np.interp(time, np.arange(hops), gliding(np.where(hissing, 1, log_uniform(rng, 0.005, 0.25))))
    source = buzz * (1 - breath) / np.sqrt(harmonics) + 1.4 * breath * white_noise(len(time), 1, rng)

    hertz = np.arange(2 * _HOP) * _VOICE_RATE / (2 * _HOP)
    ranges = ((280, 850), (850, 2300), (2200, 3200))
    formants = np.array([gliding(rng.uniform(low, high, total)) for low, high in ranges])[..., None]
    heights = np.array([gliding(np.exp(rng.normal(0, 0.5, total)) * np.where(hissing, 0.5, 1 / n)) for n in (1, 2, 4)])
    tract = (heights[..., None] / np.hypot(1, (hertz - formants) / log_uniform(rng, 35, 140))).sum(axis=0)
    low, high = rng.uniform(100, 400), rng.uniform(2300, 3600)
    tract *= (hertz / 1e3 + 0.1) ** rng.uniform(-1, 1) / (1 + (low / (hertz + 1)) ** 6) / (1 + (hertz / high) ** 24)
    window = np.sin(np.pi * (np.arange(2 * _HOP) + 0.5) / (2 * _HOP))
    grains = np.lib.stride_tricks.sliding_window_view(source, 2 * _HOP)[::_HOP] * window
    grains = fft.ifft(fft.fft(grains.astype(np.complex64)) * (tract * gliding(loudness)[:, None])) * window
    voice = (grains[:-1, _HOP:] + grains[1:, :_HOP]).ravel()
    if rng.random() < 0.5:  # a speech processor
        voice /= (abs(voice) / abs(voice).max() + log_uniform(rng, 0.03, 0.5)) ** rng.uniform(0.3, 0.9)
    voice += white_noise(len(voice), np.mean(abs(voice) ** 2) * log_uniform(rng, 1e-5, 3e-3), rng)
    size = fft.next_fast_len(len(voice))
    places = np.linspace(-1.1, 2 * _VOICE_RATE / high - 1.1, size, dtype=np.float32)
    voice = fft.ifft(fft.fft(voice.astype(np.complex64), size) / (1 + abs(places) ** 24))
    return at_rate(voice, _VOICE_RATE, rate, count)


def music(count: int, rate: float, rng: np.random.Generator) -> np.ndarray:
    """Analytic, of unit power, up to 11 kHz."""
    length = int(count * _MUSIC_RATE / rate) + 40
    drums = hiss(length, log_uniform(rng, 0.03, 0.35), rng) * log_uniform(rng, 0.02, 1)
    return at_rate(Audio(rng, _MUSIC_RATE, "music").read(length) + drums, _MUSIC_RATE, rate, count)


def hiss(count: int, top: float, rng: np.random.Generator) -> np.ndarray:
    """Analytic noise of unit power up to `top` cycles a sample, which is what a dense programme comes to."""
    size = fft.next_fast_len(count)
    shares = np.arange(max(2, int(top * size))) / max(2, top * size)
    slope = 1 if rng.random() < 0.5 else (shares + log_uniform(rng, 0.02, 0.5)) ** -rng.uniform(0, 1)
    samples = fft.ifft(white_noise(len(shares), 1, rng) * np.float32(slope), size)[:count]
    return samples / np.float32(np.sqrt(np.mean(abs(samples) ** 2)))


def programme(count: int, rate: float, top: float, rng: np.random.Generator) -> np.ndarray:
    """Real audio of unit power. `top` is the channel's highest frequency in Hz; above 4 kHz it may carry music."""
    if (style := rng.random()) < 0.22:
        audio = hiss(count, top / rate, rng)
    elif style < 0.3:
        tones = rng.uniform(0.12, 0.9, (rng.integers(1, 3), 1)) * top / rate
        audio = phasor(tones * np.arange(count) + rng.random(tones.shape)).sum(axis=0) / np.sqrt(len(tones))
    elif style < 0.34:
        bits = rng.integers(2, size=int(count * 1200 / rate) + 1)[(np.arange(count) * 1200 / rate).astype(int)]
        audio = phasor(np.cumsum(1200 + rng.choice([600, 1000]) * bits) / rate)
    elif top > 4e3 and style < 0.75:
        audio = music(count, rate * max(1, 11e3 / top), rng)
    else:
        audio = talk(count, rate, rng)
    return np.sqrt(2) * audio.real
