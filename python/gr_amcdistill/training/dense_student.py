"""The student as the paper runs it, on a drawn image. It is here only to time the look-up against."""

import numpy as np
import torch
from torch import Tensor, nn

from gr_amcdistill.inference.runtime import open_session
from gr_amcdistill.training.export import to_onnx
from gr_amcdistill.training.networks.student import Student


class _OnImages(nn.Module):
    """The mask is folded into the dense layer beforehand, which spares it a pass."""

    def __init__(self, student: Student) -> None:
        super().__init__()
        self.weights = nn.Parameter((student.weights * student.mask()[..., None]).permute(1, 2, 0, 3).flatten(0, 2))

    def forward(self, frames: Tensor) -> Tensor:
        return frames.flatten(1) @ self.weights


class DenseStudent:
    """For a student with the default image and one expert. NumPy draws, and ONNX Runtime has the dense layer."""

    def __init__(self, student: nn.Module) -> None:
        assert isinstance(student, Student)
        self._pixels, self._limit = student.image.pixels, student.image.limit
        self._session = open_session(to_onnx(_OnImages(student).eval(), torch.zeros(2, *[self._pixels] * 2, 3), {}))

    def logits(self, frames: np.ndarray, batch_size: int = 16) -> np.ndarray:
        batches = np.split(frames, range(batch_size, len(frames), batch_size))
        return np.concatenate([self._session.run(None, {"frames": self._drawn(batch)})[0] for batch in batches])

    def _drawn(self, frames: np.ndarray) -> np.ndarray:
        middle, size = self._pixels / 2, np.sqrt(np.mean(abs(frames) ** 2, 1, keepdims=True))
        scaled = frames * (middle / self._limit / size) + middle * (1 + 1j)
        inside = (np.minimum(scaled.real, scaled.imag) >= 0) & (np.maximum(scaled.real, scaled.imag) < self._pixels)
        images = np.zeros((len(frames), self._pixels, self._pixels, 3), np.float32)
        images[inside.nonzero()[0], scaled.imag[inside].astype(int), scaled.real[inside].astype(int)] = 1
        return images
