"""The contract of a model file, and running one in ONNX Runtime."""
