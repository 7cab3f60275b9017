"""Symbols to label, per CPU second, against drawing each image and running the dense student in ONNX Runtime."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from gnuradio import blocks as stock
from gnuradio import gr
from timing import best_seconds, report
from torch import nn

import gr_amcdistill as amc
from gr_amcdistill import blocks
from gr_amcdistill.inference.runtime import open_session
from gr_amcdistill.training.export import to_onnx

_FRAMES, _LENGTH, _REPEATS = 4096, 128, 40


class OnImages(nn.Module):
    """The mask is folded into the dense layer beforehand, which spares the baseline a pass."""

    def __init__(self, student: nn.Module) -> None:
        super().__init__()
        self.dense = nn.Linear(150 * 150 * 3, 8, bias=False)
        self.dense.weight.data = (student.weights * student.mask()[..., None]).permute(3, 1, 2, 0).flatten(1).detach()

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        return self.dense(frames.flatten(1))


def drawn(frames: np.ndarray) -> np.ndarray:
    scaled = frames * (150 / 4 / np.sqrt(np.mean(abs(frames) ** 2, 1, keepdims=True))) + (75 + 75j)
    inside = (np.minimum(scaled.real, scaled.imag) >= 0) & (np.maximum(scaled.real, scaled.imag) < 150)
    images = np.zeros((len(frames), 150, 150, 3), np.float32)
    images[inside.nonzero()[0], scaled.imag[inside].astype(int), scaled.real[inside].astype(int)] = 1
    return images


def dense_seconds(student: nn.Module, frames: np.ndarray) -> float:
    session = open_session(to_onnx(OnImages(student).eval(), torch.zeros(2, 150, 150, 3), {}))

    def run(size: int) -> None:
        for batch in np.split(frames[:1024], 1024 // size):
            session.run(None, {"frames": drawn(batch)})

    return min(best_seconds(partial(run, size)) for size in (1, 4, 8, 16, 32, 64)) / 1024


def in_flowgraph(model: str | Path, frames: np.ndarray, messages: bool) -> float:
    """The whole flowgraph's time, with a stock source before the block and every result delivered."""
    source, head = stock.vector_source_c(frames.ravel(), True), stock.head(8, _REPEATS * frames.size)
    classifier, graph = blocks.classifier(model, probability_stream=not messages), gr.top_block()
    graph.connect(source, head, classifier)
    if messages:
        graph.msg_connect(classifier, "results", store := stock.message_debug(), "store")
    else:
        graph.connect(classifier, sink := stock.null_sink(4 * 8))
    seconds = best_seconds(graph.run, runs=1)
    delivered = store.num_messages() if messages else sink.nitems_read(0)
    assert delivered == _REPEATS * _FRAMES
    return seconds / delivered


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        dataset = amc.capture(Path(folder, "data"), "uvlc", _FRAMES, seed=7)
        frames, student = dataset.frames(np.arange(_FRAMES)), amc.train(dataset, "student", epochs=1)
        student.export(path := Path(folder, "student.onnx"))
        baseline = dense_seconds(student.network, frames)
        report("Image and dense student, plain ONNX Runtime", f"{baseline * 1e6:.1f} µs a frame")
        for name, model in (("the paper's student", path), ("uvlc", "uvlc")):
            predict = best_seconds(partial(amc.Classifier(model).predict, frames), runs=9) / _FRAMES
            stream, messages = (min(in_flowgraph(model, frames, each) for _ in range(3)) for each in (False, True))
            for way, seconds in (
                ("Classifier.predict", predict),
                ("Block to a stream", stream),
                ("Block to messages", messages),
            ):
                target = "target 20x" if model == "uvlc" and way.startswith("Block") else ""
                report(f"{way}, {name}", f"{seconds * 1e6:.1f} µs a frame", baseline / seconds, target)


if __name__ == "__main__":
    main()
