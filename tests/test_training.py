import os
import socket

import numpy as np
import pytest
import torch
from torch import nn

import gr_amcdistill as amc
from gr_amcdistill.datasets.split import in_batches, shuffled, split_rows
from gr_amcdistill.training.device import Compiled
from gr_amcdistill.training.examples import Examples
from gr_amcdistill.training.networks import NETWORKS
from gr_amcdistill.training.networks.waves import wave_sums
from helpers import ROOT, python, succeeded


def as_tensor(frames):
    return torch.view_as_real(torch.from_numpy(frames))


def tiny(labels, frame_length):
    return nn.Sequential(nn.Flatten(), nn.Dropout(0.1), nn.Linear(2 * frame_length, len(labels)))


class Stopped(Exception):
    pass


@pytest.mark.parametrize("count", [1, 15, 128, 131])
def test_the_waves_kernel_against_torch_in_float64(instruction_set, count):
    rng = torch.Generator().manual_seed(count)
    places, waves, weights = (torch.randn(shape, generator=rng) for shape in ((3, 4, count), (32, 5), (3, 32)))
    found = []
    for kind in (torch.float32, torch.float64):
        inputs = [tensor.to(kind).requires_grad_() for tensor in (places.clone(), waves.clone())]
        sums = wave_sums(*inputs)
        found.append([part.double() for part in (sums, *torch.autograd.grad(sums, inputs, weights.to(kind)))])
    torch.testing.assert_close(*found, rtol=1e-4, atol=1e-3)


