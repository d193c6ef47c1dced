"""Weights in 8 bits. Each row of a matrix is kept as integers from -127 to 127, and one scale."""

import numpy as np

from nextword.core.arrays import Array

SCALES = ".scales"
"""A matrix's scales are stored under its name with this suffix."""


def quantized(weights: dict[str, Array]) -> dict[str, Array]:
    """Biases are few, and stay as they are."""
    result = dict(weights)
    for name, matrix in weights.items():
        if matrix.ndim == 2:
            scales = np.maximum(np.abs(matrix).max(1) / 127, np.finfo(np.float32).tiny)
            result[name] = np.rint(matrix / scales[:, None]).astype(np.int8)
            result[name + SCALES] = scales
    return result


def dequantized(weights: dict[str, Array]) -> dict[str, Array]:
    return {
        name: array * weights[name + SCALES][:, None] if array.dtype == np.int8 else array
        for name, array in weights.items()
        if not name.endswith(SCALES)
    }
