"""The likelihood of the paper's 14 linear classes on one core, against a float32 `torch.logsumexp`."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from timing import best_seconds, report

import gr_amcdistill as amc
from gr_amcdistill import _native
from gr_amcdistill.signals.constellations import LINEAR_LABELS
from gr_amcdistill.signals.labels import LABEL_SETS

LABELS = [label for label in LABEL_SETS["paper"] if label in LINEAR_LABELS]
POINTS = [torch.from_numpy(amc.constellation(label)) for label in LABELS]
SIZES = torch.tensor([len(points) for points in POINTS])


def clamped_logsumexp(exponents: torch.Tensor, axis: int) -> torch.Tensor:
    """Torch's exp is several times slower where it underflows, as it does at high SNR. This avoids that."""
    largest = exponents.amax(axis, keepdim=True)
    return exponents.sub_(largest).clamp_(min=-30).exp_().sum(axis).log_() + largest.squeeze(axis)


def in_torch(symbols: np.ndarray, variances: np.ndarray, logsumexp: Callable, batch: int) -> torch.Tensor:
    rows = []
    for r, variance in zip(*(torch.from_numpy(a).split(batch) for a in (symbols, variances)), strict=True):
        i, q, scale = r.real[..., None], r.imag[..., None], -1 / variance[:, None, None]
        sums = [logsumexp(((i - s.real) ** 2 + (q - s.imag) ** 2) * scale, 2).sum(1) for s in POINTS]
        rows.append(torch.stack(sums, 1) - r.shape[1] * torch.log(torch.pi * variance[:, None] * SIZES))
    return torch.cat(rows)


def main() -> None:
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    # Frames of 128 symbols at the paper's SNRs, which are 9 dB higher after the matched filter.
    variances = (10 ** (-rng.choice(range(3, 29, 2), 2048) / 10)).astype(np.float32)
    sent = np.array([rng.choice(amc.constellation(rng.choice(LABELS)), 128) for _ in variances])
    symbols = (sent + np.sqrt(variances / 2)[:, None] * (rng.normal(size=(2048, 128, 2)) @ [1, 1j])).astype("F")
    ours = partial(amc.log_likelihoods, symbols, variances, LABELS)

    def torch_seconds(logsumexp: Callable) -> float:
        work = partial(in_torch, symbols, variances, logsumexp)
        np.testing.assert_allclose(work(16), ours(), rtol=1e-3, atol=0.05)
        return min(best_seconds(partial(work, batch), runs=2) for batch in (2, 4, 8, 16, 64, 256))

    baseline, tuned = torch_seconds(torch.logsumexp), torch_seconds(clamped_logsumexp)
    for name, seconds in (
        ("torch.logsumexp at its best batch size", baseline),
        ("Torch, with underflow clamped", tuned),
    ):
        report(name, f"{symbols.size / seconds / 1e6:.2f} M symbols/s", baseline / seconds)
    for name in reversed(_native.instruction_sets()):
        _native.use_instruction_set(name)
        seconds = best_seconds(ours, runs=7)
        target = "target 30x" if name == _native.instruction_sets()[0] else ""
        report(
            f"amc.log_likelihoods, {name}",
            f"{symbols.size / seconds / 1e6:.1f} M symbols/s",
            baseline / seconds,
            target,
        )


if __name__ == "__main__":
    main()
