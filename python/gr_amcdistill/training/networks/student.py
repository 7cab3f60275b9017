"""The CIKD paper's student: one dense layer on a masked image. Being linear, it needs only a look-up a symbol."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from gr_amcdistill.errors import check_number, check_whole
from gr_amcdistill.inference.lookup import Lookup
from gr_amcdistill.training.networks.image import Image

# The radius is stored large and scaled down, or a step that suits the weights would move it by pixels.
_RADIUS_SCALE = 100


class Student(nn.Module):
    """`radius` and the width of the mask's soft `edge` are shares of the image's width. No radius means no mask.

    Training adds noise of variance `noise` x radius to every pixel. With several `experts`, each has a dense layer and
    their likelihoods are summed. Other options are those of `Image`.
    """

    learning_rate, batch_size = 3e-3, 32
    preprocessing = "unit_power"

    def __init__(
        self,
        labels: Sequence[str],
        frame_length: int,
        *,
        radius: float | None,
        edge: float,
        noise: float,
        experts: int,
        **image: Any,
    ) -> None:
        super().__init__()
        self.image, self.experts = Image(**image), check_whole("experts", experts, 1, 64)
        self._edge, self._noise = check_number("edge", edge, 0, 1), check_number("noise", noise, 0, 10)
        pixels, channels = self.image.pixels, len(self.image.ink)
        self.weights = nn.Parameter(torch.zeros(channels, pixels, pixels, self.experts * len(labels)))
        self.scaled_radius = None
        if radius is not None:
            self.scaled_radius = nn.Parameter(torch.tensor([_RADIUS_SCALE * check_number("radius", radius, 0.01, 1)]))

    @property
    def radius(self) -> Tensor | None:
        return None if self.scaled_radius is None else self.scaled_radius.abs() / _RADIUS_SCALE

    def mask(self) -> Tensor:
        """[pixels, pixels]."""
        across = (torch.arange(self.image.pixels, device=self.weights.device) + 0.5) / self.image.pixels - 0.5
        distances = (across[:, None] ** 2 + across**2).sqrt()
        if (radius := self.radius) is None:
            return torch.ones_like(distances)
        return ((radius - distances) / self._edge).sigmoid() if self._edge else (distances <= radius).float()

    def forward(self, frames: Tensor) -> Tensor:
        table, blank = self._table()
        sums = nn.functional.embedding(self.image.inking_places(frames), table).sum(1) + blank
        if self.training and self._noise and self.radius is not None:
            sums = sums + self._noise_in_sums(len(frames)) * (self._noise * self.radius).sqrt()
        return sums if self.experts == 1 else sums.unflatten(1, (self.experts, -1)).logsumexp(1)

    @torch.no_grad()
    def lookup(self, frame_length: int) -> Lookup:
        rows = torch.vstack(self._table()).numpy()
        return Lookup(
            rows, self.image.gain(frame_length), self.image.counts, self.experts, rows.shape[1] // self.experts
        )

    def products(self, frames: Tensor) -> Tensor:
        """The inner products of the masked images, [N, N], with the noise at its expected energy."""
        stroke, background = self.image.stroke().to(frames), frames.new_tensor(self.image.background)
        mask = self.mask().flatten()
        inked = self.image.inked(frames).flatten(1) * mask
        crossed = inked @ mask * (stroke @ background)
        products = (
            inked @ inked.T * (stroke @ stroke) + crossed + crossed[:, None] + mask @ mask * (background @ background)
        )
        if self.training and self.radius is not None:
            products = (
                products + torch.eye(len(frames)).to(frames) * self._noise * self.radius * self.weights[..., 0].numel()
            )
        return products

    def _table(self) -> tuple[Tensor, Tensor]:
        """What ink in each cell adds to the sums, and what a blank image gives.

        Both depend on the weights alone, so ONNX Runtime works them out once, on opening.
        """
        mask = self.mask()[..., None]
        table = nn.functional.pad(self._weighed(self.image.stroke()) * mask, (0, 0, 1, 1, 1, 1)).flatten(0, 1)
        if not any(self.image.background):
            return table, table.new_zeros(table.shape[1])
        return table, (self._weighed(torch.tensor(self.image.background)) * mask).sum((0, 1))

    def _weighed(self, colour: Tensor) -> Tensor:
        return (colour.to(self.weights) @ self.weights.flatten(1)).reshape(self.weights.shape[1:])

    def _noise_in_sums(self, count: int) -> Tensor:
        """What unit noise on every pixel adds to the sums: Gaussian with covariance W'W, drawn without the pixels."""
        weights = self.weights.flatten(0, 2)
        covariance = (weights.T @ weights).double()
        # The classes' weights sum to nearly nothing, which rounding could turn into a negative variance.
        covariance = covariance + torch.eye(len(covariance)).to(covariance) * (
            1e-12 + 1e-5 * covariance.trace().detach()
        )
        return torch.randn(count, len(covariance), device=weights.device) @ torch.linalg.cholesky(covariance).float().T
