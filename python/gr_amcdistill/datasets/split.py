"""Which frames train a model, in what order, and which choose among its epochs."""

import numpy as np

from gr_amcdistill.datasets.reader import SHARDS_AT_ONCE
from gr_amcdistill.errors import AmcError


def split_rows(true_labels: np.ndarray, validation: float) -> tuple[np.ndarray, np.ndarray]:
    """Training rows and validation rows. The latter are the last of each class, so neighbours stay together."""
    held_out = np.zeros(len(true_labels), bool)
    for label in np.unique(true_labels):
        rows = np.flatnonzero(true_labels == label)
        held_out[rows[len(rows) - round(validation * len(rows)) :]] = True
    if not held_out.any():
        raise AmcError(
            f"{len(true_labels)} frames are too few to set {validation:.0%} of a class aside for validation."
        )
    return np.flatnonzero(~held_out), np.flatnonzero(held_out)


def in_batches(rows: np.ndarray, size: int) -> list[np.ndarray]:
    """The last batch takes the remainder too, so that none is tiny."""
    return np.split(rows, range(size, len(rows) - size + 1, size))


def shuffled(rows: np.ndarray, shard_edges: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Ascending rows in an order that mixes a few shards at a time, so that a dataset need not fit in memory."""
    shards = np.split(rows, np.searchsorted(rows, shard_edges[1:-1]))
    groups = np.array_split(rng.permutation(len(shards)), -(-len(shards) // SHARDS_AT_ONCE))
    return np.concatenate([rng.permutation(np.concatenate([shards[n] for n in group])) for group in groups])
