"""Classifying frames, per CPU second, against the paper's ResNet as Conv1d in plain ONNX Runtime."""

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
from gr_amcdistill.inference.model_file import ModelInfo
from gr_amcdistill.inference.runtime import open_session
from gr_amcdistill.training.export import to_onnx
from gr_amcdistill.training.model import Model
from gr_amcdistill.training.networks.resnet import ResNet

_FRAMES, _REPEATS = 1024, 32


def conv1d_resnet() -> nn.Module:
    """Our ResNet with one-dimensional layers, as the paper's authors have it. It reads [N, 2, 1024]."""
    network = ResNet(["class"] * 20, 1024)
    for parent in list(network.modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, nn.Conv2d):
                setattr(parent, name, nn.Conv1d(layer.in_channels, 32, layer.kernel_size[1], padding=layer.padding[1]))
            elif isinstance(layer, nn.BatchNorm2d | nn.MaxPool2d):
                setattr(parent, name, nn.BatchNorm1d(32) if isinstance(layer, nn.BatchNorm2d) else nn.MaxPool1d(2))
    return nn.Sequential(network.stacks, network.head).eval()


def seconds_a_frame(network: nn.Module, frames: np.ndarray) -> float:
    session = open_session(to_onnx(network, torch.from_numpy(frames), {}))

    def run(size: int) -> None:
        for batch in np.split(frames[:512], 512 // size):
            session.run(None, {"frames": batch})

    return min(best_seconds(partial(run, size)) for size in (1, 2, 4, 8, 16, 64, 256)) / 512


def in_flowgraph(samples: np.ndarray, model: str | Path = "paper-awgn", repeats: int = _REPEATS) -> float:
    """The whole flowgraph's time, with a stock source before the block and every result delivered."""
    source, head = stock.vector_source_c(samples, True), stock.head(8, repeats * len(samples))
    classifier, store, graph = blocks.classifier(model), stock.message_debug(), gr.top_block()
    graph.connect(source, head, classifier)
    graph.msg_connect(classifier, "results", store, "store")
    seconds = best_seconds(graph.run, runs=1)
    assert store.num_messages() == repeats * _FRAMES
    return seconds / store.num_messages()


def main() -> None:
    samples = amc.Channel(range(-6, 20, 2)).process(amc.Transmitter("paper").read(_FRAMES * 1024)[0]).samples
    pairs = samples.view(np.float32).reshape(_FRAMES, 1024, 2)
    baseline = seconds_a_frame(conv1d_resnet(), pairs.transpose(0, 2, 1).copy())
    predict = partial(amc.Classifier("paper-awgn").predict, samples.reshape(_FRAMES, -1))
    plain, block = best_seconds(predict, runs=7) / _FRAMES, min(in_flowgraph(samples) for _ in range(3))
    with tempfile.TemporaryDirectory() as scratch:
        info = ModelInfo(tuple(map(str, range(20))), 1024, "samples", True, "none")
        Model(ResNet(info.labels, 1024), info).export(path := Path(scratch, "resnet.onnx"))
        resnet = min(in_flowgraph(samples, path, 4) for _ in range(3))
    for name, seconds, target in (
        ("ResNet as Conv1d, plain ONNX Runtime", baseline, ""),
        ("Classifier block, the ResNet as we export it", resnet, "target 2x"),
        ("Classifier.predict, paper-awgn", plain, ""),
        ("Classifier block, paper-awgn, results connected", block, "target 10x"),
    ):
        report(name, f"{1024 / seconds / 1e6:.1f} MS/s", baseline / seconds, target)
    (graph := gr.top_block()).connect(
        stock.vector_source_c(samples, True), stock.head(8, _REPEATS * len(samples)), stock.null_sink(8)
    )
    feeding = best_seconds(graph.run, runs=1) / (_REPEATS * _FRAMES)
    report("That whole flowgraph over Classifier.predict", f"{1e6 * (block - plain):.0f} µs a frame")
    report("  without its stock source", f"{1e6 * (block - plain - feeding):.0f} µs a frame", target="target 20")


if __name__ == "__main__":
    main()
