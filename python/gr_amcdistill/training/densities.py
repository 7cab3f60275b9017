"""Starts a student as the likelihood of a link that has no formula: its weights are measured log-densities."""

from functools import cache
from itertools import combinations

import numpy as np
import torch
from scipy.ndimage import gaussian_filter
from scipy.special import log_softmax

from gr_amcdistill.datasets.reader import Dataset
from gr_amcdistill.datasets.split import in_batches
from gr_amcdistill.training.examples import as_pairs
from gr_amcdistill.training.networks.image import Image
from gr_amcdistill.training.networks.student import Student

_BLUR = 0.03  # at unit power
_OUTLIERS = 0.01  # a share of symbols that may be anywhere, so that a few strays cannot outvote the rest
_MOST_GROUPS, _JUDGING_FRAMES = 64, 300  # More conditions start in groups of neighbours.


@torch.no_grad()
def start_from_likelihood(student: Student, dataset: Dataset, rows: np.ndarray) -> None:
    """Each expert measures some of the conditions in these rows, or a run of frames if there are too few."""
    image, groups = student.image, np.arange(len(rows)) * student.experts // len(rows)
    if dataset.conditions is not None:
        names, numbers = np.unique(dataset.conditions[rows], return_inverse=True)
        if len(names) >= student.experts:
            groups = numbers * min(len(names), _MOST_GROUPS) // len(names)
    members = [rows[groups == number] for number in range(max(groups.max() + 1, student.experts))]
    counts = np.array([_counts(image, dataset, own) for own in members])
    teams = _teams(image, dataset, members, counts, student.experts)
    logs = torch.from_numpy(np.concatenate([_log_densities(counts[list(team)].sum(0)) for team in teams], 2))
    stroke = image.stroke()[:, None, None, None]
    student.weights.copy_(stroke / stroke.square().sum() * (logs - logs.mean(2, keepdim=True)))


def _counts(image: Image, dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """Each class's images, summed and blurred: [pixels, pixels, classes]."""
    counts = torch.zeros(len(dataset.labels), image.pixels, image.pixels)
    for batch in in_batches(rows, 256) if len(rows) else ():
        labels = torch.from_numpy(dataset.true_labels[batch]).long()
        counts.index_add_(0, labels, image.inked(as_pairs(dataset.frames(batch))))
    blur = _BLUR * image.pixels / 2 / image.limit
    return gaussian_filter(counts.permute(1, 2, 0).numpy(), (blur, blur, 0))


def _log_densities(counts: np.ndarray) -> np.ndarray:
    return np.log(counts / (counts.sum((0, 1)) + 1e-9) + _OUTLIERS / len(counts) ** 2)


def _teams(
    image: Image, dataset: Dataset, members: list[np.ndarray], counts: np.ndarray, experts: int
) -> list[tuple[int, ...]]:
    """Joins groups of frames until each expert has one, always the two whose shared density costs the least."""
    teams: list[tuple[int, ...]] = [(number,) for number in range(len(members))]
    if len(teams) == experts or experts == 1:
        return teams if experts > 1 else [sum(teams, ())]
    judges = [own[:: -(-len(own) // _JUDGING_FRAMES)] for own in members]
    places = [image.inking_places(as_pairs(dataset.frames(rows))).numpy() for rows in judges]

    @cache
    def cross_entropy(team: tuple[int, ...]) -> float:
        table = np.pad(_log_densities(counts[list(team)].sum(0)), ((1, 1), (1, 1), (0, 0))).reshape(image.cells, -1)
        labels = np.concatenate([dataset.true_labels[judges[number]] for number in team])
        logits = np.concatenate([table[places[number]].sum(1) for number in team])
        return -float(log_softmax(logits, 1)[np.arange(len(labels)), labels].sum())

    while len(teams) > experts:
        pair = min(
            combinations(teams, 2), key=lambda two: cross_entropy(two[0] + two[1]) - sum(map(cross_entropy, two))
        )
        teams = [team for team in teams if team not in pair] + [pair[0] + pair[1]]
    return teams
