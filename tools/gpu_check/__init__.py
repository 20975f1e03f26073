"""Holds the simulator and the compiled kernels against a real GPU; see docs/gpu-check.md."""
