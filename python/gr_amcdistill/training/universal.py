"""One pattern that misleads a network on most frames, wherever in it a frame starts."""

import numpy as np
import torch
from torch import nn
from torch.nn.functional import softplus

from gr_amcdistill.datasets.format import Batch
from gr_amcdistill.progress import Progress
from gr_amcdistill.signals.power import perturbation_bound
from gr_amcdistill.training.attacks import against_truth, not_padding
from gr_amcdistill.training.examples import as_complex, as_pairs

_STEPS, _BATCH_FRAMES, _LEARNING_RATE = 300, 128, 0.1


def universal_pattern(
    network: nn.Module, batch: Batch, labels: np.ndarray, spr_db: float, seed: int, progress: Progress
) -> np.ndarray:
    """One period, as long as a frame and of unit power. `labels` are the batch's, in the network's order."""
    rng = torch.Generator().manual_seed(seed)
    frames, truth = as_pairs(batch.frames), torch.from_numpy(labels)
    bounds = perturbation_bound(torch.tensor(batch.parameters["signal_power"].copy()).float(), spr_db)[:, None, None]
    length = frames.shape[1]
    # What works at every shift has a few lines, so it is learned as a spectrum.
    spectrum = torch.randn(length, 2, generator=rng)
    spectrum[0] = length**0.5  # Half the power starts in the one line that no shift turns, which is slow to grow.
    spectrum = (spectrum / 2**0.5).requires_grad_()

    def pattern() -> torch.Tensor:
        unit = spectrum / spectrum.square().mean().sqrt()
        return torch.view_as_real(torch.fft.ifft(torch.view_as_complex(unit), norm="ortho"))

    for step in range(_STEPS):
        rows = torch.randint(len(frames), (_BATCH_FRAMES,), generator=rng)
        shifts = torch.randint(length, (_BATCH_FRAMES, 1), generator=rng)
        shifted = pattern()[(shifts + torch.arange(length)) % length] * not_padding(frames[rows])
        leads, _ = against_truth(network(frames[rows] + bounds[rows] * shifted), truth[rows])
        # A frame that is already wrong has no more to give.
        loss = softplus(-leads.logsumexp(1)).clamp(max=8).mean()
        (gradient,) = torch.autograd.grad(loss, spectrum)
        with torch.no_grad():
            rate = _LEARNING_RATE * (1 - step / _STEPS)
            spectrum -= rate * gradient / gradient.square().mean().sqrt().clamp(min=1e-30)
            spectrum /= spectrum.square().mean().sqrt()
        progress(step + 1, _STEPS)
    return as_complex(pattern() / 2**0.5)