def test_shuffling_visits_every_row_and_few_shards_at_a_time():
    rows, edges = np.flatnonzero(np.arange(100_000) % 10), np.arange(0, 100_001, 1000)
    order = shuffled(rows, edges, np.random.default_rng(0))
    np.testing.assert_array_equal(np.sort(order), rows)
    assert 10 <= len(np.unique(order[:10_000] // 1000)) <= 16


@pytest.mark.parametrize(("count", "sizes"), [(3, [3]), (8, [4, 4]), (11, [4, 7]), (12, [4, 4, 4])])
def test_the_last_batch_takes_the_remainder(count, sizes):
    assert list(map(len, in_batches(np.arange(count), 4))) == sizes


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_compiled_network_on_a_gpu_has_the_processors_gradients(small_dataset):
    found = []
    for device in ("cpu", "cuda"):
        network = amc.load_model("paper-awgn").network.to(device).train()
        runner = Compiled(network) if device == "cuda" else network
        for first in (0, 256, 512, 768):  # The first passes only record the graph.
            examples = Examples.read(small_dataset, first + np.arange(256), device)
            network.zero_grad()
            nn.functional.cross_entropy(runner(examples.frames), examples.labels).backward()
        found.append(torch.cat([weights.grad.flatten().cpu() for weights in network.parameters()]))
    assert (found[1] - found[0]).norm() < 0.1 * found[0].norm()  # Its convolutions keep ten bits.


def test_an_attack_leaves_frozen_weights_frozen_and_the_rest_learning(small_dataset):
    network = amc.load_model("paper-awgn")
    first, *rest = network.parameters()
    first.requires_grad_(False)
    Examples.read(small_dataset, np.arange(4), "cpu").attacked(amc.Pgd(), network)
    assert not first.requires_grad
    assert all(weights.requires_grad for weights in rest)


def test_the_resnet_has_the_papers_size():
    size = sum(weights.numel() for weights in NETWORKS["resnet"](range(20), 1024).parameters())
    assert size == pytest.approx(165_000, rel=0.01)


def test_the_split_is_disjoint_and_keeps_each_class():
    labels = np.repeat([0, 1, 2], [100, 50, 30])
    training, validation = split_rows(labels, 0.1)
    assert sorted([*training, *validation]) == list(range(180))
    assert np.bincount(labels[validation]).tolist() == [10, 5, 3]


def test_training_learns_and_the_export_agrees(small_dataset, tmp_path):
    model = amc.train(small_dataset, epochs=3, batch_size=64)
    assert model.export(tmp_path / "model.onnx") < 1e-3
    assert amc.evaluate(tmp_path / "model.onnx", frames=2000)["accuracy"] > 0.65
    assert str(ROOT).encode() not in (tmp_path / "model.onnx").read_bytes()
    with pytest.raises(amc.AmcError, match="already exists"):
        model.export(tmp_path / "model.onnx")


@pytest.mark.parametrize(
    ("scenario", "preset", "network"),
    [
        ("awgn", "paper", {"name": "resnet"}),
        ("varied", "default", {"name": "compact", "strides": [2, 4, 8, 16], "unknown_channel": False}),
        ("fading", "default", {"name": "compact", "strides": [8], "unknown_channel": True}),
    ],
)
def test_each_network_trains_exports_and_loads_back(tmp_path, scenario, preset, network):
    dataset = amc.capture(tmp_path / "data", scenario, frames=200)
    model = amc.train(dataset, preset=preset, epochs=1, batch_size=60)
    assert network.items() <= model.info.network.items()
    model.export(tmp_path / "model.onnx")
    frames = as_tensor(dataset.frames(np.arange(4)))
    torch.testing.assert_close(amc.load_model(tmp_path / "model.onnx")(frames), model(frames))


def test_two_processes_learn_the_same_as_one(small_dataset, tmp_path):
    """SGD, since Adam would turn rounding in a gradient that is truly zero into whole steps."""
    (tmp_path / "run.py").write_text(
        "import os, sys, torch, gr_amcdistill as amc\n"
        "from torch import nn\n"
        "def network(labels, length):\n"
        "    return nn.Sequential(nn.Flatten(), nn.Linear(2 * length, 8), nn.BatchNorm1d(8), nn.Linear(8, 20))\n"
        "model = amc.train(sys.argv[1], network, 'AT_ML', 'fgsm', preset='paper', epochs=1, batch_size=451)\n"
        "torch.save((model.state_dict(), model.info.recipe), 'rank' + os.environ.get('RANK', ''))\n"
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        launch = ["-m", "torch.distributed.run", "--nproc-per-node", 2, "--master-port", free.getsockname()[1]]
    for prefix in ([], [*launch, "--master-addr", "127.0.0.1"]):
        environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
        succeeded(python(*prefix, "run.py", small_dataset.folder, cwd=tmp_path, env=environment))
    (alone, recipe), (first, shared_recipe), (second, _) = (torch.load(tmp_path / f"rank{n}") for n in ("", 0, 1))
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    torch.testing.assert_close(first, alone, rtol=1e-3, atol=2e-5)
    assert shared_recipe["validation_accuracy"] == pytest.approx(recipe["validation_accuracy"], abs=0.005)


@pytest.mark.parametrize(("name", "scenario"), [("paper-awgn", "awgn"), ("symbols", "symbols")])
def test_shipped_models_load_back_as_trainable_modules(tmp_path, name, scenario):
    dataset = amc.capture(tmp_path, scenario, 120, seed=77)
    frames, model = dataset.frames(np.arange(120)), amc.load_model(name)
    difference = abs(model(as_tensor(frames)).softmax(1).detach().numpy() - amc.Classifier(name).predict(frames))
    assert np.mean(difference.max(axis=1) < 5e-3) > 0.95  # A bare tone among the symbols gets no label.
    tuned = amc.train(dataset, model, epochs=1, batch_size=32, validation=0.2)
    assert not any(map(torch.equal, tuned.parameters(), model.parameters()))


def test_a_stopped_run_resumes_to_the_same_weights(small_dataset, tmp_path):
    def stop_in_second_epoch(done, total):
        if done > total / 2:
            raise Stopped

    settings = {"network": tiny, "epochs": 3, "seed": 5, "checkpoint": tmp_path / "run"}
    with pytest.raises(Stopped):
        amc.train(small_dataset, **settings, progress=stop_in_second_epoch)
    with pytest.raises(amc.AmcError, match="seed 5, and this one has 6"):
        amc.train(small_dataset, **settings | {"seed": 6})
    epochs = []
    resumed = amc.train(small_dataset, **settings, report=epochs.append)
    whole_epochs = []
    whole = amc.train(small_dataset, **settings | {"checkpoint": None}, report=whole_epochs.append)
    assert epochs == whole_epochs[1:]
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)
    assert whole.info.recipe["best_epoch"] == min(whole_epochs, key=lambda epoch: epoch.validation_loss).number


def test_a_checkpoint_cannot_run_code(small_dataset, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    torch.save({"format_version": 1, "settings": {}, "state": Trap()}, tmp_path / "run")
    with pytest.raises(amc.AmcError, match="not a gr-amcdistill checkpoint"):
        amc.train(small_dataset, checkpoint=tmp_path / "run")
    assert not (tmp_path / "sprung").exists()


def test_a_users_own_network_loss_and_attack(small_dataset, tmp_path):
    def always_first(logits, examples):
        return -logits.log_softmax(1)[:, 0].mean()

    attacked = []

    def silence(network, examples):
        attacked.extend(examples.labels)
        return 0 * examples.frames

    model = amc.train(small_dataset, tiny, always_first, silence, epochs=1, learning_rate=0.1)
    model.export(tmp_path / "own.onnx")
    assert len(attacked) == 5000
    assert amc.load_model(tmp_path / "own.onnx", tiny)(torch.zeros(1, 1024, 2)).argmax() == 0


def test_an_export_that_disagrees_is_refused(small_dataset, tmp_path):
    class TwoFaced(nn.Linear):
        def forward(self, frames):
            logits = super().forward(frames.flatten(1))
            return -logits if torch.compiler.is_exporting() else logits

    model = amc.train(small_dataset, TwoFaced(2048, 20), epochs=1)
    with pytest.raises(amc.AmcError, match="differ from PyTorch"):
        model.export(tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"network": "resnt"}, "Did you mean resnet"),
        ({"loss": "ML"}, "unknown loss"),
        ({"attack": "pdg"}, "Did you mean pgd"),
        ({"spr_db": 10}, "needs a built-in attack"),
        ({"loss": "AT", "spr_db": 1000}, "ratio"),
        ({"epochs": 0}, "epochs"),
        ({"network": nn.Flatten()}, r"logits \[N, 20\]"),
    ],
)
def test_impossible_settings_are_named(small_dataset, settings, message):
    with pytest.raises(amc.AmcError, match=message):
        amc.train(small_dataset, **settings)
