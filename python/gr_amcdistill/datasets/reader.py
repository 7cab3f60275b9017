"""Reads a dataset through memory maps, so that its size does not matter."""

import hashlib
import os
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from gr_amcdistill.datasets.format import ARRAYS, Batch, finished_shards, read_header, shard_file
from gr_amcdistill.errors import AmcError
from gr_amcdistill.files import user_path

# Each map holds a file descriptor, and a process usually has 1,024.
_OPEN_MAPS = 512


class Dataset:
    """A folder of labelled frames. `labels` names the classes, and `true_labels` indexes them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.header = read_header(folder)
        self.labels, self.frame_length = self.header.labels, self.header.frame_length
        self._mapped = lru_cache(_OPEN_MAPS)(self._map)
        self._edges = np.cumsum([0, *(len(self.shard(number)) for number in range(finished_shards(folder)))])

    def __len__(self) -> int:
        return int(self._edges[-1])

    def __iter__(self) -> Iterator[Batch]:
        return map(self.shard, range(len(self._edges) - 1))

    @cached_property
    def true_labels(self) -> np.ndarray:
        return self._gathered("labels")

    @cached_property
    def posteriors(self) -> np.ndarray:
        return self._gathered("posteriors")

    @cached_property
    def parameters(self) -> np.ndarray:
        return self._gathered("parameters")

    @property
    def fingerprint(self) -> str:
        """Tells datasets apart without reading their frames."""
        return hashlib.sha256(self.true_labels.tobytes() + self.posteriors.tobytes()).hexdigest()[:16]

    def frames(self, rows: np.ndarray) -> np.ndarray:
        """The frames with these numbers: complex64 [len(rows), frame_length]."""
        rows = np.asarray(rows)
        if ((rows < 0) | (rows >= len(self))).any():
            raise AmcError(f"frames are numbered from 0 to {len(self) - 1}.")
        numbers = np.searchsorted(self._edges, rows, "right") - 1
        result = np.empty((len(rows), self.frame_length), np.complex64)
        for number in np.unique(numbers).tolist():
            chosen = numbers == number
            result[chosen] = self._mapped(number)[rows[chosen] - self._edges[number]]
        return result

    def shard(self, number: int) -> Batch:
        try:
            frames = self._map(number)
            has_twins = shard_file(self.folder, number, "twin.sigmf-meta").exists()
            twins = self._map(number, "twin.sigmf-data") if has_twins else frames
            arrays = [np.load(shard_file(self.folder, number, f"{name}.npy"), mmap_mode="r") for name in ARRAYS]
            batch = Batch(frames, twins, *arrays)
            self._check(batch)
        except (OSError, ValueError, EOFError) as error:
            raise AmcError(f"shard {number} of {self.folder} is damaged: {error}") from None
        return batch

    def _check(self, batch: Batch) -> None:
        count, classes = len(batch.frames), len(self.labels)
        shapes = {
            "labels": (count,),
            "posteriors": (count, classes),
            "parameters": (count,),
            "twins": batch.frames.shape,
        }
        for name, shape in shapes.items():
            if (found := getattr(batch, name).shape) != shape:
                raise ValueError(
                    f"its {name} have shape {list(found)}, but {count} frames of {self.frame_length} samples "
                    f"and {classes} classes need {list(shape)}."
                )
        if batch.labels.dtype.kind not in "iu" or batch.labels.min() < 0 or batch.labels.max() >= classes:
            raise ValueError(f"its labels are not all class numbers from 0 to {classes - 1}.")
        if batch.posteriors.dtype.kind != "f" or not (abs(batch.posteriors.sum(axis=1) - 1) < 1e-3).all():
            raise ValueError("its posteriors are not probabilities.")
        if "snr_db" not in (batch.parameters.dtype.names or ()):
            raise ValueError("its parameters have no snr_db.")

    def _map(self, number: int, ending: str = "sigmf-data") -> np.ndarray:
        samples = np.memmap(shard_file(self.folder, number, ending), "<c8", "r")
        if len(samples) % self.frame_length:
            raise ValueError(f"its {len(samples)} samples are not whole frames of {self.frame_length}.")
        return np.asarray(samples).reshape(-1, self.frame_length)

    def _gathered(self, name: str) -> np.ndarray:
        return np.concatenate([np.array(getattr(shard, name)) for shard in self])


def load_dataset(folder: str | os.PathLike[str]) -> Dataset:
    """Opens a dataset, after checking its version and the shapes in every shard."""
    dataset = Dataset(user_path(folder))
    if not len(dataset):
        raise AmcError(f"{dataset.folder} holds no frames yet.")
    return dataset
