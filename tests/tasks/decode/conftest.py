import numpy as np
import pytest


@pytest.fixture
def spoken():
    """Makes logits for a list of columns. Of a pair of columns, the first is a bit likelier."""

    def spoken(columns, width, blank=0):
        frames = np.full((2 * len(columns), width), -12.0)
        frames[1::2, blank] = 0
        for at, column in enumerate(columns):
            frames[2 * at, list(np.atleast_1d(column))] = [0, -0.3][: np.size(column)]
        return frames

    return spoken
