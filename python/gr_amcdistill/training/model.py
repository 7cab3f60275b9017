"""A PyTorch network with what its ONNX file says about it: the way out to a file, and the way back."""

import copy
import os
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from gr_amcdistill.errors import AmcError
from gr_amcdistill.files import check_writable, replacing
from gr_amcdistill.inference.classifier import Classifier
from gr_amcdistill.inference.model_file import ModelInfo
from gr_amcdistill.signals.constellations import add_constellations
from gr_amcdistill.training.distributed import is_leader
from gr_amcdistill.training.examples import as_pairs
from gr_amcdistill.training.export import check_against_torch, to_onnx
from gr_amcdistill.training.networks import NETWORKS, NetworkBuilder
from gr_amcdistill.training.networks.student import Student


class Model(nn.Module):
    """Turns frames, float32 [N, frame_length, 2] of I and Q, into logits [N, K]."""

    teacher: nn.Module | None

    def __init__(
        self, network: nn.Module, info: ModelInfo, probe: Tensor | None = None, teacher: nn.Module | None = None
    ) -> None:
        super().__init__()
        vars(self)["teacher"] = teacher  # not as a submodule, since its weights are not this model's
        self.network, self.info = network, info
        self._probe = probe  # frames on which an export is checked

    def forward(self, frames: Tensor) -> Tensor:
        return self.network(frames)

    @torch.no_grad()
    def logits(self, frames: np.ndarray) -> np.ndarray:
        """The same for complex64 frames [N, frame_length], in arrays."""
        return torch.cat([self(batch) for batch in as_pairs(frames).split(32)]).numpy()

    def export(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> float:
        """Writes the ONNX file once it agrees with PyTorch. Returns their largest difference in a probability.

        Under `torchrun`, only the first process writes it.
        """
        if not is_leader():
            return 0.0
        path = check_writable(Path(path), overwrite)
        network = copy.deepcopy(self.network).cpu().eval()
        noise = torch.randn(32, self.info.frame_length, 2, generator=torch.Generator().manual_seed(0))
        frames = noise if self._probe is None else self._probe
        metadata = self.info.to_metadata()
        if isinstance(network, Student):
            metadata |= network.lookup(self.info.frame_length).to_metadata()
        content = to_onnx(network, noise, metadata, self.info.description)
        difference = check_against_torch(content, network, frames)
        with replacing(path) as file:
            file.write(content)
        return difference


def _rebuilt(info: ModelInfo, path: Path) -> nn.Module:
    options = dict(info.network)
    if (name := str(options.pop("name", None))) not in NETWORKS:
        raise AmcError(f"{path.name} cannot be loaded into PyTorch: its network, {name}, is not built in.")
    try:
        return NETWORKS[name](info.labels, info.frame_length, **options)
    except TypeError:
        raise AmcError(f"{path} has damaged metadata: they do not describe a {name} network.") from None


def load_model(model: str | os.PathLike[str], network: NetworkBuilder | None = None) -> Model:
    """A shipped or exported model as a trainable module. One of your own networks needs its `network` again."""
    classifier = Classifier(model)
    info, path = classifier.info, classifier.path
    add_constellations(info.recipe.get("data", {}))
    module = network(info.labels, info.frame_length) if network else _rebuilt(info, path)
    stored = {weights.name: weights for weights in onnx.load(path, load_external_data=False).graph.initializer}
    for name, tensor in module.state_dict().items():
        if name.endswith("num_batches_tracked"):
            continue
        if name not in stored or tuple(stored[name].dims) != tensor.shape or stored[name].external_data:
            raise AmcError(f"{path} has no weights for {name} of shape {list(tensor.shape)}.")
        tensor.copy_(torch.tensor(onnx.numpy_helper.to_array(stored[name])))
    return Model(module, info).eval()
