"""Triangle waves over symbols: 99% a cosine, at a fraction of the cost."""

from typing import Any

import torch
from torch import Tensor, nn

from gr_amcdistill import _native

WAVES_AT_ONCE = 32  # in the kernel


def wave_sums(places: Tensor, waves: Tensor) -> Tensor:
    """[N, W] from places [N, 4, T] and waves [W, 5], which are turns for each unit of a place, and then a phase."""
    if places.is_cpu and places.dtype == torch.float32 and not torch.compiler.is_compiling():
        return torch.cat([_InOnePass.apply(places, some) for some in waves.split(WAVES_AT_ONCE)], 1)
    turns = nn.functional.conv2d(places[:, :, None], waves[:, :4, None, None], waves[:, 4])
    return (turns - turns.detach().round()).abs().sum((2, 3))


class _InOnePass(torch.autograd.Function):
    """The same in C++, since PyTorch would write every wave at every symbol to memory ten times over."""

    @staticmethod
    def forward(context: Any, places: Tensor, waves: Tensor) -> Tensor:
        context.save_for_backward(places, waves)
        return torch.from_numpy(_native.wave_sums(places.detach().numpy(), waves.detach().numpy()))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, *weights: Tensor) -> tuple[Tensor, ...]:
        arrays = (tensor.detach().numpy() for tensor in (*context.saved_tensors, *weights))
        return tuple(map(torch.from_numpy, _native.wave_gradients(*arrays)))
