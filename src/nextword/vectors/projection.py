"""Laying out word vectors on a plane."""

import numpy as np

from nextword.core.arrays import Floats
from nextword.vectors.neighbours import unit_rows


def principal_plane(vectors: Floats) -> Floats:
    """The two directions in which the unit vectors vary most. Parallel offsets stay parallel."""
    rows = unit_rows(vectors)
    rows -= rows.mean(0)
    axes = np.linalg.svd(rows, full_matrices=False)[2][:2]
    # An axis could point either way: settle it, so that the picture is the same everywhere.
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(1)])[:, None]
    points: Floats = np.pad(rows @ axes.T, [(0, 0), (0, 2 - len(axes))])
    return points
