"""Running a trained network: on PyTorch, or in 8 bits on ONNX Runtime."""
