import json
import math

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

import gr_amcdistill as amc
from gr_amcdistill.inference.lookup import read_lookup
from gr_amcdistill.training.dense_student import DenseStudent
from gr_amcdistill.training.distillation import (
    Distillation,
    DistillationLoss,
    Lessons,
    decoupled,
    similarity,
    softened,
)
from gr_amcdistill.training.examples import Examples, as_pairs
from gr_amcdistill.training.networks import NETWORKS, options_for
from helpers import command, noise, refusal, succeeded

PLOT_COLOURS = {"ink": [0.1, 0.5, 0.7], "background": [1, 1, 1]}


@pytest.fixture(scope="module")
def link(tmp_path_factory):
    return amc.capture(tmp_path_factory.mktemp("data") / "uvlc", "uvlc", 768, seed=1)


def network(name, dataset, **options):
    torch.manual_seed(0)
    module = NETWORKS[name](dataset.labels, 128, **options_for(name, dataset) | options).eval()
    if name != "teacher":
        module.weights.data.normal_(0, 0.01 if "background" in options else 0.1)
    return module


def awkward_frames(seed=0):
    """Many symbols share a pixel, and some are outside the image."""
    frames = noise(6 * 128, seed=seed).reshape(6, 128)
    frames[:, 40:90] = frames[:, :1]
    frames[:, 100:104] = [4, -4j, 3 + 3j, -5 + 0.1j]
    return frames


def drawn(frames, pixels=150, limit=2, ink=(1, 1, 1), background=(0, 0, 0), counts=False, **_):
    images = []
    for frame in frames / np.sqrt(np.mean(abs(frames) ** 2, 1, keepdims=True)):
        inked = np.histogram2d(frame.imag, frame.real, pixels, [[-limit, limit]] * 2)[0][..., None]
        images.append(background + (inked if counts else inked > 0) * np.subtract(ink, background))
    return torch.tensor(np.array(images), dtype=torch.float32)


def test_sizes_are_the_papers(link):
    def size(name, **options):
        return sum(weights.numel() for weights in network(name, link, **options).parameters())

    assert (size("teacher"), size("student"), size("student", radius=None)) == (2_881_800, 540_001, 540_000)


def test_the_mask_is_a_disc_and_only_a_soft_edge_tells_the_radius_where_to_go(link):
    assert network("student", link).mask().sum().item() == pytest.approx(math.pi * 60**2, rel=0.005)
    frames = as_pairs(awkward_frames())
    for edge, learns in ((0, False), (0.02, True)):
        student = network("student", link, edge=edge)
        student(frames).square().sum().backward()
        assert (student.scaled_radius.grad is not None) == learns


@pytest.mark.parametrize("options", [{}, PLOT_COLOURS, {"counts": True, "edge": 0.03, "pixels": 33, "experts": 3}])
def test_every_look_up_gives_the_dense_students_logits(link, tmp_path, options):
    student, frames = network("student", link, **options), awkward_frames()
    masked = drawn(frames, **options) * student.mask()[..., None].detach()
    sums = torch.einsum("nyxc,cyxk->nk", masked.double(), student.weights.double())
    expected = sums.reshape(6, -1, 8).logsumexp(1).detach().numpy()
    model = amc.train(link, student, "ST", epochs=1, learning_rate=1e-9, batch_size=700)
    model.export(path := tmp_path / "student.onnx")
    graph = onnxruntime.InferenceSession(path).run(None, {"frames": as_pairs(frames).numpy()})[0]
    dense = [] if options else [DenseStudent(student).logits(frames)]
    for logits in (model.logits(frames), graph, amc.Classifier(path).logits(frames), *dense):
        np.testing.assert_allclose(logits, expected, atol=2e-3)
    np.testing.assert_allclose(
        student.products(as_pairs(frames)).detach(), masked.flatten(1) @ masked.flatten(1).T, 1e-3
    )


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("options", [{"counts": False, "experts": 1}, {"experts": 5}])
def test_the_kernel_agrees_with_torch_at_any_length(link, options):
    student = network("lookup", link, **options)

    @given(st.integers(1, 300), st.integers(0, 99), st.sampled_from([1e-9, 1, 1e9]))
    def check(length, seed, gain):
        frames = noise(3 * length, seed=seed).reshape(3, length) * np.float32(gain)
        lookup = read_lookup(student.lookup(length).to_metadata())
        np.testing.assert_allclose(lookup(frames), student(as_pairs(frames)).detach(), atol=1e-4)

    check()


