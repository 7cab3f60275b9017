"""The default network for samples. Like the likelihood, it sums over what it does not know."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from gr_amcdistill.errors import AmcError, check_whole
from gr_amcdistill.training.networks.aligned import Aligned
from gr_amcdistill.training.networks.equalising import Equalising
from gr_amcdistill.training.networks.waves import WAVES_AT_ONCE

MAX_STRIDES, MAX_STRIDE = 6, 64


class Compact(nn.Module):
    """One expert for each of `strides` samples a symbol, and with `unknown_channel` another that equalises.

    `waves` and the perceptron's `width` set the size of the former.
    """

    learning_rate = 1e-2

    def __init__(
        self,
        labels: Sequence[str],
        frame_length: int,
        strides: Sequence[int] | int = (8,),
        unknown_channel: bool = False,
        waves: int = WAVES_AT_ONCE,
        width: int = 96,
    ) -> None:
        super().__init__()
        strides = strides if isinstance(strides, Sequence) else [strides]
        check_whole("the number of strides", len(strides), 1, MAX_STRIDES)
        waves, width = check_whole("waves", waves, WAVES_AT_ONCE, 1024), check_whole("width", width, 1, 4096)
        if waves % WAVES_AT_ONCE:
            raise AmcError(f"waves must be a multiple of {WAVES_AT_ONCE}, not {waves}.")
        if not isinstance(unknown_channel, bool):
            raise AmcError(f"unknown_channel must be true or false, not {unknown_channel!r}.")
        self.experts = nn.ModuleList()
        for stride in [check_whole("a stride", stride, 1, MAX_STRIDE) for stride in strides]:
            self.experts.append(Aligned(labels, frame_length, stride, waves, width))
            if unknown_channel:
                self.experts.append(Equalising(labels, frame_length, stride))

    def forward(self, frames: Tensor) -> Tensor:
        logits = [expert(frames) for expert in self.experts]
        return logits[0] if len(logits) == 1 else torch.stack(logits).logsumexp(0)
