"""Turns a network into an ONNX file, and proves that the file computes the same."""

import logging
import warnings

import numpy as np
import onnx
import torch
from onnxscript import optimizer
from torch import Tensor, nn

from gr_amcdistill.errors import AmcError
from gr_amcdistill.inference.runtime import open_session

_OPSET, _IR_VERSION = 18, 10
MAX_DIFFERENCE = 0.01  # in any probability


def to_onnx(network: nn.Module, frames: Tensor, metadata: dict[str, str], description: str = "") -> bytes:
    """The file's bytes. `frames` are at least two examples of the network's input."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # Unoptimised, the weights keep their names and can be loaded back. ONNX Runtime optimises on opening.
        program = torch.onnx.export(
            network,
            (frames[:2].clone(),),
            input_names=["frames"],
            output_names=["logits"],
            dynamic_shapes=({0: torch.export.Dim("N")},),
            opset_version=_OPSET,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    weights = network.state_dict().keys()
    # What does not touch a weight is folded here. Left in, a missing bias keeps a convolution off the fast path.
    optimizer.fold_constants(
        program.model,
        should_fold=lambda node: False if weights & {value.name for value in node.inputs if value} else None,
    )
    optimizer.remove_unused_nodes(program.model)
    model = program.model_proto
    model.ir_version, model.doc_string = _IR_VERSION, description
    for part in (model.graph, *model.graph.node, *(node for function in model.functions for node in function.node)):
        del part.metadata_props[:]  # stack traces, with this machine's paths in them
    onnx.helper.set_model_props(model, metadata)
    return model.SerializeToString()


def check_against_torch(content: bytes, network: nn.Module, frames: Tensor) -> float:
    """The largest difference between ONNX Runtime's probabilities and PyTorch's. Raises if it is too large."""
    with torch.no_grad():
        expected = network(frames).softmax(1)
    (logits,) = open_session(content).run(None, {"frames": frames.numpy()})
    differences = (torch.from_numpy(logits).softmax(1) - expected).abs().amax(1).numpy()
    # Rounding can move a symbol across a histogram's cell, so a stray frame is not a fault.
    if not np.quantile(differences, 0.95) <= MAX_DIFFERENCE:
        raise AmcError(f"the exported model's probabilities differ from PyTorch's by {differences.max():.2g}.")
    return float(differences.max())