def test_an_edited_graph_outranks_the_table_in_its_metadata(tmp_path):
    model, frames = onnx.load(amc.Classifier("uvlc").path), awkward_frames()
    (weights,) = (stored for stored in model.graph.initializer if stored.name == "weights")
    weights.raw_data = (-onnx.numpy_helper.to_array(weights)).tobytes()
    onnx.save(model, path := tmp_path / "edited.onnx")
    np.testing.assert_allclose(amc.Classifier(path).logits(frames), amc.load_model(path).logits(frames), atol=1e-3)


@pytest.mark.parametrize("options", [{}, PLOT_COLOURS | {"pixels": 31, "counts": True}])
def test_the_teacher_skips_blank_pixels_and_changes_nothing(link, options):
    teacher, frames = network("teacher", link, **options), awkward_frames()
    teacher.convolution.bias.data.normal_(0, 0.1)
    features = teacher.features(drawn(frames, **options).permute(0, 3, 1, 2)).flatten(1)
    logits, products = teacher.lesson(as_pairs(frames))
    torch.testing.assert_close(logits, teacher.dense(features), atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(products, features @ features.T, atol=0, rtol=1e-3)
    sparse, dense = (
        torch.autograd.grad(y.square().sum(), teacher.parameters()) for y in (logits, teacher.dense(features))
    )
    torch.testing.assert_close(sparse, dense, atol=1e-3, rtol=1e-2)


def test_training_noise_is_that_of_noisy_pixels(link):
    student, frames = network("student", link, pixels=20, noise=0.5), as_pairs(awkward_frames()[:1])
    student.weights.data += student.weights.data[..., :1].clone()
    drawn_logits = student.train()(frames.expand(20_000, -1, -1)).detach()
    pixel_noise = torch.randn(20_000, 1200) * math.sqrt(0.5 * 0.4)
    expected = (pixel_noise @ student.weights.flatten(0, 2)).detach().T.cov()
    torch.testing.assert_close(drawn_logits.T.cov(), expected, atol=0.06 * expected.max().item(), rtol=0)


def test_each_term_against_values_worked_by_hand():
    # At T = 2 the teacher says (1/2, 1/4, 1/4) and the student (1/4, 1/4, 1/2).
    teacher, student = 2 * torch.tensor([[2.0, 1, 1]]).log(), 2 * torch.tensor([[1.0, 1, 2]]).log()
    assert softened(student, teacher, 2).item() == pytest.approx(4 * math.log(2) / 4)
    target, others = decoupled(student, teacher, torch.tensor([0]), 2)
    assert target.item() == pytest.approx(4 * math.log(4 / 3) / 2)  # (1/2, 1/2) against (1/4, 3/4)
    assert others.item() == pytest.approx(4 * math.log(9 / 8) / 2)  # (1/2, 1/2) against (1/3, 2/3)
    # Rows of unit length: (0.6, 0.8) and (0.8, 0.6) against the identity.
    assert similarity(torch.tensor([[3.0, 4], [4, 3]]), 7 * torch.eye(2)).item() == pytest.approx(2 * 0.8 / 4)


@given(st.integers(0, 999), st.integers(0, 7), st.sampled_from([1, 30, 1000]))
def test_the_decoupled_terms_add_up_to_the_whole(seed, label, scale):
    student, teacher = torch.tensor(np.random.default_rng(seed).normal(0, scale, (2, 1, 8)))
    target, others = decoupled(student, teacher, torch.tensor([label]), 4)
    doubt = 1 - special.softmax(teacher[0].numpy() / 4)[label]
    assert (target + doubt * others).item() == pytest.approx(softened(student, teacher, 4).item(), abs=1e-6)


def test_each_method_weighs_its_own_terms(link):
    teacher, student = network("teacher", link, pixels=20), network("student", link, pixels=20, noise=0)
    examples = Examples.read(link, np.arange(8), torch.device("cpu"))
    logits = torch.randn(8, 8, requires_grad=True)
    taught, products = teacher.lesson(examples.frames)
    truth = torch.nn.functional.cross_entropy(logits, examples.labels)
    soft, (target, others) = softened(logits, taught, 3), decoupled(logits, taught, examples.labels, 3)
    alike, apart = similarity(student.products(examples.frames), products), 0.5 * target + 7 * others
    expected = {
        "KD": truth + 2 * soft,
        "ILKD": truth + 5 * alike,
        "ILKD_KL": truth + 2 * soft + 5 * alike,
        "CIKD": truth / truth.item() + 2 * apart / apart.item() + 5 * alike / max(alike.item(), 1e-3),
    }
    for method, value in expected.items():
        loss = DistillationLoss(Distillation(method, 3, 2, 5, 0.5, 7), student.train(), Lessons(teacher))(
            logits, examples
        )
        torch.testing.assert_close(loss, value)
        torch.testing.assert_close(*(torch.autograd.grad(one, logits, retain_graph=True) for one in (loss, value)))


def test_the_measured_likelihood_nears_the_exact_one_in_gaussian_noise(tmp_path):
    labels, rng = ["16QAM", "16APSK", "32QAM"], np.random.default_rng(0)
    for number, label in enumerate(labels):
        (tmp_path / "in" / label).mkdir(parents=True)
        symbols = rng.choice(amc.constellation(label), 300_000) + noise(300_000, 0.1, seed=number)
        np.save(tmp_path / "in" / label / "run.npy", symbols)
    learn, test = amc.recorded_datasets(tmp_path / "in", tmp_path / "out", images=2000)
    model, frames = amc.train(learn, epochs=1, learning_rate=1e-9), test.frames(np.arange(len(test)))
    ceiling = np.mean(amc.posteriors(frames, 0.1, test.labels).argmax(1) == test.true_labels)
    assert ceiling - 0.05 < np.mean(model.logits(frames).argmax(1) == test.true_labels) < ceiling < 0.99


def test_mistakes_are_named_before_any_training(link, small_dataset, tmp_path):
    def refused(*arguments):
        return refusal(command("train", *arguments, cwd=tmp_path))

    assert "Did you mean temperature?" in refused(link.folder, "--method", "cikd", "--set", "temprature=2")
    for dataset, settings, message in (
        (link, {"options": {"pixels": 1e6}}, "pixels must be"),
        (link, {"loss": "CIKD", "network": "histogram"}, "Use KD"),
        (link, {"loss": "KD", "teacher": amc.load_model("symbols")}, "labels"),
        (link, {"teacher": amc.load_model("uvlc")}, "no teacher"),
        (small_dataset, {"loss": "CIKD"}, "reads symbols"),
    ):
        with pytest.raises(amc.AmcError, match=message):
            amc.train(dataset, **settings, report=pytest.fail)


def test_the_reproduction_makes_its_report_and_resumes(tmp_path):
    arguments = "reproduce", "cikd", "--folder", tmp_path, "--voltages", "800", "--epochs", 1, "--processes", 1
    assert "Trained" in succeeded(command(*arguments, "--images", 20))
    figures = json.loads((tmp_path / "report.json").read_text())
    assert figures["by_voltage"][0]["models"]["CIKD"]["accuracy"] > 0.9
    assert (tmp_path / "report.html").read_text().count("<img") == 3 + 3 + 4 + 3
    assert "Trained" not in succeeded(command(*arguments, "--images", 20))
