"""The linear modulations. An entry in `SHAPES` is all that a new one needs."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np


def ring(count: int, steps: float = 0) -> np.ndarray:
    """Evenly spaced points, turned by `steps` of their spacing."""
    return np.exp(2j * np.pi * (np.arange(count) + steps) / count)


def _grid(side: int, corner: int = 0) -> np.ndarray:
    """A square grid, less `corner` x `corner` points at each corner."""
    levels = np.arange(1 - side, side, 2)
    points = (levels[:, None] + 1j * levels).ravel()
    return points[np.minimum(abs(points.real), abs(points.imag)) < side - 2 * corner]


def _mirrored(angles: Sequence[float]) -> np.ndarray:
    """All eight mirror images of angles in the first octant, given in units of pi / 1260."""
    octant = np.exp(1j * np.pi / 1260 * np.array(angles))
    return np.outer([1, 1j, -1, -1j], [*octant, *octant.conj()]).ravel()


def rings(radii: Iterable[float], shapes: Iterable[np.ndarray]) -> np.ndarray:
    return np.concatenate([radius * shape for radius, shape in zip(radii, shapes, strict=True)])


_APSK128_ANGLES = [[83, 231.75], [60.5, 254.25], [103.5, 211.25], [106.75, 208.5], [33.25, 281.5]]
_APSK128_OUTER_ANGLES = [27.75, 82.5, 132, 183, 232.25, 287.25]


class Linear(NamedTuple):
    points: np.ndarray  # at any scale
    share: float  # how often the blind path's scenarios send it, and so their models' prior


# A name that ends in PSK, and not APSK, is of family PSK. The rest are of QAM.
SHAPES = {
    "BPSK": Linear(ring(2), 2.2),
    "QPSK": Linear(_grid(2), 2.2),
    "8PSK": Linear(ring(8), 1.4),
    "16PSK": Linear(ring(16), 0.6),
    # A blind receiver cannot tell these from a ring.
    **{f"{order}PSK": Linear(ring(order), 0) for order in (32, 64, 128, 256)},
    "PAM4": Linear(np.array([-3, -1, 1, 3], complex), 1),
    "8QAM-CIR": Linear(np.append(ring(7), 0), 0.4),
    "8QAM-DIA": Linear(np.delete(_grid(3), 4) * (1 + 1j), 0.4),
    "16QAM": Linear(_grid(4), 1.4),
    "32QAM": Linear(_grid(6, corner=1), 1.2),
    "64QAM": Linear(_grid(8), 1.3),
    "128QAM": Linear(_grid(12, corner=2), 1.2),
    "256QAM": Linear(_grid(16), 1.3),
    # DVB-S2 and DVB-S2X, at code rates 2/3, 3/4, 128/180, 135/180 and 116/180.
    "16APSK": Linear(rings([1, 3.15], [ring(4, 0.5), ring(12, 0.5)]), 1.2),
    "32APSK": Linear(rings([1, 2.84, 5.27], [ring(4, 0.5), ring(12, 0.5), ring(16)]), 1.2),
    "64APSK": Linear(rings([1, 1.88, 2.72, 3.95], 4 * [ring(16, 0.5)]), 0.4),
    "128APSK": Linear(
        rings([1, 1.715, 2.118, 2.681, 2.75, 3.819], map(_mirrored, [*_APSK128_ANGLES, _APSK128_OUTER_ANGLES])), 0.3
    ),
    "256APSK": Linear(rings([1, 1.791, 2.405, 2.98, 3.569, 4.235, 5.078, 6.536], 8 * [ring(32, 0.5)]), 0.3),
}
LINEAR_SHARES = {label: shape.share for label, shape in SHAPES.items() if shape.share}
