"""The ONNX Runtime backend for CPU inference."""
