"""Where symbols fall on a constellation image."""

from dataclasses import dataclass

import torch
from torch import Tensor

from gr_amcdistill.errors import AmcError, check_number, check_whole

_MAX_PIXELS = 512


@dataclass
class Image:
    """A square of `pixels`, from -`limit` to `limit` in I and in Q, on which each symbol inks one pixel.

    Symbols are scaled to unit mean power, and those outside are lost. With `counts`, a pixel is inked again for each.
    """

    pixels: int = 150
    limit: float = 2.0
    ink: tuple[float, ...] = (1, 1, 1)  # one number a channel
    background: tuple[float, ...] = (0, 0, 0)
    counts: bool = False

    def __post_init__(self) -> None:
        self.pixels = check_whole("pixels", self.pixels, 4, _MAX_PIXELS)
        self.limit = check_number("limit", self.limit, 0.1, 100)
        if not all(
            isinstance(colour, list | tuple) and 1 <= len(colour) <= 3 for colour in (self.ink, self.background)
        ):
            raise AmcError("ink and background must be lists of one to three numbers, such as [0, 0, 1].")
        self.ink, self.background = (
            tuple(check_number("a colour", part, 0, 1) for part in colour) for colour in (self.ink, self.background)
        )
        if len(self.ink) != len(self.background) or self.ink == self.background:
            raise AmcError("ink and background must have as many channels, and must differ.")
        if not isinstance(self.counts, bool):
            raise AmcError(f"counts must be true or false, not {self.counts!r}.")

    @property
    def cells(self) -> int:
        """The pixels, and a border one wide that catches what is outside."""
        return (self.pixels + 2) ** 2

    def stroke(self) -> Tensor:
        """What inking adds to a pixel: [channels]."""
        return torch.tensor(self.ink) - torch.tensor(self.background)

    def gain(self, symbols: int) -> float:
        """Pixels for each unit of the root sum of squares of so many symbols."""
        return symbols**0.5 * self.pixels / 2 / self.limit

    def places(self, frames: Tensor) -> Tensor:
        """Each symbol's cell: [N, T]. Rows go with Q and columns with I."""
        side, values = self.pixels + 2, frames.flatten(1)
        scale = self.gain(frames.shape[1]) / (torch.linalg.vector_norm(values, dim=1, keepdim=True) + 1e-30)
        # Clamped as integers, NaN stays in range too; the classifier then discards that frame.
        both = (values * scale + side / 2).int().clamp(0, side - 1).reshape(-1, frames.shape[1], 2)
        return both[..., 0] + both[..., 1] * side

    def inking_places(self, frames: Tensor) -> Tensor:
        """The same, where a symbol that adds no ink is moved to the border."""
        places = self.places(frames)
        if self.counts:
            return places
        # Whichever of a pixel's symbols is written last owns it.
        kind, wide = torch.uint8 if places.shape[1] <= 256 else torch.int32, places.long()
        numbers = torch.arange(places.shape[1], device=places.device).to(kind).expand_as(places)
        owners = numbers.new_zeros(places.shape[0], self.cells).scatter(1, wide, numbers)
        return places * (owners.gather(1, wide) == numbers)

    def inked(self, frames: Tensor) -> Tensor:
        """How often each pixel is inked: [N, pixels, pixels]."""
        places = self.inking_places(frames).long()
        cells = frames.new_zeros(places.shape[0], self.cells).scatter_add(1, places, torch.ones_like(frames[..., 0]))
        return cells.reshape(-1, self.pixels + 2, self.pixels + 2)[:, 1:-1, 1:-1]

    def draw(self, frames: Tensor) -> Tensor:
        """[N, channels, pixels, pixels]."""
        background, stroke = (
            colour.to(frames)[:, None, None] for colour in (torch.tensor(self.background), self.stroke())
        )
        return background + self.inked(frames)[:, None] * stroke
