"""Symbols to label, per CPU second, against drawing each image and running the dense student in ONNX Runtime."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from gnuradio import blocks as stock
from gnuradio import gr
from timing import best_seconds, report

import gr_amcdistill as amc
from gr_amcdistill import blocks
from gr_amcdistill.training.dense_student import DenseStudent

_FRAMES, _LENGTH, _REPEATS = 4096, 128, 40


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


def source_alone(frames: np.ndarray) -> float:
    graph = gr.top_block()
    graph.connect(
        stock.vector_source_c(frames.ravel(), True), stock.head(8, _REPEATS * frames.size), stock.null_sink(8)
    )
    return best_seconds(graph.run, runs=1) / _REPEATS / _FRAMES


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        dataset = amc.capture(Path(folder, "data"), "uvlc", _FRAMES, seed=7)
        frames, student = dataset.frames(np.arange(_FRAMES)), amc.train(dataset, "student", epochs=1)
        student.export(path := Path(folder, "student.onnx"))
        dense = partial(DenseStudent(student.network).logits, frames[:1024])
        baseline = min(best_seconds(partial(dense, size)) for size in (1, 4, 8, 16, 32, 64)) / 1024
        report("Image and dense student, plain ONNX Runtime", f"{baseline * 1e6:.1f} µs a frame")
        report(
            "The flowgraphs below, without our block",
            f"{min(source_alone(frames) for _ in range(3)) * 1e6:.1f} µs a frame",
        )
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
