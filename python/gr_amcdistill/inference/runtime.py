"""The one place that imports ONNX Runtime."""

import os
import re
from typing import Any

# Its Linux wheel reports telemetry unless this is set before the first import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

from gr_amcdistill.errors import AmcError, check_choice, check_whole

_SUFFIX = "ExecutionProvider"


def _provider(name: str) -> str:
    """Azure's is left out, as it runs a model over the network."""
    known = [each.removesuffix(_SUFFIX) for each in onnxruntime.get_all_providers() if not each.startswith("Azure")]
    chosen = check_choice("execution provider", re.sub(f"(?i){_SUFFIX}$", "", str(name).strip()), known)
    if chosen not in (here := [each for each in known if each + _SUFFIX in onnxruntime.get_available_providers()]):
        remedy = "onnxruntime-gpu" if chosen in ("CUDA", "Tensorrt") else f"a build with {chosen}"
        raise AmcError(
            f"this ONNX Runtime has no {chosen} provider, only {', '.join(here)}. Install {remedy} in its place."
        )
    return chosen + _SUFFIX


def open_session(model: bytes | str, threads: int = 1, provider: str = "CPU") -> Any:
    options, wanted = onnxruntime.SessionOptions(), _provider(provider)
    # Its default threads spin while idle, and starve GNU Radio's scheduler.
    options.intra_op_num_threads, options.inter_op_num_threads = check_whole("threads", threads, 1, 256), 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4  # We report its errors, in one line.
    session = onnxruntime.InferenceSession(model, options, providers=[wanted])
    if session.get_providers()[0] != wanted:  # It would go on with the processor, and say nothing.
        raise AmcError(
            f"the {wanted.removesuffix(_SUFFIX)} provider did not start: its device or its libraries are missing."
        )
    return session
