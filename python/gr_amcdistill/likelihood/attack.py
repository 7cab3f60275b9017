"""Projected gradient descent against the likelihood itself."""

import numpy as np

from gr_amcdistill.likelihood import Classes, log_likelihoods, softmax, weighted_likelihoods

_LEAST_SHARE = 0.1  # of the strongest rival's posterior, for a class to be followed further


def misleading_change(
    symbols: np.ndarray,
    noise_variance: np.ndarray,
    labels: Classes,
    truth: np.ndarray,
    bound: float,
    steps: int,
    step: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """A change of at most `bound` in each I and Q that lowers the posterior of class `truth` [frames].

    One pass of the kernel serves each step: it weighs the rivals as the pass before found them, and drops the weak.
    """
    change = (rng.random((len(symbols), 2 * symbols.shape[1]), np.float32) - 0.5) * np.float32(2 * bound)
    likelihoods = log_likelihoods(symbols + change.view(np.complex64), noise_variance, labels)
    is_true = np.arange(likelihoods.shape[1]) == truth[:, None]
    for _ in range(steps if likelihoods.shape[1] > 1 else 0):
        rivals = softmax(np.where(is_true, -np.inf, likelihoods))
        rivals *= rivals >= _LEAST_SHARE * rivals.max(axis=1, keepdims=True)
        weights = rivals / rivals.sum(axis=1, keepdims=True) - is_true
        likelihoods, gradient = weighted_likelihoods(
            symbols + change.view(np.complex64), noise_variance, labels, weights
        )
        change += np.sign(gradient.view(np.float32)) * np.float32(step * bound)
        change.clip(-bound, bound, out=change)
    return change.view(np.complex64)
