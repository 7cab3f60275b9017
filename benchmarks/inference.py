"""Classifying frames, per CPU second, against the paper's ResNet as Conv1d in plain ONNX Runtime."""

from functools import partial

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


def in_flowgraph(samples: np.ndarray) -> float:
    """The whole flowgraph's time, with a stock source before the block and every result delivered."""
    source, head = stock.vector_source_c(samples, True), stock.head(8, _REPEATS * len(samples))
    classifier, store, graph = blocks.classifier("paper-awgn"), stock.message_debug(), gr.top_block()
    graph.connect(source, head, classifier)
    graph.msg_connect(classifier, "results", store, "store")
    seconds = best_seconds(graph.run, runs=1)
    assert store.num_messages() == _REPEATS * _FRAMES
    return seconds / store.num_messages()


def main() -> None:
    samples = amc.Channel(range(-6, 20, 2)).process(amc.Transmitter("paper").read(_FRAMES * 1024)[0]).samples
    pairs = samples.view(np.float32).reshape(_FRAMES, 1024, 2)
    baseline = seconds_a_frame(conv1d_resnet(), pairs.transpose(0, 2, 1).copy())
    predict = partial(amc.Classifier("paper-awgn").predict, samples.reshape(_FRAMES, -1))
    for name, seconds, target in (
        ("ResNet as Conv1d, plain ONNX Runtime", baseline, ""),
        ("ResNet as we export it, plain ONNX Runtime", seconds_a_frame(ResNet(["class"] * 20, 1024).eval(), pairs), ""),
        ("Classifier.predict, paper-awgn", best_seconds(predict, runs=7) / _FRAMES, ""),
        ("Classifier block, paper-awgn, results connected", min(in_flowgraph(samples) for _ in range(3)), "target 4x"),
    ):
        report(name, f"{1024 / seconds / 1e6:.1f} MS/s", baseline / seconds, target)


if __name__ == "__main__":
    main()
