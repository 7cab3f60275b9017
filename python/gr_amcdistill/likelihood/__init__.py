"""The likelihood of symbols in Gaussian noise under each of several constellations."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from gr_amcdistill import _native
from gr_amcdistill.errors import AmcError
from gr_amcdistill.likelihood.layout import layout
from gr_amcdistill.signals.constellations import MAX_POINTS, constellation, own_labels
from gr_amcdistill.signals.labels import LABELS, parse_labels

Classes = str | Sequence[str | ArrayLike]  # each a label, or the points of any constellation


def log_likelihoods(symbols: ArrayLike, noise_variance: ArrayLike, labels: Classes) -> np.ndarray:
    """L[f, k] = sum_t log( mean_j exp(-|r[f, t] - s[k, j]|^2 / N0) / (pi N0) ), as float64 [frames, K].

    `symbols` is complex [frames, T]. `noise_variance` N0 is that of a complex symbol: one number, or
    [frames]. Each of `labels` is a name, or an array of points, which are used as they are.
    """
    return weighted_likelihoods(symbols, noise_variance, labels, None)[0]


def log_likelihood_gradient(
    symbols: ArrayLike, noise_variance: ArrayLike, labels: Classes, weights: ArrayLike = 1.0
) -> np.ndarray:
    """The gradient of sum_k weights[f, k] L[f, k], as d/dI + j d/dQ: complex64 [frames, T]."""
    return weighted_likelihoods(symbols, noise_variance, labels, weights)[1]


def weighted_likelihoods(
    symbols: ArrayLike, noise_variance: ArrayLike, labels: Classes, weights: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray]:
    """Both of the above in one pass. A class of weight 0 costs nothing, and has the least likelihood there is."""
    frames, variance, layouts, sizes = _checked(symbols, noise_variance, labels)
    spread = None if weights is None else _spread("weights", weights, len(frames), len(layouts))
    sums, gradient = _native.log_sums(frames, variance, layouts, spread)
    sums = np.maximum(sums, np.finfo(float).min)  # Minus infinity for every class would leave no posterior.
    return sums - frames.shape[1] * (np.log(sizes) + np.log(np.pi) + np.log(variance)[:, None]), gradient


def posteriors(symbols: ArrayLike, noise_variance: ArrayLike, labels: Classes) -> np.ndarray:
    """Each class's probability, if all were equally likely beforehand: float32 [frames, K]."""
    return softmax(log_likelihoods(symbols, noise_variance, labels)).astype(np.float32)


def softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def _spread(name: str, values: ArrayLike, *shape: int) -> np.ndarray:
    try:
        return np.full(shape, values, float)
    except (TypeError, ValueError):
        raise AmcError(f"{name} must be one number, or numbers of shape {list(shape)}.") from None


def _checked(
    symbols: ArrayLike, noise_variance: ArrayLike, labels: Classes
) -> tuple[np.ndarray, np.ndarray, list[_native.Constellation], list[int]]:
    frames = np.atleast_2d(np.asarray(symbols, np.complex64))
    if frames.ndim != 2:
        raise AmcError(f"symbols must have shape [frames, T], not {list(frames.shape)}.")
    variance = _spread("noise_variance", noise_variance, len(frames))
    if not ((variance > 0) & (variance < np.inf)).all():
        raise AmcError("noise_variance must be positive and finite.")
    own = own_labels()  # These can be given new points, so they are not remembered by name.
    names = parse_labels(labels, (*LABELS, *own)) if isinstance(labels, str) else labels
    entries = [constellation(entry) if isinstance(entry, str) and entry in own else entry for entry in names]
    classes = [_named(entry) if isinstance(entry, str) else _supplied(entry) for entry in entries]
    return frames, variance, [arranged for arranged, _ in classes], [size for _, size in classes]


@lru_cache(maxsize=256)
def _named(label: str) -> tuple[_native.Constellation, int]:
    return _supplied(constellation(label))


def _supplied(entry: ArrayLike) -> tuple[_native.Constellation, int]:
    points = np.asarray(entry, np.complex64)
    if points.ndim != 1 or not 1 <= len(points) <= MAX_POINTS or not (abs(points) < 1e6).all():
        raise AmcError(f"a constellation must be a list of 1 to {MAX_POINTS} points, each smaller than 1e6.")
    return layout(points.tobytes()), len(points)
