"""Each training method's loss, against a float64 reference that shares no code with the product."""

import numpy as np
import pytest
import torch
from scipy import signal, special

import gr_amcdistill as amc
from gr_amcdistill.likelihood.attack import misleading_change
from gr_amcdistill.training.examples import Examples, as_complex
from gr_amcdistill.training.losses import METHODS, attacked_posteriors, perturbed_posteriors
from helpers import noise, random_symbols, shaped

LINEAR = [
    label for label in amc.Classifier().labels if label not in ("GFSK", "CPFSK", "OQPSK", "FM", "DSB-AM", "SSB-AM")
]


def reference_likelihoods(symbols, variance, labels):
    """A tensor [frames, K] with a gradient."""
    terms = [-(symbols[..., None] - torch.tensor(amc.constellation(label))).abs().square() for label in labels]
    return torch.stack([((t / variance).logsumexp(2) - np.log(t.shape[2])).sum(1) for t in terms], 1)


def matched(frames):
    impulse = shaped(np.eye(128)[64], 8).real
    return signal.fftconvolve(frames, impulse[None] / np.sqrt(8 * impulse @ impulse), axes=1)[
        :, 512 + 8 : 512 + 1024 : 8
    ]


@pytest.fixture(scope="module")
def attacked(small_dataset):
    torch.manual_seed(0)
    return Examples.read(small_dataset, np.arange(200), "cpu").attacked(amc.Pgd(), amc.load_model("paper-awgn"))


@pytest.mark.parametrize(
    ("method", "bits"),
    [("ST", 1.5), ("AT", 1.5), ("ST_LNR", 0.5), ("ST_ML", 1.375), ("AT_NML", 1.375), ("ST_TAPS", 2)],
)
def test_losses_against_values_worked_by_hand(method, bits):
    logits = torch.tensor([[0.5, 0.25, 0.25]] * 2).log()
    posteriors, with_taps = torch.tensor([[0.5, 0.5, 0], [0.75, 0.25, 0]]), torch.tensor([[0.0, 0, 1]] * 2)
    examples = Examples(None, torch.tensor([0, 1]), posteriors, with_taps, None, None, None)
    assert METHODS[method].loss(logits, examples).item() == pytest.approx(bits * np.log(2))


def test_the_bounded_loss_against_values_worked_by_hand():
    logits, posteriors = torch.tensor([[0.5, 0.5], [1e-30, 1]]).log(), torch.tensor([[1.0, 0]] * 2)
    examples = Examples(None, torch.tensor([0, 0]), posteriors, *[None] * 4, torch.tensor([[0.0], [1]]))
    assert METHODS["AT_BOUNDED"].loss(logits, examples).item() == pytest.approx((0.4 * np.log(2) + 1 / 0.9) / 2)


def test_adversarial_labels_count_the_perturbation_as_noise(attacked):
    columns = [attacked.classes.index(label) for label in LINEAR]
    rows = np.flatnonzero(np.isin(attacked.labels, columns) & (attacked.parameters["snr_db"] <= 8))[:40]
    change = matched(as_complex(attacked.perturbations)[rows])
    variance = attacked.parameters["noise_variance"][rows] / 8 + np.mean(abs(change) ** 2, axis=1)
    symbols = torch.tensor(matched(as_complex(attacked.frames)[rows]))
    expected = special.softmax(reference_likelihoods(symbols, torch.tensor(variance)[:, None, None], LINEAR), axis=1)

    found = perturbed_posteriors(attacked)
    np.testing.assert_allclose(found[rows][:, columns], expected, atol=0.06)
    assert abs(attacked.posteriors[rows][:, columns].numpy() - expected).max() > 0.5
    others = ~np.isin(attacked.labels, columns)
    torch.testing.assert_close(found[others], attacked.posteriors[others])

    logits = torch.zeros_like(found)
    kept = (found.argmax(1) == attacked.labels).float().mean()
    assert METHODS["AT_LNR"].loss(logits, attacked) == pytest.approx(kept * np.log(20))
    assert METHODS["AT_ML"].loss(found.clamp(min=1e-30).log(), attacked) == pytest.approx(
        special.entr(found.numpy()).sum(1).mean()
    )


def test_a_large_batch_gets_the_labels_of_its_small_parts(small_dataset):
    def labels(rows):
        examples = Examples.read(small_dataset, rows, "cpu")
        return perturbed_posteriors(examples._replace(perturbations=0.1 * examples.frames.flip(1)))

    rows = np.arange(1000)
    torch.testing.assert_close(labels(rows), torch.cat([labels(part) for part in np.split(rows, 10)]))


def test_the_attack_on_the_likelihood_is_as_strong_as_plain_pgd():
    labels, variance, bound = ["8PSK", "16APSK", "16QAM", "32QAM", "64QAM"], 0.05, 0.07
    truth = np.arange(40) % 5
    sent = np.array([random_symbols(labels[k], 128, n) for n, k in enumerate(truth)])
    symbols = sent + noise(sent.size, variance).reshape(sent.shape)

    def leads(change):
        likelihoods = reference_likelihoods(torch.tensor(symbols) + change, variance, labels)
        is_true = torch.eye(5, dtype=bool)[truth]
        return likelihoods.masked_fill(is_true, -np.inf).logsumexp(1) - likelihoods[is_true]

    plain = torch.empty(40, 128, 2, dtype=torch.float64).uniform_(-bound, bound, generator=torch.manual_seed(0))
    for _ in range(7):
        (gradient,) = torch.autograd.grad(leads(torch.view_as_complex(plain.requires_grad_())).sum(), plain)
        plain = (plain.detach() + bound / 4 * gradient.sign()).clamp(-bound, bound)
    ours = misleading_change(symbols, variance, labels, truth, bound, 7, 0.25, np.random.default_rng(0))
    assert abs(ours.view(np.float32)).max() <= bound * 1.0001
    before = leads(0).mean()
    assert leads(torch.tensor(ours)).mean() - before > 0.97 * (leads(torch.view_as_complex(plain)).mean() - before)


def test_attacked_labels_doubt_the_truth_more_than_natural_ones(attacked):
    def belief(posteriors):
        return posteriors.gather(1, attacked.labels[:, None]).mean()

    assert 0.3 < belief(attacked_posteriors(attacked)) < belief(attacked.posteriors) - 0.2


@pytest.fixture(scope="module")
def faded(tmp_path_factory):
    return amc.capture(tmp_path_factory.mktemp("faded"), "fading", 400)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_goes_through_the_one_loop(faded, method):
    epochs = []
    model = amc.train(faded, amc.load_model("paper-awgn"), method, epochs=2, batch_size=60, report=epochs.append)
    assert bool(model.info.recipe["attack"]) == method.startswith("AT")
    assert epochs[1].validation_loss < epochs[0].validation_loss
