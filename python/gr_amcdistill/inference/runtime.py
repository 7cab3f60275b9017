"""The one place that imports ONNX Runtime."""

import os
from typing import Any

# Its Linux wheel reports telemetry unless this is set before the first import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime


def open_session(model: bytes | str) -> Any:
    options = onnxruntime.SessionOptions()
    # Its default threads spin while idle, and starve GNU Radio's scheduler.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4  # We report its errors, in one line.
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
