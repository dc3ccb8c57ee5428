"""Parakeet TDT: ONNX Runtime on a CPU, torch elsewhere."""
