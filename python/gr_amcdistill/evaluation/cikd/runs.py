"""The CIKD reproduction's jobs: the paper's models at one voltage, and ours for all of them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.special import log_softmax
from sklearn.manifold import TSNE

from gr_amcdistill.datasets.capture import EVALUATION_SEED, capture
from gr_amcdistill.datasets.format import Batch
from gr_amcdistill.datasets.light_scenario import LightScenario
from gr_amcdistill.datasets.reader import Dataset
from gr_amcdistill.datasets.split import split_rows
from gr_amcdistill.evaluation.cikd import protocol as plan
from gr_amcdistill.evaluation.cikd.protocol import Protocol, Recipe
from gr_amcdistill.evaluation.jobs import Figures
from gr_amcdistill.training.distillation import Lessons
from gr_amcdistill.training.examples import as_pairs
from gr_amcdistill.training.model import Model
from gr_amcdistill.training.networks.student import Student
from gr_amcdistill.training.train import train

_VALIDATION = 0.1
_PICTURED_FRAMES = 800


def _link(voltages: list[int]) -> LightScenario:
    table = {"underwater": {"voltage_mv": voltages, "frames_per_voltage": 8}}
    return LightScenario.changed("uvlc", {}, table["underwater"], table)


def frames_to_test(protocol: Protocol, voltage: int) -> Batch:
    batches = _link([voltage]).batches(EVALUATION_SEED + voltage)
    parts: list[Batch] = []
    while sum(len(part) for part in parts) < protocol.test_frames:
        parts.append(next(batches))
    return Batch.joined(parts)[: protocol.test_frames]


def _tuned(dataset: Dataset, recipe: Recipe, rates: Sequence[float], **settings: Any) -> Model:
    """The best on the validation frames: by accuracy, and then by cross-entropy."""
    rows = split_rows(dataset.true_labels, _VALIDATION)[1]
    frames, labels = dataset.frames(rows), dataset.true_labels[rows]

    def merit(model: Model) -> tuple[float, float]:
        logs = log_softmax(model.logits(frames), 1)
        return (logs.argmax(1) == labels).mean(), logs[np.arange(len(rows)), labels].mean()

    if recipe.loss == "ST":
        settings.pop("teacher", None)
    settings |= {"options": recipe.options, "validation": _VALIDATION}
    return max((train(dataset, *recipe[:2], learning_rate=rate, **settings) for rate in rates), key=merit)


def _described(model: Model) -> Figures:
    radius = getattr(model.network, "radius", None)
    return {
        "learning_rate": model.info.recipe["learning_rate"],
        "parameters": sum(weights.numel() for weights in model.parameters()),
        "radius": None if radius is None else radius.item(),
    }


def _accuracy(model: Model, test: Batch) -> float:
    return float((model.logits(test.frames).argmax(1) == test.labels).mean())


def at_voltage(folder: Path, protocol: Protocol, voltage: int) -> Figures:
    data = capture(
        folder / f"{voltage}mV", _link([voltage]), protocol.training_frames, seed=voltage, if_exists="resume"
    )
    teacher = _tuned(data, Recipe("teacher"), plan.TEACHER_RATES, epochs=min(protocol.epochs, plan.TEACHER_EPOCHS))
    settings: dict[str, Any] = {"teacher": Lessons(teacher), "epochs": protocol.epochs}
    models = {"Teacher": teacher}
    models |= {name: _tuned(data, recipe, plan.LEARNING_RATES, **settings) for name, recipe in plan.STUDENTS.items()}

    test, classes = frames_to_test(protocol, voltage), len(data.labels)
    logits = {name: model.logits(test.frames) for name, model in models.items()}
    figures: Figures = {"voltage": voltage, "labels": data.labels, "models": {}}
    for name, model in models.items():
        counts = np.bincount(test.labels * classes + logits[name].argmax(1), minlength=classes**2).reshape(classes, -1)
        figures["models"][name] = _described(model) | {
            "accuracy": counts.trace() / len(test),
            "confusion": counts.tolist(),
        }
    if voltage in protocol.nearest(plan.SWEPT_MV):
        rate = [models["CIKD"].info.recipe["learning_rate"]]
        swept = (_tuned(data, Recipe("student", "CIKD", {"noise": noise}), rate, **settings) for noise in plan.NOISES)
        figures["by_noise"] = [_accuracy(model, test) for model in swept]
    if voltage in protocol.nearest(plan.PICTURED_MV):
        figures |= _pictures(models["Whole image"], logits, test)
    if voltage in protocol.nearest(plan.TIMED_MV):
        for name, model in models.items():
            model.export(timed_file(folder, name), overwrite=True)
    return figures


def timed_file(folder: Path, name: str) -> Path:
    return folder / f"{'-'.join(name.replace('+', '').split())}.onnx"


def _pictures(unmasked: Model, logits: dict[str, np.ndarray], test: Batch) -> Figures:
    """How each student's logits correlate beside the teacher's, and t-SNE of the images and of the logits."""
    assert isinstance(unmasked.network, Student)
    products = unmasked.network.products(as_pairs(test.frames[:_PICTURED_FRAMES])).numpy()
    distances = {"Images": np.sqrt(products.diagonal()[:, None] + products.diagonal() - 2 * products)}
    distances |= {name: squareform(pdist(logits[name][:_PICTURED_FRAMES])) for name in plan.PICTURED}
    embedding = TSNE(perplexity=min(30, len(products) // 4), metric="precomputed", init="random", random_state=0)

    def correlations(name: str) -> np.ndarray:
        return np.corrcoef((logits[name] - logits[name].mean(1, keepdims=True)).T)

    return {
        "correlation_gaps": {
            name: abs(correlations(name) - correlations("Teacher")).tolist() for name in plan.PICTURED
        },
        "embeddings": {
            name: embedding.fit_transform(d).astype(float).round(2).tolist() for name, d in distances.items()
        },
        "embedded_labels": test.labels[:_PICTURED_FRAMES].tolist(),
    }


def at_all_voltages(folder: Path, protocol: Protocol) -> Figures:
    """These learn as many frames of each voltage as its own models do."""
    frames = protocol.training_frames * len(protocol.voltages)
    data = capture(folder / "all", _link(protocol.voltages), frames, seed=1, if_exists="resume")
    unchanged = Recipe("lookup", options={"experts": len(protocol.voltages)})
    likelihood = _tuned(data, unchanged, [1e-9], epochs=1, batch_size=128)
    settings: dict[str, Any] = {"teacher": Lessons(likelihood), "epochs": protocol.epochs, "batch_size": 128}
    models = {name: _tuned(data, recipe, plan.LEARNING_RATES, **settings) for name, recipe in plan.POOLED.items()}
    tests = [frames_to_test(protocol, voltage) for voltage in protocol.voltages]
    return {
        "models": {
            name: _described(model) | {"accuracies": [_accuracy(model, test) for test in tests]}
            for name, model in (models | {plan.LIKELIHOOD: likelihood}).items()
        }
    }
