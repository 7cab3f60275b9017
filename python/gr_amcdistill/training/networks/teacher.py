"""The CIKD paper's teacher: one convolution and one dense layer on a constellation image."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from gr_amcdistill.training.networks.image import Image

_FILTERS = 64


class Teacher(nn.Module):
    """Options are those of `Image`."""

    learning_rate, batch_size = 1e-3, 32
    preprocessing = "unit_power"

    def __init__(self, labels: Sequence[str], frame_length: int, **image: Any) -> None:
        super().__init__()
        self.image = Image(**image)
        self.convolution = nn.Conv2d(len(self.image.ink), _FILTERS, 3, stride=2, padding=1)
        self.dense = nn.Linear(_FILTERS * ((self.image.pixels + 1) // 2) ** 2, len(labels))
        # As in Keras. A bias would swamp the few inked pixels with 360,000 features that say nothing.
        nn.init.zeros_(self.convolution.bias)  # type: ignore[arg-type]

    def forward(self, frames: Tensor) -> Tensor:
        if torch.compiler.is_compiling():
            return self.dense(self.features(self.image.draw(frames)).flatten(1))
        return self._logits(*self._inked_features(frames))

    def features(self, images: Tensor) -> Tensor:
        """[N, places, filters] from [N, channels, pixels, pixels]."""
        return self._responses(images).relu()

    def lesson(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, and the inner products [N, N] of the features."""
        places, own, shared = self._inked_features(frames)
        return self._logits(places, own, shared), own @ own.T + shared @ shared

    def _responses(self, images: Tensor) -> Tensor:
        return self.convolution(images).permute(0, 2, 3, 1).flatten(1, 2)

    def _inked_features(self, frames: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The places where some frame has ink, each frame's features there, and everyone's features elsewhere.

        Most of an image is blank, so this is several times as fast as `features`.
        """
        inked, pixels = self.image.inked(frames), self.image.pixels
        rows, columns = nn.functional.max_pool2d(inked.amax(0)[None], 3, 2, 1)[0].nonzero().T
        patches = nn.functional.pad(inked, (1, 1, 1, 1)).unfold(1, 3, 2).unfold(2, 3, 2)[:, rows, columns].flatten(2)
        places = rows * ((pixels + 1) // 2) + columns
        blank = self._responses(frames.new_tensor(self.image.background)[:, None, None].expand(1, -1, pixels, pixels))[
            0
        ]
        strokes = self.image.stroke().to(frames) @ self.convolution.weight.flatten(2)
        own = (patches @ strokes.T).add_(blank.index_select(0, places)).flatten(1).relu()
        return places, own, blank.index_fill(0, places, 0).relu().flatten()

    def _logits(self, places: Tensor, own: Tensor, shared: Tensor) -> Tensor:
        weights = self.dense.weight.unflatten(1, (-1, _FILTERS)).index_select(1, places)
        return own @ weights.flatten(1).T + self.dense(shared)
