"""Synthetic speech-like and music-like audio for the analogue classes."""

import numpy as np
from scipy import fft

from gr_amcdistill.signals.filters import phasor

AUDIO_KINDS = ("mixed", "speech", "music")
_GRAIN = 2048
# Sine windows that overlap by half keep the power of unrelated grains level.
_WINDOW = np.sin(np.pi * (np.arange(_GRAIN) + 0.5) / _GRAIN).astype(np.float32)


class Audio:
    """Endless analytic audio of unit mean power, built from overlapping grains of 2,048 samples.

    Speech is a gliding pitch under moving formants, with fricatives, in 300-3,400 Hz. Music is
    chords of harmonic notes up to 11 kHz. Neither falls silent, since silent AM and FM are the same carrier.
    """

    def __init__(self, rng: np.random.Generator, rate: float, kind: str) -> None:
        self._rng = rng
        self._hertz = np.arange(int(0.35 * _GRAIN)) * rate / _GRAIN
        is_speech = rng.random() < 0.5 if kind == "mixed" else kind == "speech"
        self._spectrum = self._speech if is_speech else self._music
        self._voice_pitch = rng.uniform(90, 240)
        self._grains_left = 0
        self._ready = np.empty(0, np.complex64)
        self._overlap = self._grain()[_GRAIN // 2 :]

    def read(self, count: int) -> np.ndarray:
        parts = [self._ready]
        for _ in range(len(self._ready), count, _GRAIN // 2):
            rising, falling = self._grain().reshape(2, -1)
            parts.append(self._overlap + rising)
            self._overlap = falling
        samples, self._ready = np.split(np.concatenate(parts), [count])
        return samples

    def _grain(self) -> np.ndarray:
        if self._grains_left == 0:
            # A new syllable, or a new chord.
            shape = self._spectrum()
            self._magnitudes = (shape * np.sqrt(self._rng.uniform(0.4, 1.6) / (shape @ shape))).astype(np.float32)
            self._grains_left = int(self._rng.integers(2, 7))
        self._grains_left -= 1
        spectrum = self._magnitudes * phasor(self._rng.random(len(self._magnitudes)))
        return fft.ifft(spectrum, _GRAIN, norm="forward") * _WINDOW

    def _harmonics(self, pitch: float | np.ndarray) -> np.ndarray:
        """Peaks one bin wide at each multiple of `pitch`."""
        nearest = np.maximum(1, np.round(self._hertz / pitch)) * pitch
        return np.maximum(0, 1 - abs(self._hertz - nearest) / self._hertz[1])

    def _speech(self) -> np.ndarray:
        in_band = (self._hertz > 300) & (self._hertz < 3400)
        if self._rng.random() < 0.2:
            return in_band * self._hertz
        formants = self._rng.uniform([300, 900, 2200], [850, 2200, 3100])
        envelope = [1, 0.5, 0.2] @ (1 / np.hypot(1, (self._hertz - formants[:, None]) / 80))
        return in_band * envelope * self._harmonics(self._voice_pitch * self._rng.uniform(0.8, 1.25))

    def _music(self) -> np.ndarray:
        semitones = self._rng.integers(0, 24) + np.array([0, self._rng.integers(3, 5), 7, 12 + self._rng.integers(12)])
        brightness = self._rng.uniform(0.6, 1.4)
        pitches = 110 * 2 ** (semitones / 12)
        notes = self._harmonics(pitches[:, None])
        sounding = np.nonzero(notes)  # The power is slow, and most bins are silent.
        notes[sounding] *= np.maximum(1, self._hertz[sounding[1]] / pitches[sounding[0]]) ** -brightness
        return notes.sum(axis=0)
