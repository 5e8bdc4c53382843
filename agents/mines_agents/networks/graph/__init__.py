"""The graph network, in PyTorch, in Numba and in ONNX."""
