"""What a network is trained to say. `METHODS` is the place to add a method."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from gr_amcdistill.datasets.format import has_likelihood
from gr_amcdistill.datasets.soft_labels import LinearFrames
from gr_amcdistill.training.attacks import Pgd
from gr_amcdistill.training.examples import Examples, as_complex

Loss = Callable[[Tensor, Examples], Tensor]  # (logits, examples) -> their mean loss

_EXPONENT, _CLEAN_WEIGHT = 0.9, 0.4  # of the bounded loss
_PART_FRAMES = 160


def perturbed_posteriors(examples: Examples) -> Tensor:
    """The likelihood's labels of the twins with the frames' perturbations, which count as more noise."""
    if examples.perturbations is None:
        return examples.posteriors
    twins, perturbations = as_complex(examples.twins), as_complex(examples.perturbations)
    return _relabelled(examples, lambda linear, soft: linear.label(soft, twins, perturbations))


def attacked_posteriors(examples: Examples) -> Tensor:
    """The likelihood's labels of the twins after an attack on the likelihood itself, as strong as the network's."""
    pgd = examples.attack if isinstance(examples.attack, Pgd) else Pgd()
    twins, seed = as_complex(examples.twins), int(torch.randint(2**62, ()))

    def label(linear: LinearFrames, soft: np.ndarray) -> None:
        rng = np.random.default_rng([seed, *linear.rows[:1]])
        linear.label_attacked(soft, twins, pgd.spr_db, pgd.steps, pgd.step, rng)

    return _relabelled(examples, label)


def _relabelled(examples: Examples, label: Callable[[LinearFrames, np.ndarray], None]) -> Tensor:
    """A large batch is labelled in parts, on as many threads as PyTorch has, so that a GPU does not wait long."""
    if not has_likelihood(examples.parameters):
        return examples.posteriors
    soft = examples.posteriors.cpu().numpy().copy()
    linear = LinearFrames(examples.classes, examples.labels.cpu().numpy(), examples.parameters)
    if len(parts := linear.parts(_PART_FRAMES)) == 1:
        label(linear, soft)
    else:
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            list(pool.map(label, parts, repeat(soft)))
    return torch.from_numpy(soft).to(examples.posteriors.device)


def standard(logits: Tensor, examples: Examples) -> Tensor:
    """Cross-entropy with the true class."""
    return cross_entropy(logits, examples.labels)


def label_noise_reduction(logits: Tensor, examples: Examples) -> Tensor:
    """The same, where a frame that the likelihood gets wrong counts as zero."""
    kept = perturbed_posteriors(examples).argmax(1) == examples.labels
    return (cross_entropy(logits, examples.labels, reduction="none") * kept).mean()


def maximum_likelihood(logits: Tensor, examples: Examples) -> Tensor:
    """Cross-entropy with the likelihood's posterior, which claims no more than the frame shows."""
    return cross_entropy(logits, perturbed_posteriors(examples))


def natural_likelihood(logits: Tensor, examples: Examples) -> Tensor:
    return cross_entropy(logits, examples.posteriors)


def adversarial_likelihood(logits: Tensor, examples: Examples) -> Tensor:
    return cross_entropy(logits, attacked_posteriors(examples))


def tap_likelihood(logits: Tensor, examples: Examples) -> Tensor:
    return cross_entropy(logits, examples.tap_posteriors)


def bounded(logits: Tensor, examples: Examples) -> Tensor:
    """Generalised cross-entropy (Zhang and Sabuncu) on perturbed frames, and the likelihood's labels on the rest.

    An attack can make two classes look the same. Cross-entropy then loses both, and this keeps one.
    """
    losses = _CLEAN_WEIGHT * cross_entropy(logits, examples.posteriors, reduction="none")
    if examples.perturbations is not None:
        doubt = -torch.expm1(-_EXPONENT * cross_entropy(logits, examples.labels, reduction="none")) / _EXPONENT
        losses = torch.where(examples.perturbations.flatten(1).any(1), doubt, losses)
    return losses.mean()


class Method(NamedTuple):
    loss: Loss
    attacked_share: float = 0  # of each batch, by default


METHODS = {
    "ST": Method(standard),
    "ST_LNR": Method(label_noise_reduction),
    "ST_ML": Method(maximum_likelihood),
    "ST_TAPS": Method(tap_likelihood),
    "AT": Method(standard, 1),
    "AT_LNR": Method(label_noise_reduction, 1),
    "AT_ML": Method(maximum_likelihood, 1),
    "AT_NML": Method(natural_likelihood, 1),
    "AT_AML": Method(adversarial_likelihood, 1),
    "AT_BOUNDED": Method(bounded, 0.8),
}
