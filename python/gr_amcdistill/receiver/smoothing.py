"""Local means that choose their own width."""

from collections.abc import Iterator, Sequence

import numpy as np


def neighbour_sums(values: np.ndarray, widths: Sequence[int]) -> Iterator[np.ndarray]:
    """For each width and then for the whole, every value's neighbours summed under a triangle.

    A value is left out of its own sum. So how well the sums predict the values ranks the widths fairly,
    and a correction made from them cannot bend noise into the shape of a constellation.
    """
    widths = [width for width in widths if width < len(values)]
    count, pad = len(values), max(widths, default=0)
    padded = np.zeros(count + 2 * pad + 1, np.result_type(values, float))
    padded[pad + 1 :][:count] = values
    twice = padded.cumsum().cumsum()
    for width in widths:
        outer = twice[pad + width :][:count] + twice[pad - width :][:count]
        yield ((outer - 2 * twice[pad:][:count]) / width - values).astype(values.dtype)
    yield values.sum() - values
