"""The ResNet that the distillation paper uses: about 165,000 parameters for 1,024 samples."""

from collections.abc import Sequence

from torch import Tensor, nn

from gr_amcdistill.errors import check_whole

_STACKS, _CHANNELS, _DENSE = 6, 32, 128


def _convolution() -> list[nn.Module]:
    # ONNX Runtime has a fast path for Conv2d that Conv1d misses.
    return [nn.Conv2d(_CHANNELS, _CHANNELS, (1, 3), padding=(0, 1), bias=False), nn.BatchNorm2d(_CHANNELS)]


class _ResidualUnit(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.change = nn.Sequential(*_convolution(), nn.ReLU(), *_convolution())

    def forward(self, x: Tensor) -> Tensor:
        return (x + self.change(x)).relu()


class ResNet(nn.Module):
    learning_rate = 3e-3
    trains_in_bfloat16 = True  # nearly three times as fast, on a processor that has it

    def __init__(self, labels: Sequence[str], frame_length: int) -> None:
        super().__init__()
        check_whole("the ResNet's frame_length", frame_length, 2**_STACKS)
        layers: list[nn.Module] = []
        for inputs in [2] + [_CHANNELS] * (_STACKS - 1):
            layers += [nn.Conv2d(inputs, _CHANNELS, 1), _ResidualUnit(), _ResidualUnit(), nn.MaxPool2d((1, 2))]
        self.stacks = nn.Sequential(*layers)
        self.head = nn.Sequential(
            nn.Flatten(),
            nn.Linear(_CHANNELS * (frame_length >> _STACKS), _DENSE),
            nn.SELU(),
            nn.Linear(_DENSE, _DENSE),
            nn.SELU(),
            nn.Linear(_DENSE, len(labels)),
        )

    def forward(self, frames: Tensor) -> Tensor:
        return self.head(self.stacks(frames[:, None].permute(0, 3, 1, 2)))
