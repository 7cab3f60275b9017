"""Other people's ONNX classifiers, whose labels and normalisation the user supplies."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from gr_amcdistill.errors import AmcError, check_choice
from gr_amcdistill.inference.model_file import ModelInfo, check_labels
from gr_amcdistill.signals.labels import own_or_known


def _size(values: np.ndarray, measure: Callable[..., np.ndarray]) -> np.ndarray:
    return measure(values, axis=1, keepdims=True) + 1e-300


NORMALISATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "none": lambda frames: frames,
    "unit_power": lambda frames: frames / np.sqrt(_size(abs(frames) ** 2, np.mean)),
    "unit_energy": lambda frames: frames / np.sqrt(_size(abs(frames) ** 2, np.sum)),
    "peak": lambda frames: frames / _size(abs(frames), np.max),
    "standard": lambda frames: (frames - frames.mean(axis=1, keepdims=True)) * (2**0.5 / _size(frames, np.std)),
}
_TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}
_MAX_BATCH = 2**16


class Foreign:
    """Turns complex frames into logits, through a graph of input [N, 2, L], [N, L, 2] or [N, 1, 2, L]."""

    def __init__(
        self,
        session: Any,
        path: Path,
        labels: str | Iterable[str] | None,
        normalisation: str | None,
        length: int | None,
    ) -> None:
        if not labels or not normalisation:
            raise AmcError(
                f"{path} was not exported by gr-amcdistill. The classifier block and `evaluate` can run it, given its "
                f"labels in order (--labels) and its normalisation (--normalisation {', '.join(NORMALISATIONS)})."
            )
        typed = labels.split(",") if isinstance(labels, str) else list(labels)
        names = check_labels([own_or_known(str(name)) for name in typed])
        self._normalised = NORMALISATIONS[
            check_choice("normalisation", normalisation.replace("-", "_"), NORMALISATIONS)
        ]
        self._session, inputs = session, session.get_inputs()
        batch, *sizes = [size if isinstance(size, int) and size > 0 else None for size in inputs[0].shape] or [None]
        self._planes_first, self._has_depth = sizes[-2:-1] == [2], len(sizes) == 3
        fits = 2 in sizes[-2:] and (len(sizes) == 2 or sizes[:-1] == [1, 2]) and (batch or 1) <= _MAX_BATCH
        if len(inputs) != 1 or not fits or inputs[0].type not in _TYPES:
            takes = " and ".join(f"{each.type} {each.shape}" for each in inputs)
            raise AmcError(f"{path} takes {takes}. It must take floats of shape [N, 2, L], [N, L, 2] or [N, 1, 2, L].")
        own_length = sizes[-1] if self._planes_first else sizes[0]
        if not (own_length or length) or (own_length and length and own_length != length):
            reads = f"of {own_length} samples, not {length}" if own_length else "of any length. Give its --frame-length"
            raise AmcError(f"{path} reads frames {reads}.")
        self._name, self._type, self._batch = inputs[0].name, _TYPES[inputs[0].type], batch
        self.info = ModelInfo(names, own_length or length or 0, "samples", False, "none", {"name": "another's"})

        noise = np.random.default_rng(0).standard_normal((4, 2 * self.info.frame_length), np.float32)
        try:
            probe = self._outputs(noise.view(np.complex64))
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise AmcError(f"{path} cannot be run on such frames: {str(error).splitlines()[0]}") from None
        if probe.shape[1] != len(names):
            raise AmcError(f"{path} gives {probe.shape[1]} values for a frame, and there are {len(names)} labels.")
        self._gives_probabilities = bool((probe >= 0).all() and np.allclose(probe.sum(axis=1), 1, atol=5e-3))

    @np.errstate(all="ignore")
    def __call__(self, frames: np.ndarray) -> np.ndarray:
        outputs = self._outputs(frames)
        return np.log(np.maximum(outputs, 1e-38)) if self._gives_probabilities else outputs

    def _outputs(self, frames: np.ndarray) -> np.ndarray:
        scaled, size = self._normalised(frames.astype(complex)), self._batch or len(frames)
        scaled = np.resize(scaled, (-(-len(frames) // size) * size, frames.shape[1]))
        values = np.stack([scaled.real, scaled.imag], axis=1 if self._planes_first else 2).astype(self._type)
        batches = np.split(values[:, None] if self._has_depth else values, len(values) // size)
        outputs = [self._session.run(None, {self._name: batch})[0].reshape(size, -1) for batch in batches]
        return np.concatenate(outputs)[: len(frames)].astype(np.float32)

    @property
    def least_batch(self) -> int:
        return self._batch or 1
