"""Recovers the symbols of what may be a linear signal."""

from typing import NamedTuple

import numpy as np

from gr_amcdistill.receiver.bands import Band, measured
from gr_amcdistill.receiver.bursts import steady_spans
from gr_amcdistill.receiver.drift import without_drift
from gr_amcdistill.receiver.stretch import Stretch, pooled, squared
from gr_amcdistill.receiver.symbol_rate import Pulse, find_pulse
from gr_amcdistill.receiver.synchronise import frame_edges, recover_symbols

_PROBES = 2  # If the strongest spans have no symbol rate, the others are not searched.
_RATE_SHARE = 0.88  # of the band that holds 99% of a usual pulse's power


class Recovered(NamedTuple):
    pulse: Pulse
    frames: list[np.ndarray]


def recovered(stretch: Stretch, band: Band, frame_length: int, most: int) -> Recovered | None:
    """Up to so many frames, from the times at which the power is steady. None if no symbol rate shows."""
    band = band._replace(width=_RATE_SHARE * band.width)
    first, frames = None, list[np.ndarray]()
    for number, span in enumerate(steady_spans(stretch, band)[: most + _PROBES]):
        if len(frames) == most or (number == _PROBES and not first):
            break
        part, drift = without_drift(stretch.between(span.start, span.end), band)
        core = _core(part, band)
        # Drift and the sidelobes of square pulses both widen a band. An idle pattern's tones narrow its core.
        tries = [core, band] if drift or core.width < 0.6 * band.width else [band]
        pulse = next(filter(None, (find_pulse(part, each) for each in tries)), None)
        if pulse and (not first or abs(pulse.rate / first.rate - 1) < 0.02):
            first = first or pulse
            edges = np.array(frame_edges(part.duration * pulse.rate, frame_length, most - len(frames)))
            frames += [
                recover_symbols(part.between(*times), pulse) for times in (edges / pulse.rate + part.start).tolist()
            ]
    return Recovered(first, frames) if first else None


def _core(part: Stretch, band: Band) -> Band:
    """Where the power in a band really is."""
    count, middle = int(1.3 * band.width / part.bin_width), part.bin_at(band.centre)
    size = max(1, count // 64)
    levels = pooled(squared(part.around(middle, count)), size)
    floor = float(np.sort(levels)[len(levels) // 8]) + 1e-30
    hump = measured(np.minimum(levels, 1.5 * np.sort(levels)[-1 - len(levels) // 16]) - 1.3 * floor, floor)
    return Band(
        part.centre + (middle - count // 2 + hump.middle * size) * part.bin_width, hump.core * size * part.bin_width
    )
