"""One ONNX model, run on frames that are already in its form."""

import hashlib
import os
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from gr_amcdistill.errors import AmcError
from gr_amcdistill.inference.foreign import Foreign
from gr_amcdistill.inference.lookup import Lookup, read_lookup
from gr_amcdistill.inference.model_file import METADATA_KEY, read_info
from gr_amcdistill.inference.runtime import open_session
from gr_amcdistill.inference.usable import usable_images, usable_samples, usable_symbols
from gr_amcdistill.likelihood import softmax
from gr_amcdistill.models import find_model
from gr_amcdistill.signals.labels import candidates

MAX_MODEL_BYTES = 2**30
_BATCH_SAMPLES = 2**15  # small enough that a layer's output stays in the processor's cache
_LOOKUP_SAMPLES, _DEVICE_BATCHES = 2**16, 32


class Classifier:
    """`model` is a shipped model's name or a path. `classes` restricts the candidates.

    A model from elsewhere needs its `labels` in order and its `normalisation`, and a `frame_length` if it takes any.
    `threads` and `provider`, such as "CUDA", are ONNX Runtime's.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = "paper-awgn",
        classes: str | Iterable[str] | None = None,
        *,
        threads: int = 1,
        provider: str = "CPU",
        labels: str | Iterable[str] | None = None,
        normalisation: str | None = None,
        frame_length: int | None = None,
    ) -> None:
        self.path = find_model(model)
        if self.path.stat().st_size > MAX_MODEL_BYTES:
            raise AmcError(f"{self.path} is over the limit of 1 GiB for a model.")
        with self.path.open("rb") as file:
            self.digest = hashlib.file_digest(file, "sha256").hexdigest()
        try:
            self._session = open_session(str(self.path), threads, provider)  # Its weights may be in a file beside it.
        except AmcError:
            raise
        except Exception:  # ONNX Runtime's errors share no narrower base.
            raise AmcError(
                f"{self.path} is not an ONNX model that can be run: it is damaged, or another kind of file."
            ) from None
        on_processor = self._session.get_providers()[0].startswith("CPU")
        self._batch_samples = _BATCH_SAMPLES * (int(threads) if on_processor else _DEVICE_BATCHES)
        metadata, self._foreign = self._session.get_modelmeta().custom_metadata_map, None
        if METADATA_KEY not in metadata:
            self._foreign = Foreign(self._session, self.path, labels, normalisation, frame_length)
        elif labels or normalisation or frame_length:
            raise AmcError(f"{self.path.name} has its own labels, normalisation and frame length, so it takes none.")
        self.info = self._foreign.info if self._foreign else read_info(metadata, self.path)
        self.labels, self.frame_length = list(self.info.labels), self.info.frame_length
        of_symbols = usable_images if self.info.synchronised else usable_symbols
        self._usable = of_symbols if self.info.input_kind == "symbols" else usable_samples
        if not self._foreign:
            self._check_graph()
        self._lookup = self._proven_lookup()
        self.set_classes(classes)

    def set_classes(self, classes: str | Iterable[str] | None) -> None:
        """Gives every other class a probability of 0. None, or an empty list, allows all."""
        self._excluded = ~np.isin(self.labels, candidates(classes, self.labels))

    def logits(self, frames: ArrayLike) -> np.ndarray:
        """Log-probabilities up to a constant: float32 [frames, K]. See `predict`."""
        samples = np.ascontiguousarray(np.atleast_2d(frames), np.complex64)
        if samples.ndim != 2 or samples.shape[1] != self.frame_length:
            raise AmcError(f"frames must have shape [frames, {self.frame_length}], not {list(np.shape(frames))}.")
        logits = np.empty((len(samples), len(self.labels)), np.float32)
        size = max(1, (_LOOKUP_SAMPLES if self._lookup else self._batch_samples) // self.frame_length)
        size = 2 if self.info.network.get("name") == "teacher" else size  # Each image has 1.4 MB of features.
        size = -(-size // self._foreign.least_batch) * self._foreign.least_batch if self._foreign else size
        for start in range(0, len(samples), size):
            rows = slice(start, start + size)
            logits[rows] = (self._foreign or self._lookup or self._run_graph)(samples[rows])
            logits[rows][~self._usable(samples[rows])] = np.nan
        unusable = ~np.isfinite(np.einsum("nk->n", logits))
        logits[:, self._excluded] = -np.inf
        logits[unusable] = np.nan
        return logits

    def predict(self, frames: ArrayLike) -> np.ndarray:
        """Probabilities, float32 [frames, K], of complex frames [frames, frame_length].

        A frame that is all zeros, or holds NaN or infinity, has no label: its row is NaN. Nor has a frame of symbols
        that is constant, or nearly all padding.
        """
        return softmax(self.logits(frames))

    def _run_graph(self, frames: np.ndarray) -> np.ndarray:
        return self._session.run(None, {"frames": frames.view(np.float32).reshape(len(frames), -1, 2)})[0]

    def _proven_lookup(self) -> Lookup | None:
        """The model's table, unless its graph has been edited since and says something else."""
        try:
            if (lookup := read_lookup(self._session.get_modelmeta().custom_metadata_map)) is None:
                return None
            probe = np.random.default_rng(0).standard_normal((9, 2 * self.frame_length), np.float32).view(np.complex64)
            # Rounding can move a symbol into the next cell, so a stray frame proves nothing.
            agree = np.isclose(lookup(probe), self._run_graph(probe), 1e-3, 1e-3).all(axis=1)
        except (ValueError, TypeError, RecursionError):
            raise AmcError(f"{self.path} has a damaged look-up table in its metadata.") from None
        return lookup if agree.mean() > 0.5 else None

    def _check_graph(self) -> None:
        try:
            (logits,) = self._session.run(None, {"frames": np.ones((2, self.frame_length, 2), np.float32)})
        except Exception:
            logits = None
        if np.shape(logits) != (2, len(self.labels)):  # type: ignore[arg-type]
            raise AmcError(
                f"{self.path} does not turn frames [N, {self.frame_length}, 2] into logits [N, {len(self.labels)}], "
                "as its metadata says."
            )
