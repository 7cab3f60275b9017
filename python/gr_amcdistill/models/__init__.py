"""The shipped models. `scripts/rebuild-models` makes each of them again."""

import os
from pathlib import Path

from gr_amcdistill.errors import AmcError
from gr_amcdistill.files import user_path

_FOLDER = Path(__file__).parent


def shipped_models() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.onnx"))


def find_model(model: str | os.PathLike[str]) -> Path:
    """The file of a shipped model's name, or of a path."""
    if isinstance(model, str) and model.strip().lower() in shipped_models():
        return _FOLDER / f"{model.strip().lower()}.onnx"
    path = user_path(model)
    if not path.is_file():
        raise AmcError(f"there is no model file {str(model)!r}. The shipped models are {', '.join(shipped_models())}.")
    return path
