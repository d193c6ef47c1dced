"""Compiling kernels with Numba, and the low-level operations that kernels use."""
