"""A training run's state on disk. It holds tensors and plain values only, so loading it runs no code."""

import io
from pathlib import Path
from typing import Any

import torch

from gr_amcdistill.errors import AmcError
from gr_amcdistill.files import replacing

FORMAT_VERSION = 1


def save_checkpoint(path: Path, settings: dict[str, Any], state: dict[str, Any]) -> None:
    content = io.BytesIO()  # PyTorch's own writer hides a full disk behind an error of its own.
    torch.save({"format_version": FORMAT_VERSION, "settings": settings, "state": state}, content)
    with replacing(path) as file:
        file.write(content.getbuffer())


def load_checkpoint(path: Path, settings: dict[str, Any]) -> dict[str, Any]:
    """The saved state, if it belongs to a run with these very settings."""
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
        version, saved, state = content["format_version"], dict(content["settings"]), dict(content["state"])
    except Exception:  # A damaged archive or a refused pickle can raise nearly anything.
        raise AmcError(
            f"{path} is damaged, or is not a gr-amcdistill checkpoint. Move it away to start afresh."
        ) from None
    if version != FORMAT_VERSION:
        raise AmcError(f"{path} has checkpoint format {version}, and this release reads {FORMAT_VERSION}.")
    for name, value in settings.items():
        if (old := saved.get(name)) != value:
            while isinstance(old, dict) and isinstance(value, dict) and old.keys() == value.keys():
                key = next(key for key in value if old[key] != value[key])
                name, old, value = f"{name} {key}", old[key], value[key]
            raise AmcError(
                f"{path} is from a run with {name} {old}, and this one has {value}. "
                "Repeat that run's settings, or move the checkpoint away to start afresh."
            )
    return state
