"""The built-in networks. `NETWORKS` is the place to add one.

A network turns frames, float32 [N, frame_length, 2] of I and Q, into logits [N, K].
"""

from collections.abc import Callable, Sequence

from torch import nn

from gr_amcdistill.training.networks.compact import Compact
from gr_amcdistill.training.networks.histogram import PolarHistogram
from gr_amcdistill.training.networks.resnet import ResNet

NetworkBuilder = Callable[[Sequence[str], int], nn.Module]  # (labels, frame_length)

NETWORKS: dict[str, NetworkBuilder] = {"compact": Compact, "resnet": ResNet, "histogram": PolarHistogram}
DEFAULT_NETWORKS = {"samples": "compact", "symbols": "histogram"}
