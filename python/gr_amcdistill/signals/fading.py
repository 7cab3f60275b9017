"""Rician and Rayleigh multipath, with Jakes' Doppler spectrum."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gr_amcdistill._native import DELAY_TAPS, RAYS
from gr_amcdistill.errors import AmcError, check_choice, check_number
from gr_amcdistill.signals.filters import phasor

MAX_DELAY, MAX_PATHS = 1024, 64
MAX_DOPPLER = 0.005  # of the sample rate; the kernel draws straight lines over 16 samples
_KNOTS_A_CYCLE = 40  # Straight lines between them err by -50 dB.


@dataclass(frozen=True)
class Multipath:
    """Paths that fade independently. Their gains are scaled to a total mean power of 1.

    `delays` are in samples. `k_factor` is the first path's steady power over its scattered power.
    """

    delays: Sequence[float] = (0,)
    gains_db: Sequence[float] = (0,)
    k_factor: float = 0
    doppler_hz: float = 0

    def __post_init__(self) -> None:
        sizes = {
            len(v) if isinstance(v, list | tuple | range | np.ndarray) else 0 for v in (self.delays, self.gains_db)
        }
        if len(sizes) > 1 or not 0 < max(sizes) <= MAX_PATHS:
            raise AmcError(f"delays and gains_db must be lists with one entry for each of up to {MAX_PATHS} paths.")
        for delay, gain in zip(self.delays, self.gains_db, strict=True):
            check_number("a path's delay", delay, 0, MAX_DELAY)
            check_number("a path's gain", gain, -100, 100)
        check_number("k_factor", self.k_factor, 0, 1e6)
        check_number("doppler_hz", self.doppler_hz, 0, 1e9)

    @property
    def name(self) -> str:
        return "rician" if self.k_factor else "rayleigh"

    @cached_property
    def delay_filters(self) -> tuple[np.ndarray, np.ndarray]:
        """Each path's first tap, and its Lagrange taps. Short delays use fewer, so as to stay causal."""
        first_taps, taps = [], np.zeros((len(self.delays), DELAY_TAPS))
        for path, delay in enumerate(self.delays):
            count = min(max(2 * int(delay) + 2, 4), DELAY_TAPS)
            first_taps.append(max(0, int(delay) + 1 - count // 2))
            for n in range(count):
                others = np.delete(np.arange(count), n)
                taps[path, n] = np.prod((delay - first_taps[-1] - others) / (n - others))
        return np.array(first_taps), taps

    @cached_property
    def tap_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """The whole delays that the paths reach, and each path's weight on them: [taps], [taps, paths]."""
        first_taps, taps = self.delay_filters
        weights = np.zeros((first_taps.max() + DELAY_TAPS, len(taps)), np.float32)
        for path, first in enumerate(first_taps):
            weights[first : first + DELAY_TAPS, path] = taps[path]
        delays = np.flatnonzero(weights.any(axis=1))
        return delays, weights[delays]

    @cached_property
    def amplitudes(self) -> np.ndarray:
        """[paths, rays]. The first ray of the first path is the line of sight, if there is one."""
        shares = np.full((len(self.delays), RAYS), 1 / RAYS)
        if self.k_factor:
            shares[0] = np.append(self.k_factor, np.full(RAYS - 1, 1 / (RAYS - 1))) / (self.k_factor + 1)
        powers = 10 ** (np.array(self.gains_db) / 10)
        return np.sqrt(shares * powers[:, None] / powers.sum())

    def taps(self, turns: np.ndarray, rates: np.ndarray, frame_length: int, sample_rate: float) -> np.ndarray:
        """Rays' taps at even times from a frame's start to the next one's: complex64 [frames, taps, knots]."""
        knots = 1 + max(1, math.ceil(_KNOTS_A_CYCLE * frame_length * self.doppler_hz / sample_rate))
        rays = phasor(turns[..., None] + rates[..., None] * np.linspace(0, frame_length, knots, dtype=np.float32))
        gains = (self.amplitudes[:, None].astype(np.float32) @ rays.view(np.float32))[:, :, 0]
        return (self.tap_weights[1] @ gains).view(np.complex64)

    def draw_rays(self, rng: np.random.Generator, count: int, sample_rate: float) -> tuple[np.ndarray, np.ndarray]:
        """Starting phases in turns, and Doppler shifts in turns a sample: [count, paths, rays] each."""
        turns, jitter = rng.random((2, count, len(self.delays), RAYS), np.float32)
        arrival = (np.arange(RAYS, dtype=np.float32) + jitter) * np.float32(np.pi / RAYS)
        rates = np.cos(arrival) * np.float32(self.doppler_hz / sample_rate)
        if self.k_factor:
            turns[:, 0, 0] = rates[:, 0, 0] = 0
        return turns, rates


PROFILES = {
    "none": None,
    "rician": Multipath((0, 1.8, 3.4), (0, -2, -10), k_factor=4, doppler_hz=4),
    "rayleigh": Multipath((0, 1.5), (2, 3), doppler_hz=30),
}


def parse_fading(value: Any, sample_rate: float) -> tuple[Multipath | None, ...]:
    """The profiles to pick from, given a name, a `Multipath`, a list of those, or comma-separated names."""
    entries = value.split(",") if isinstance(value, str) else value if isinstance(value, list | tuple) else [value]
    profiles = tuple(
        entry if isinstance(entry, Multipath) else PROFILES[check_choice("fading", entry, PROFILES)]
        for entry in entries
    )
    for profile in filter(None, profiles):
        check_number("doppler_hz, at this sample rate,", profile.doppler_hz, 0, MAX_DOPPLER * sample_rate)
    return profiles or (None,)
