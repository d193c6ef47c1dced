"""Laying out word vectors on a plane."""

import numpy as np

from nextword.core.arrays import Floats
from nextword.vectors.neighbours import unit_rows


def principal_plane(vectors: Floats) -> Floats:
    """Project the unit vectors on two principal components. Parallel offsets stay parallel."""
    rows = unit_rows(vectors)
    rows -= rows.mean(0)
    axes = np.linalg.svd(rows, full_matrices=False)[2][:2]
    # The sign of an axis is arbitrary. Fix it, so that the picture is the same everywhere.
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(1)])[:, None]
    points: Floats = np.pad(rows @ axes.T, [(0, 0), (0, 2 - len(axes))])
    return points
