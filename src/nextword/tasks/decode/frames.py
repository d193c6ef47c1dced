"""A recogniser's output as probabilities, whether it gives those, their logarithms or logits."""

import math
from typing import Any

import numpy as np

from nextword.core.arrays import Array, Floats
from nextword.core.errors import NextwordError
from nextword.jit.kernels import kernel

Emissions = Any
"""A NumPy array or a tensor, of the shape [frames, labels]."""

_SUM_TOLERANCE = 0.02  # Half precision is this coarse.


def as_array(emissions: Emissions, name: str) -> Array:
    if hasattr(emissions, "detach"):  # NumPy has no bfloat16, no gradients and no GPU.
        emissions = emissions.detach().float().cpu()
    try:
        array = np.asarray(emissions)
    except ValueError:
        array = np.array(None)
    if array.dtype.kind not in "fiu":
        raise NextwordError(f"{name} must be an array of numbers, of the shape [frames, labels].")
    return array


def relative_probabilities(frames: Array, first_frame: int, name: str) -> Floats:
    """In each frame, the probabilities divided by the largest.

    Each frame is recognised alone, so the result does not depend on how a stream is cut.
    """
    logs = frames.astype(np.float32, order="C")
    if (bad := _make_relative(logs)) >= 0:
        raise NextwordError(
            f"{name} has NaN or no finite maximum in frame {first_frame + bad:,}, counting from 0. "
            "Check the recogniser's input, and its precision: float16 can overflow."
        )
    return np.exp(logs, out=logs)


@kernel
def _make_relative(frames: Floats) -> int:
    """Make each row logarithms with a maximum of zero. Return the first bad row, or else -1."""
    for at in range(len(frames)):
        row = frames[at]
        best, worst, total = row[0], row[0], np.float32(0)
        for value in row:
            best, worst, total = max(best, value), min(worst, value), total + value
        if not (math.isfinite(best) and total < math.inf):
            return at
        is_probability = worst >= 0 and abs(total - 1) < _SUM_TOLERANCE
        for column in range(len(row)):
            row[column] = math.log(row[column] / best) if is_probability else row[column] - best
    return -1
