"""Finds the structure in any constellation that lets the kernel sum fewer terms."""

from collections import defaultdict
from functools import lru_cache

import numpy as np

from gr_amcdistill import _native


@lru_cache(maxsize=256)
def layout(complex64_bytes: bytes) -> _native.Constellation:
    points = np.frombuffer(complex64_bytes, np.complex64).astype(complex)

    def unchanged_by(image: np.ndarray) -> bool:
        return np.array_equal(np.sort_complex(image), np.sort_complex(points))

    axes = unchanged_by(points.conj()) and unchanged_by(-points)
    diagonal = axes and unchanged_by(1j * points)
    inside, gaps = np.ones(len(points), bool), np.zeros(len(points))
    if axes:
        inside = (points.imag >= 0) & (points.real >= (points.imag if diagonal else 0))
        gaps = np.where(inside, 0, _gaps(points, points[inside], edges=(1, 1 + 1j if diagonal else 1j)))
    order = np.lexsort([gaps, ~inside])
    return _native.Constellation(
        points[order].tolist(), gaps[order].tolist(), int(inside.sum()), axes, diagonal, _rectangles(points)
    )


def _gaps(points: np.ndarray, rivals: np.ndarray, edges: tuple[complex, complex]) -> np.ndarray:
    """For each point s, a floor under |r - s|^2 - |r - nearest|^2 for every r between the two edges.

    If a rival reaches at least as far as s along both edges, that difference only grows as r
    leaves the origin, where it is |s|^2 - |rival|^2.
    """
    lead = rivals - points[:, None]
    ahead = np.all([(lead * np.conj(edge)).real >= 0 for edge in edges], axis=0)
    return np.where(ahead, abs(points[:, None]) ** 2 - abs(rivals) ** 2, 0).max(axis=1, initial=0)


def _rectangles(points: np.ndarray) -> list[tuple[list[float], list[float]]]:
    """The points as products of I levels and Q levels, if that takes fewer terms. A cross is two."""
    columns = defaultdict(list)
    for point in np.sort_complex(points).tolist():
        columns[point.real].append(point.imag)
    alike = defaultdict(list)
    for i_level, q_levels in columns.items():
        alike[tuple(q_levels)].append(i_level)
    rectangles = [(i_levels, list(q_levels)) for q_levels, i_levels in alike.items()]
    return rectangles if sum(len(i) + len(q) + 2 for i, q in rectangles) < len(points) else []
