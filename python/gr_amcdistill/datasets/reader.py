"""Reads a dataset through memory maps, so that its size does not matter."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from gr_amcdistill.datasets.format import ARRAYS, Batch, finished_shards, has_likelihood, read_header, shard_file
from gr_amcdistill.errors import AmcError
from gr_amcdistill.files import user_path
from gr_amcdistill.signals.constellations import add_constellations

# Training shuffles among this many shards at a time, so that it reads each from disk once an epoch.
SHARDS_AT_ONCE = 16


class Dataset:
    """A folder of labelled frames. `labels` names the classes, and `true_labels` indexes them."""

    held_out: "Dataset | None" = None  # the part that evaluation scores, where a public file has both

    def __init__(self, folder: Path, parts: list[Path]) -> None:
        self.folder = folder
        self.header = read_header(parts[0])
        self.labels, self.frame_length = self.header.labels, self.header.frame_length
        self._shards = [(part, number) for part in parts for number in range(finished_shards(part))]
        add_constellations(self.header.source)
        self._mapped = lru_cache(2 * SHARDS_AT_ONCE + 2)(self._map)
        self.shard_edges = np.cumsum(
            [0, *(len(self.shard(number)) for number in range(len(self._shards)))]
        )  # the first frame of each shard, and the end

    def __len__(self) -> int:
        return int(self.shard_edges[-1])

    def __iter__(self) -> Iterator[Batch]:
        return map(self.shard, range(len(self.shard_edges) - 1))

    @cached_property
    def true_labels(self) -> np.ndarray:
        return self._gathered("labels")

    @cached_property
    def posteriors(self) -> np.ndarray:
        return self._gathered("posteriors")

    @cached_property
    def tap_posteriors(self) -> np.ndarray:
        return self._gathered("tap_posteriors") if self.faded else self.posteriors

    @cached_property
    def faded(self) -> bool:
        return any(map(self._has_twins, range(len(self._shards))))

    @cached_property
    def parameters(self) -> np.ndarray:
        return self._gathered("parameters")

    @property
    def has_likelihood(self) -> bool:
        """Whether its parameters say enough of each frame to work the likelihood out again."""
        return has_likelihood(self.parameters)

    @property
    def conditions(self) -> np.ndarray | None:
        """The name of each frame's condition, if the frames are the symbols of one link."""
        return self.parameters["condition"] if "condition" in (self.parameters.dtype.names or ()) else None

    @property
    def fingerprint(self) -> str:
        """Tells datasets apart without reading all their frames."""
        arrays = self.true_labels, self.posteriors, self.frames(np.linspace(0, len(self) - 1, 64).astype(int))
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]

    def frames(self, rows: np.ndarray, twins: bool = False) -> np.ndarray:
        """The frames with these numbers, or their fading-free twins: complex64 [len(rows), frame_length]."""
        rows = np.asarray(rows)
        if ((rows < 0) | (rows >= len(self))).any():
            raise AmcError(f"frames are numbered from 0 to {len(self) - 1}.")
        numbers = np.searchsorted(self.shard_edges, rows, "right") - 1
        result = np.empty((len(rows), self.frame_length), np.complex64)
        for number in np.unique(numbers).tolist():
            chosen = numbers == number
            result[chosen] = self._mapped(number, twins)[rows[chosen] - self.shard_edges[number]]
        return result

    def shard(self, number: int) -> Batch:
        def stored(name: str) -> np.ndarray:
            return np.load(shard_file(*self._shards[number], f"{name}.npy"), mmap_mode="r")

        try:
            frames, (labels, posteriors, parameters) = self._map(number, False), map(stored, ARRAYS)
            batch = Batch(frames, frames, labels, posteriors, posteriors, parameters)
            if self._has_twins(number):
                batch.twins, batch.tap_posteriors = self._map(number, True), stored("tap_posteriors")
            self._check(batch)
        except (OSError, ValueError, EOFError) as error:
            raise AmcError(
                f"shard {self._shards[number][1]} of {self._shards[number][0]} is damaged: {error}"
            ) from None
        return batch

    def _check(self, batch: Batch) -> None:
        count, classes = len(batch.frames), len(self.labels)
        shapes = {
            "labels": (count,),
            "posteriors": (count, classes),
            "tap_posteriors": (count, classes),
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
        for posteriors in (batch.posteriors, batch.tap_posteriors):
            if posteriors.dtype.kind != "f" or not (abs(posteriors.sum(axis=1) - 1) < 1e-3).all():
                raise ValueError("its posteriors are not probabilities.")
        if not {"snr_db", "condition"} & set(batch.parameters.dtype.names or ()):
            raise ValueError("its parameters have no snr_db, and no condition.")

    def _has_twins(self, number: int) -> bool:
        return shard_file(*self._shards[number], "twin.sigmf-meta").exists()

    def _map(self, number: int, twins: bool) -> np.ndarray:
        ending = "twin.sigmf-data" if twins and self._has_twins(number) else "sigmf-data"
        samples = np.memmap(shard_file(*self._shards[number], ending), "<c8", "r")
        if len(samples) % self.frame_length:
            raise ValueError(f"its {len(samples)} samples are not whole frames of {self.frame_length}.")
        return np.asarray(samples).reshape(-1, self.frame_length)

    def _gathered(self, name: str) -> np.ndarray:
        return np.concatenate([np.array(getattr(shard, name)) for shard in self])


def _whole_parts(folder: Path) -> list[Path]:
    """The parts of a capture that was split, in order, once they prove to be all of it."""
    headers = {path: read_header(path) for path in folder.glob("part-*-of-*") if path.is_dir()}
    parts = sorted((header.part, path) for path, header in headers.items() if header.part)
    if not parts:
        return []
    (first, first_path), end = parts[0], 0
    if missing := next((n for n in range(1, first.parts + 1) if n not in {part.number for part, _ in parts}), None):
        raise AmcError(f"{folder} lacks part {missing} of {first.parts}.")
    for part, path in parts:
        same = replace(headers[path], part=first) == headers[first_path]
        if not same or (part.parts, part.first_frame) != (first.parts, end):
            raise AmcError(f"{path} is from another capture than {first_path}.")
        if len(Dataset(path, [path])) != part.frames:
            raise AmcError(f"{path} is unfinished. Run its capture again with --resume.")
        end += part.frames
    return [path for _, path in parts]


def load_dataset(folder: str | os.PathLike[str]) -> Dataset:
    """Opens a dataset, after checking its version and the shapes in every shard; or a file of RadioML."""
    path = user_path(folder)
    if path.is_file():
        from gr_amcdistill.datasets.radioml import open_radioml

        return open_radioml(path)
    dataset = Dataset(path, _whole_parts(path) or [path])
    if not len(dataset):
        raise AmcError(f"{dataset.folder} holds no frames yet.")
    return dataset
