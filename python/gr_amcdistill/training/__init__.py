"""Networks, losses, the training loop and export. The only part of the package that needs PyTorch."""

from importlib.util import find_spec

from gr_amcdistill.errors import AmcError

if missing := [name for name in ("torch", "onnx", "onnxscript") if not find_spec(name)]:
    raise AmcError(f"training needs {', '.join(missing)}. In the source folder, run: pip install '.[train]'")
