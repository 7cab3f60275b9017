"""A network for what the blind receiver extracts: any modulation, at about twice its bandwidth."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from gr_amcdistill.errors import AmcError
from gr_amcdistill.training.networks.head import perceptron
from gr_amcdistill.training.networks.views import CELLS, IN_FREQUENCY, IN_TIME, views

# How many of the last stage's places each stage joins, and its channels.
_STAGES = ((1, 64), (1, 48), (4, 64), (4, 64), (4, 48))
_LENGTH_MULTIPLE = 512


class Waveform(nn.Module):
    """Samples that are exactly zero are padding, and do not count."""

    learning_rate, batch_size = 2.5e-3, 64
    preprocessing = "unit_power"

    def __init__(self, labels: Sequence[str], frame_length: int) -> None:
        super().__init__()
        if frame_length % _LENGTH_MULTIPLE:
            raise AmcError(f"network waveform needs frames of a multiple of {_LENGTH_MULTIPLE} samples.")
        inputs = [IN_TIME, *(channels for _, channels in _STAGES)]
        self.stages = nn.ModuleList(
            nn.Linear(joined * before, channels) for (joined, channels), before in zip(_STAGES, inputs, strict=False)
        )
        for stage in self.stages:
            nn.init.kaiming_normal_(stage.get_parameter("weight"))
        self.spectral = nn.ModuleList(
            nn.Sequential(nn.Conv1d(before, after, 4, stride, (4 - stride) // 2), nn.BatchNorm1d(after), nn.ReLU())
            for before, after, stride in ((IN_FREQUENCY, 64, 2), (64, 56, 2), (56, 32, 4))
        )
        statistics = sum(inputs[2:]) + sum(inputs[3:]) + 64 + 56 + 32 * CELLS // 16 + 1
        self.head = perceptron(statistics, 256, len(labels))

    def forward(self, frames: Tensor) -> Tensor:
        if self.training:
            # A mirrored spectrum is the same class.
            frames = frames * torch.stack(
                [torch.ones_like(frames[:, :1, 0]), torch.randn_like(frames[:, :1, 0]).sign()], 2
            )
        in_time, in_frequency, present = views(frames)
        statistics = [present.sum(1, keepdim=True).clamp(min=0.1).log()]
        for number, ((joined, _), stage) in enumerate(zip(_STAGES, self.stages, strict=True)):
            present = present.unflatten(1, (-1, joined)).mean(2)
            in_time = stage(in_time.unflatten(1, (-1, joined)).flatten(2)).relu_()
            if number:
                in_time = in_time * present[..., None]
                statistics.append(in_time.sum(1) / (present.sum(1, keepdim=True) + 1e-6))
            if number > 1:
                statistics.append(in_time.max(1).values)
        for layer in self.spectral[:-1]:
            in_frequency = layer(in_frequency)
            statistics.append(in_frequency.max(2).values)
        return self.head(torch.cat([*statistics, self.spectral[-1](in_frequency).flatten(1)], 1))
