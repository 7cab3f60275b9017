"""The points of every linear modulation at unit power: ours, and the user's own."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gr_amcdistill.errors import AmcError
from gr_amcdistill.signals.labels import LABEL_SETS, LABELS, canonical_label, own_or_known
from gr_amcdistill.signals.shapes import SHAPES, ring, rings


def _unit_power(points: np.ndarray) -> np.ndarray:
    # Rounding first makes mirror images equal to the bit, which the likelihood kernel exploits.
    return np.round(points / np.sqrt(np.mean(abs(points) ** 2)), 12).astype(np.complex64)


def apsk(counts: Iterable[int], radii: Iterable[float], steps: Iterable[float]) -> np.ndarray:
    """Rings of evenly spaced points at unit mean power, each turned by `steps` of its own spacing."""
    return _unit_power(rings(radii, map(ring, counts, steps)))


_POINTS = {label: _unit_power(shape.points) for label, shape in SHAPES.items()}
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
