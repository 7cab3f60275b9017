import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import gr_amcdistill as amc
from gr_amcdistill.attacks.attacker import GRADIENTS, PATTERNS, Attacker
from gr_amcdistill.training.attacks import GRADIENT_ATTACKS
from gr_amcdistill.training.examples import as_pairs


@pytest.fixture(scope="module")
def batch(small_dataset):
    return small_dataset.shard(0)[np.arange(200)]


def linear_network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Flatten(), nn.Linear(64, 2))


def test_every_attack_has_one_name():
    assert set(GRADIENTS) - {"transfer"} <= set(GRADIENT_ATTACKS)


@given(st.floats(-10, 60), st.floats(1e-6, 1e6), st.sampled_from(["fgsm", "pgd-40", "margin", "pgd-l2"]))
def test_on_a_linear_model_attacks_reach_the_known_optimum(spr_db, power, name):
    """However sure the model is: its cross-entropy rounds to zero for most of these."""
    network, attack = linear_network(), amc.Pgd(**vars(GRADIENT_ATTACKS[name]) | {"spr_db": spr_db})
    frames = torch.randn(1, 32, 2) * power**0.5
    change = attack.perturbation(network, frames, torch.tensor([0]), torch.tensor([power])).flatten()
    direction = (network[1].weight[1] - network[1].weight[0]).detach()
    best = direction / direction.square().mean().sqrt() if attack.norm == "l2" else direction.sign()
    assert torch.cosine_similarity(change, best, 0, eps=1e-30) > 0.99
    assert 10 * np.log10(power / (2 * change.square().mean().item())) == pytest.approx(spr_db, abs=0.05)


@pytest.mark.parametrize(("norm", "steps", "step"), [("linf", 7, 0.25), ("l2", 7, 0.25), ("linf", 1, 1)])
def test_pgd_agrees_with_the_adversarial_robustness_toolbox(batch, monkeypatch, tmp_path, norm, steps, step):
    monkeypatch.setenv("HOME", str(tmp_path))  # It writes a folder there when it is imported.
    from art.attacks.evasion import ProjectedGradientDescent
    from art.estimators.classification import PyTorchClassifier

    network = amc.load_model("paper-awgn")
    frames, labels = as_pairs(batch.frames), torch.tensor(batch.labels).long()
    unsure = network(frames).softmax(1).amax(1) < 0.99  # elsewhere, its float32 cross-entropy has no gradient left
    frames, labels = frames[unsure], labels[unsure]
    size = np.sqrt(1 / 2 / 100) * (1 if norm == "linf" else np.sqrt(2048))
    target = PyTorchClassifier(network, nn.CrossEntropyLoss(), (1024, 2), 20, device_type="cpu")
    toolbox = ProjectedGradientDescent(
        target, "inf" if norm == "linf" else 2, size, size * step, max_iter=steps, verbose=False
    )
    theirs = torch.tensor(toolbox.generate(frames.numpy(), labels.numpy())) - frames
    attack = amc.Pgd(steps=steps, step=step, norm=norm, random_start=False)
    ours = attack.perturbation(network, frames, labels, torch.ones(len(frames)))
    assert len(frames) > 30
    assert torch.cosine_similarity(ours.flatten(1), theirs.flatten(1)).median() > 0.999
    torch.testing.assert_close(ours.norm(dim=(1, 2)).mean(), theirs.norm(dim=(1, 2)).mean(), rtol=0.01, atol=0)


@pytest.mark.parametrize("name", [*PATTERNS, *GRADIENTS])
def test_no_attack_exceeds_its_power(batch, name):
    part = batch[:8]
    power = part.parameters["signal_power"]
    change = Attacker(amc.Classifier()).perturbations(name, 13, part.frames, part.labels, power)
    ratios = 10 * np.log10(power / np.mean(abs(change) ** 2, axis=1))
    assert 12.999 < ratios.min() <= ratios.max() < (13.001 if name in PATTERNS else 17)


def test_attacks_rank_as_they_should():
    def score(attack, model="paper-awgn"):
        return amc.evaluate(model, frames=300, attack=attack)["robust_accuracy"]

    worst, pgd, universal, noise = map(score, ("worst", "pgd", "universal", "noise"))
    assert worst < pgd < universal - 0.1
    assert universal < noise
    assert score("worst", "paper-awgn-robust") > worst + 0.1


def test_the_universal_perturbation_works_at_every_shift(small_dataset):
    model, batch = amc.Classifier(), small_dataset.shard(0)
    pattern, size = Attacker(model).pattern, np.sqrt(batch.parameters["signal_power"] / 100)[:, None]
    clean = np.mean(model.predict(batch.frames).argmax(1) == batch.labels)
    for shift in (0, 1, 3, 4, 333, 1023):
        assert (
            np.mean(model.predict(batch.frames + size * np.roll(pattern, shift)).argmax(1) == batch.labels)
            < clean - 0.015
        )


def test_a_users_model_gets_its_own_universal_perturbation(tmp_path):
    model = shutil.copy(amc.Classifier().path, tmp_path / "mine.onnx")
    with pytest.raises(amc.AmcError, match="amcdistill universal"):
        Attacker(amc.Classifier(model)).prepare("universal")
    path = amc.make_universal(model)
    scores = amc.evaluate(model, attack="universal")
    assert scores["robust_accuracy"] < scores["accuracy"] - 0.02
    with pytest.raises(amc.AmcError, match="already exists"):
        amc.make_universal(model)

    shutil.copy(amc.Classifier("paper-awgn-robust").path, model)
    with pytest.raises(amc.AmcError, match="another model"):
        amc.evaluate(model, attack="universal")
    np.save(path, np.array([print]))
    with pytest.raises(amc.AmcError, match="damaged"):
        amc.evaluate(model, attack="universal")


@pytest.mark.parametrize("attack", ["noise", "universal", "pgd"])
def test_padding_is_not_attacked(attack):
    frames = np.pad(np.exp(1j * np.arange(1000) ** 2), (0, 3096)).astype(np.complex64)[None]
    added = Attacker(amc.Classifier("live")).perturbations(attack, 20, frames, np.array([0]), np.ones(1))
    assert np.count_nonzero(added[0, :1000]) > 950
    assert not added[0, 1000:].any()
