"""Which frames train a model, and which choose among its epochs."""

import numpy as np

from gr_amcdistill.errors import AmcError, check_number


def split_rows(true_labels: np.ndarray, validation: float) -> tuple[np.ndarray, np.ndarray]:
    """Training rows and validation rows. The latter are the last of each class, so neighbours stay together."""
    check_number("validation", validation, 0.001, 0.5)
    held_out = np.zeros(len(true_labels), bool)
    for label in np.unique(true_labels):
        rows = np.flatnonzero(true_labels == label)
        held_out[rows[len(rows) - round(validation * len(rows)) :]] = True
    if not held_out.any():
        raise AmcError(
            f"{len(true_labels)} frames are too few to set {validation:.0%} of a class aside for validation."
        )
    return np.flatnonzero(~held_out), np.flatnonzero(held_out)
