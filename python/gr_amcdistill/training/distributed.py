"""Under `torchrun`, processes share each batch, and learn what one process would."""

import atexit
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch import distributed as dist

from gr_amcdistill.training.device import own_device


def is_leader() -> bool:
    return int(os.environ.get("RANK", 0)) == 0


class _Sum(torch.autograd.Function):
    """Over all processes. Each one's loss depends on it, so its gradient is such a sum too."""

    @staticmethod
    def forward(context: Any, values: Tensor) -> Tensor:
        total = values.clone(memory_format=torch.contiguous_format)
        dist.all_reduce(total)
        return total

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        return _Sum.apply(gradients[0])


def _normalised_together(layer: Any, x: Tensor) -> Tensor:
    """Batch normalisation over every process's share. PyTorch's own needs a GPU."""
    if not layer.training:
        return type(layer).forward(layer, x)
    axes, shape = [0, *range(2, x.dim())], [-1] + [1] * (x.dim() - 2)
    sums = _Sum.apply(
        torch.cat([x.sum(axes, dtype=torch.float32), x.new_full([1], x[:, 0].numel(), dtype=torch.float32)])
    )
    count, mean = sums[-1].detach(), sums[:-1] / sums[-1]
    centred = x - mean.view(shape)
    variance = _Sum.apply(centred.square().sum(axes)) / count
    if layer.track_running_stats:
        layer.num_batches_tracked += 1
        share = 1 / int(layer.num_batches_tracked) if layer.momentum is None else layer.momentum
        layer.running_mean.lerp_(mean.detach(), share)
        layer.running_var.lerp_(variance.detach() * count / (count - 1), share)
    normalised = centred * (variance + layer.eps).rsqrt().view(shape)
    return normalised * layer.weight.view(shape) + layer.bias.view(shape) if layer.affine else normalised


class Team:
    """All the processes of a run. Without `torchrun` there is one."""

    def __init__(self) -> None:
        self.size, self._rank = int(os.environ.get("WORLD_SIZE", 1)), int(os.environ.get("RANK", 0))
        self.device = own_device()
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device)
        if self.size > 1 and not dist.is_initialized():
            dist.init_process_group("nccl" if self.device.type == "cuda" else "gloo")
            atexit.register(dist.destroy_process_group)

    def share(self, rows: np.ndarray) -> np.ndarray:
        return np.array_split(rows, self.size)[self._rank]

    def total(self, values: Tensor) -> Tensor:
        return _Sum.apply(values.to(self.device)) if self.size > 1 else values

    def leaders(self, value: Any) -> Any:
        """The first process's value, since the others may not see its disk."""
        box = [value]
        if self.size > 1:
            dist.broadcast_object_list(box)
        return box[0]

    def add_gradients(self, network: nn.Module) -> None:
        if self.size > 1:
            gradients = [weights.grad for weights in network.parameters() if weights.grad is not None]
            totals = self.total(torch.cat([gradient.flatten() for gradient in gradients]))
            for gradient, total in zip(gradients, totals.split([g.numel() for g in gradients]), strict=True):
                gradient.copy_(total.view(gradient.shape))

    @contextmanager
    def normalising_together(self, network: nn.Module) -> Iterator[None]:
        kinds = nn.BatchNorm1d | nn.BatchNorm2d | nn.BatchNorm3d
        layers = [layer for layer in network.modules() if isinstance(layer, kinds) and self.size > 1]
        for layer in layers:
            vars(layer)["forward"] = partial(_normalised_together, layer)
        try:
            yield
        finally:
            for layer in layers:
                del vars(layer)["forward"]
