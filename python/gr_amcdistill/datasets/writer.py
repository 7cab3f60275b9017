"""Writes a dataset so that a kill or a full disk loses only the unfinished shard."""

import json
import os
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from types import TracebackType

import numpy as np

from gr_amcdistill.datasets.format import ARRAYS, HEADER_NAME, Batch, Header, finished_shards, read_header, shard_file
from gr_amcdistill.datasets.reader import Dataset
from gr_amcdistill.errors import AmcError, check_choice, check_whole
from gr_amcdistill.files import locked, replacing, user_path

IF_EXISTS = ("refuse", "resume", "overwrite")


class DatasetWriter:
    """Stores batches until `limit` frames are in the folder. Close it, or use it in a `with`.

    A resumed capture replays its stream, from the start or from any frame before `stored`. Frames
    that are already stored are passed over, and the last of them must match, or the settings have changed.
    """

    def __init__(
        self, folder: str | os.PathLike[str], header: Header, if_exists: str = "refuse", limit: int | None = None
    ) -> None:
        if not os.fspath(folder):
            raise AmcError("name a folder for the dataset.")
        self.folder, self.header = user_path(folder), header
        self.limit = None if limit is None else check_whole("frames", limit, 1)
        self._if_exists = check_choice("choice for an existing dataset", if_exists, IF_EXISTS)
        self.stored = 0  # frames in the folder, or on their way there
        self.next_frame = 0  # the number of the frame that `add` is given next
        self._shards = 0
        self._waiting: list[Batch] = []
        self._begun = False
        self._disk = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._lock: ExitStack | None = None
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            self._claim()
        except BaseException:
            self._release()
            raise

    def __enter__(self) -> "DatasetWriter":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.close()

    def __del__(self) -> None:
        self._release()

    @property
    def full(self) -> bool:
        return self.limit is not None and self.stored >= self.limit

    def add(self, batch: Batch) -> None:
        known = self.stored - self.next_frame
        self.next_frame += len(batch)
        if self.stored and 0 < known <= len(batch) and not self._matches_last(batch.frames[known - 1]):
            raise AmcError(f"{self.folder} was captured with other settings or another seed, so it cannot be resumed.")
        batch = batch[max(known, 0) :][: None if self.limit is None else max(0, self.limit - self.stored)]
        shard_frames = self.header.shard_frames
        while len(batch):
            room = shard_frames - self.stored % shard_frames
            self._waiting.append(batch[:room])
            self.stored += len(self._waiting[-1])
            batch = batch[room:]
            if self.stored % shard_frames == 0:
                self._flush()

    def close(self) -> None:
        try:
            if self._waiting:
                self._flush()
            self._wait_for_disk()
        finally:
            self._release()

    def lock(self) -> None:
        """Keeps other captures out until `close`. Call it again to go on writing after that."""
        if self._lock is not None:
            return
        lock = ExitStack()
        lock.enter_context(locked(self.folder, "capture"))
        self._lock = lock
        if self._shards and self._shards != finished_shards(self.folder):
            raise AmcError(f"another capture has changed {self.folder}.")

    def _claim(self) -> None:
        self.lock()
        if not (self.folder / HEADER_NAME).exists():
            if any(self.folder.glob("part-*-of-*")):
                raise AmcError(f"{self.folder} holds the parts of a dataset. Choose another folder, or name a part.")
            if any(self.folder.glob("shard-*")):
                raise AmcError(f"{self.folder} holds shard files but no {HEADER_NAME}. Choose another folder.")
        elif self._if_exists == "refuse":
            raise AmcError(f"{self.folder} already holds a dataset. Choose another folder, or resume or overwrite it.")
        elif self._if_exists == "resume":
            self._resume()
        else:
            read_header(self.folder)  # Another program's dataset.json is not ours to overwrite.

    def _resume(self) -> None:
        dataset = Dataset(self.folder, [self.folder])
        for name, value in vars(dataset.header).items():
            if (wanted := getattr(self.header, name)) != value:
                raise AmcError(f"{self.folder} cannot be resumed: it has {name} {value}, and this capture {wanted}.")
        self.stored, self._shards, self._begun = len(dataset), finished_shards(self.folder), True
        if self.stored:
            self._last_frame = dataset.frames(np.array([self.stored - 1]))[0]

    def _matches_last(self, frame: np.ndarray) -> bool:
        # Processors differ in their last bits.
        return bool(np.linalg.norm(frame - self._last_frame) <= 1e-2 * np.linalg.norm(frame))

    def _release(self) -> None:
        if (lock := getattr(self, "_lock", None)) is not None:
            self._lock = None
            lock.close()

    def _flush(self) -> None:
        """Hands the waiting frames to the disk thread, so that writing overlaps the next shard's making."""
        batches, self._waiting = self._waiting, []
        self._wait_for_disk()
        self._writing = self._disk.submit(self._write_shard, self._shards, batches)
        self._shards += 1

    def _wait_for_disk(self) -> None:
        try:
            if self._writing:
                self._writing.result()
        except OSError as error:
            raise AmcError(
                f"cannot write to {self.folder}: {error.strerror or error}. "
                "Its finished shards are intact, and the capture can be resumed."
            ) from None

    def _begin(self) -> None:
        """Clears an old dataset only now that there is something to replace it with."""
        # The last shard goes first, and its metadata before its arrays, so a kill here leaves a shorter dataset.
        for path in sorted(self.folder.glob("shard-*[0-9].sigmf-meta"), reverse=True):
            path.unlink()
        for path in self.folder.glob("shard-[0-9]*.*"):
            path.unlink()
        with replacing(self.folder / HEADER_NAME) as file:
            file.write(self.header.to_json().encode())
        self._begun = True

    def _write_shard(self, number: int, batches: list[Batch]) -> None:
        if not self._begun:
            self._begin()
        for leftover in self.folder.glob(shard_file(self.folder, number, "*").name):
            leftover.unlink()
        faded = any(batch.faded for batch in batches)
        names = (*ARRAYS, "tap_posteriors") if faded else ARRAYS
        arrays = {name: np.concatenate([getattr(batch, name) for batch in batches]) for name in names}
        for name, array in arrays.items():
            with replacing(shard_file(self.folder, number, f"{name}.npy")) as file:
                np.save(file, array)
        if faded:
            self._write_sigmf(number, "twin.sigmf", [batch.twins for batch in batches], arrays["labels"])
        self._write_sigmf(number, "sigmf", [batch.frames for batch in batches], arrays["labels"])

    def _write_sigmf(self, number: int, ending: str, parts: list[np.ndarray], labels: np.ndarray) -> None:
        with replacing(shard_file(self.folder, number, f"{ending}-data")) as file:
            file.writelines(np.ascontiguousarray(part, "<c8").data for part in parts)
        length, names = self.header.frame_length, self.header.labels
        rate = {"core:sample_rate": self.header.sample_rate} if self.header.sample_rate else {}
        metadata = {
            "global": {"core:datatype": "cf32_le", "core:version": "1.2.0", "core:recorder": "gr-amcdistill", **rate},
            "captures": [{"core:sample_start": 0}],
            "annotations": [
                {"core:sample_start": row * length, "core:sample_count": length, "core:label": names[label]}
                for row, label in enumerate(labels.tolist())
            ],
        }
        with replacing(shard_file(self.folder, number, f"{ending}-meta")) as file:
            file.write(json.dumps(metadata).encode())
