"""The points of every linear modulation."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gr_amcdistill.errors import AmcError
from gr_amcdistill.signals.labels import LABEL_SETS, LABELS, canonical_label, own_or_known


def _ring(count: int, steps: float = 0) -> np.ndarray:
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


def _rings(radii: Iterable[float], shapes: Iterable[np.ndarray]) -> np.ndarray:
    return np.concatenate([radius * shape for radius, shape in zip(radii, shapes, strict=True)])


def _unit_power(points: np.ndarray) -> np.ndarray:
    # Rounding first makes mirror images equal to the bit, which the likelihood kernel exploits.
    return np.round(points / np.sqrt(np.mean(abs(points) ** 2)), 12).astype(np.complex64)


def apsk(counts: Iterable[int], radii: Iterable[float], steps: Iterable[float]) -> np.ndarray:
    """Rings of evenly spaced points at unit mean power, each turned by `steps` of its own spacing."""
    return _unit_power(_rings(radii, map(_ring, counts, steps)))


_APSK128_ANGLES = [[83, 231.75], [60.5, 254.25], [103.5, 211.25], [106.75, 208.5], [33.25, 281.5]]
_APSK128_OUTER_ANGLES = [27.75, 82.5, 132, 183, 232.25, 287.25]

_SHAPES = {
    "BPSK": _ring(2),
    "QPSK": _grid(2),
    **{f"{order}PSK": _ring(order) for order in (8, 16, 32, 64, 128, 256)},
    "PAM4": np.array([-3, -1, 1, 3], complex),
    "8QAM-CIR": np.append(_ring(7), 0),
    "8QAM-DIA": np.delete(_grid(3), 4) * (1 + 1j),
    "16QAM": _grid(4),
    "32QAM": _grid(6, corner=1),
    "64QAM": _grid(8),
    "128QAM": _grid(12, corner=2),
    "256QAM": _grid(16),
    # DVB-S2 and DVB-S2X, at code rates 2/3, 3/4, 128/180, 135/180 and 116/180.
    "16APSK": _rings([1, 3.15], [_ring(4, 0.5), _ring(12, 0.5)]),
    "32APSK": _rings([1, 2.84, 5.27], [_ring(4, 0.5), _ring(12, 0.5), _ring(16)]),
    "64APSK": _rings([1, 1.88, 2.72, 3.95], 4 * [_ring(16, 0.5)]),
    "128APSK": _rings(
        [1, 1.715, 2.118, 2.681, 2.75, 3.819], [*map(_mirrored, _APSK128_ANGLES), _mirrored(_APSK128_OUTER_ANGLES)]
    ),
    "256APSK": _rings([1, 1.791, 2.405, 2.98, 3.569, 4.235, 5.078, 6.536], 8 * [_ring(32, 0.5)]),
}
_POINTS = {label: _unit_power(shape) for label, shape in _SHAPES.items()}
LINEAR_LABELS = tuple(_POINTS)  # ours; `is_linear` knows the user's too
MAX_POINTS = 4096


def is_linear(label: str) -> bool:
    return label in _POINTS


def own_labels() -> list[str]:
    return list(_POINTS)[len(LINEAR_LABELS) :]


def add_constellation(label: str, points: ArrayLike) -> None:
    """Makes a class of the user's own, for the rest of this process. `points` are complex [M], or I and Q [M, 2]."""
    if not isinstance(label, str) or not re.fullmatch(r"[^\s,]([^,]{0,62}[^\s,])?", label):
        raise AmcError(f"a constellation's name must be 1 to 64 characters with no comma, not {label!r}.")
    if own_or_known(label) in LABELS or label.lower() in LABEL_SETS:
        raise AmcError(f"{label} is a name of ours. Give your constellation another.")
    try:
        values = np.array(points, complex)
    except (TypeError, ValueError):
        values = np.empty(0, complex)
    values = values.real @ np.array([1, 1j]) if values.shape[1:] == (2,) else values
    if (
        values.ndim != 1
        or not 2 <= len(np.unique(values)) == len(values) <= MAX_POINTS
        or not abs(values).max() < 1e100
    ):
        raise AmcError(f"constellation {label} must be 2 to {MAX_POINTS:,} different points, such as [[1, 0], [0, 1]].")
    _POINTS[label] = _unit_power(values / abs(values).max())


def add_constellations(source: Mapping[str, Any]) -> None:
    """Those of the scenario file that made a dataset or a model, from the `source` that these keep."""
    table = source.get("table")
    own = (
        {str(key).strip().lower(): value for key, value in table.items()}.get("constellations", {})
        if isinstance(table, dict)
        else {}
    )
    if not isinstance(own, dict):
        raise AmcError("constellations must be a table of names and their points.")
    for label, points in own.items():
        add_constellation(label, points)


def constellation(label: str) -> np.ndarray:
    """The points of a linear modulation: complex64 [M], with unit mean power."""
    label = canonical_label(label, (*LABELS, *own_labels()))
    if label not in _POINTS:
        raise AmcError(f"{label} is not a linear modulation, so it has no constellation.")
    return _POINTS[label].copy()
