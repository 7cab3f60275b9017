"""The small perceptron that turns a frame's statistics into logits."""

from torch import nn


def perceptron(statistics: int, width: int, classes: int) -> nn.Module:
    return nn.Sequential(
        nn.BatchNorm1d(statistics),
        nn.Linear(statistics, width),
        nn.SiLU(),
        nn.Linear(width, width),
        nn.SiLU(),
        nn.Linear(width, classes),
    )
