"""The default network for samples. Like the likelihood, it sums over what it does not know."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from gr_amcdistill.errors import check_whole
from gr_amcdistill.training.networks.aligned import Aligned
from gr_amcdistill.training.networks.equalising import Equalising

MAX_STRIDES, MAX_STRIDE = 6, 64


class Compact(nn.Module):
    """One expert for each of `strides` samples a symbol, and with `unknown_channel` another that equalises."""

    learning_rate = 1e-2

    def __init__(
        self, labels: Sequence[str], frame_length: int, strides: Sequence[int] = (8,), unknown_channel: bool = False
    ) -> None:
        super().__init__()
        check_whole("the number of strides", len(strides), 1, MAX_STRIDES)
        strides = [check_whole("a stride", stride, 1, MAX_STRIDE) for stride in strides]
        kinds = (Aligned, Equalising) if unknown_channel else (Aligned,)
        self.experts = nn.ModuleList(kind(labels, frame_length, stride) for stride in strides for kind in kinds)

    def forward(self, frames: Tensor) -> Tensor:
        logits = [expert(frames) for expert in self.experts]
        return logits[0] if len(logits) == 1 else torch.stack(logits).logsumexp(0)
