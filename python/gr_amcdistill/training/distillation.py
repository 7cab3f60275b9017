"""The CIKD paper's ways to learn from a teacher. Each term is a pure function of a batch."""

import copy
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, kl_div, normalize

from gr_amcdistill.errors import AmcError, check_choice, check_number
from gr_amcdistill.training.examples import Examples
from gr_amcdistill.training.networks.student import Student
from gr_amcdistill.training.networks.teacher import Teacher

# Each method's terms, besides cross-entropy.
DISTILLATIONS = {
    "KD": ("softened",),
    "ILKD": ("similarity",),
    "ILKD_KL": ("similarity", "softened"),
    "CIKD": ("similarity", "decoupled"),
}
_FLOOR = 1e-3  # under a term that CIKD divides by
_REMEMBERED_BATCHES = 2**13


def softened(student: Tensor, teacher: Tensor, temperature: float) -> Tensor:
    """T² KL(teacher || student) of logits at temperature T (Hinton, Vinyals and Dean)."""
    learned, taught = (student / temperature).log_softmax(1), (teacher / temperature).log_softmax(1)
    return temperature**2 * kl_div(learned, taught, reduction="batchmean", log_target=True)


def decoupled(student: Tensor, teacher: Tensor, labels: Tensor, temperature: float) -> tuple[Tensor, Tensor]:
    """TCKD and NCKD (Zhao et al.): the same between the true class and all others, and among those others."""
    others = torch.arange(student.shape[1] - 1, device=labels.device)
    others = others + (others >= labels[:, None])

    def two_ways(logits: Tensor) -> Tensor:
        rest = temperature * (logits.gather(1, others) / temperature).logsumexp(1, keepdim=True)
        return torch.cat([logits.gather(1, labels[:, None]), rest], 1)

    target = softened(two_ways(student), two_ways(teacher), temperature)
    return target, softened(student.gather(1, others), teacher.gather(1, others), temperature)


def similarity(student: Tensor, teacher: Tensor) -> Tensor:
    """Similarity preservation (Tung and Mori), from the inner products [N, N] of each network's features."""
    return (normalize(student) - normalize(teacher)).square().mean()


@dataclass(frozen=True)
class Distillation:
    """A method and its weights. Cross-entropy has weight 1."""

    method: str = "CIKD"
    temperature: float = 4
    logits_weight: float = 1
    similarity_weight: float = 1
    target_weight: float = 1  # of TCKD and of NCKD, within the decoupled term
    others_weight: float = 8

    def __post_init__(self) -> None:
        vars(self)["method"] = check_choice("method of distillation", self.method, DISTILLATIONS)
        for name, value in list(vars(self).items())[1:]:
            vars(self)[name] = check_number(name, value, 0.01 if name == "temperature" else 0, 1e6)


class Lessons:
    """A frozen teacher's logits and inner products. They are kept, as students of one seed meet the same batches."""

    def __init__(self, teacher: nn.Module) -> None:
        self.teacher = copy.deepcopy(teacher).eval().requires_grad_(False)
        self._given: dict[int, tuple[Tensor, Tensor | None]] = {}

    def __call__(self, frames: Tensor) -> tuple[Tensor, Tensor | None]:
        if lesson := self._given.get(key := hash(frames.cpu().numpy().tobytes())):
            return lesson
        teacher = getattr(self.teacher.to(frames.device), "network", self.teacher)
        lesson = teacher.lesson(frames) if isinstance(teacher, Teacher) else (teacher(frames), None)
        if len(self._given) * len(frames) ** 2 < _REMEMBERED_BATCHES * 32**2:
            self._given[key] = lesson
        return lesson


class DistillationLoss:
    def __init__(self, settings: Distillation, student: nn.Module, lessons: Lessons) -> None:
        self._settings, self._student, self._lessons = settings, student, lessons

    @staticmethod
    def check(settings: Distillation, student: nn.Module, teacher: nn.Module | None) -> None:
        if "similarity" in DISTILLATIONS[settings.method] and not (
            isinstance(student, Student) and isinstance(teacher, Teacher | None)
        ):
            raise AmcError(f"{settings.method} compares images, so it needs the networks student and teacher. Use KD.")

    def __call__(self, logits: Tensor, examples: Examples) -> Tensor:
        s, (taught, products) = self._settings, self._lessons(examples.frames)
        names = DISTILLATIONS[s.method]
        terms = [(1.0, cross_entropy(logits, examples.labels))]
        if "softened" in names:
            terms.append((s.logits_weight, softened(logits, taught, s.temperature)))
        if "decoupled" in names:
            target, others = decoupled(logits, taught, examples.labels, s.temperature)
            terms.append((s.logits_weight, s.target_weight * target + s.others_weight * others))
        if "similarity" in names:
            assert isinstance(self._student, Student)
            assert products is not None
            terms.append((s.similarity_weight, similarity(self._student.products(examples.frames), products)))
        # Divided by itself a term is always 1, which could not tell one epoch from another in validation.
        if s.method == "CIKD" and self._student.training:
            terms = [(weight, term / term.detach().clamp(min=_FLOOR)) for weight, term in terms]
        return torch.stack([weight * term for weight, term in terms]).sum()
