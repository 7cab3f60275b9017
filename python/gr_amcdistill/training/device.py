"""Where a network runs, and what makes it fast there."""

import os

import torch
from torch import Tensor, nn

_PASSES_WORTH_COMPILING = 20_000  # through the network; compiling takes about a minute


def has_gpu() -> bool:
    return torch.cuda.is_available()


def limit_threads(count: int) -> None:
    torch.set_num_threads(min(count, torch.get_num_threads()))


def own_device() -> torch.device:
    """This process's GPU, or the processor if there is none."""
    return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0))) if has_gpu() else torch.device("cpu")


def precision(network: nn.Module, device: torch.device) -> torch.autocast:
    """bfloat16 for a network that asks for it, on a device that has it."""
    on_gpu = device.type == "cuda"
    able = torch.cuda.is_bf16_supported(including_emulation=False) if on_gpu else torch.cpu._is_avx512_bf16_supported()
    if able and getattr(network, "trains_in_bfloat16", False):
        return torch.autocast(device.type, torch.bfloat16)
    return torch.autocast(device.type, enabled=False)


def accelerated(network: nn.Module, device: torch.device, passes: int) -> nn.Module:
    """A module with the same weights, which is compiled if a GPU has that many `passes` to make."""
    if device.type == "cuda" and passes >= _PASSES_WORTH_COMPILING and torch.cuda.get_device_capability()[0] >= 8:
        return Compiled(network)
    return network


class Compiled(nn.Module):
    """Our networks are so small that a GPU would otherwise wait for Python between their layers."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network
        self._compiled = torch.compile(network.forward, dynamic=False, mode="reduce-overhead")
        self._usual_sizes: dict[bool, int] = {}  # when learning, and under attack

    def forward(self, frames: Tensor) -> Tensor:
        # Each new size would be compiled again, so an epoch's odd last batch is not worth it.
        if torch.is_grad_enabled() and len(frames) == self._usual_sizes.setdefault(self.training, len(frames)):
            return self._compiled(frames)
        return self.network(frames)
