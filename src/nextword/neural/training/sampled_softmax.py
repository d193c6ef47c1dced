"""The sampled softmax: which tokens a training step scores, and how their logits are corrected.

A step takes the commonest tokens, those in its batch, and some sampled by frequency. Lowering
each logit by the log of its token's inclusion probability makes the softmax over them a consistent
estimate of the exact one (Bengio and Senécal 2008).
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nextword.core.arrays import Array, Floats, Ints

_COMMONEST, _DRAWN = 128, 256
_SIZE_STEP = 128  # Sizes are rounded up, because the matrix library compiles code for each.
USUAL_COUNT = 850
LARGEST_EXACT = 2000
"""Up to this vocabulary size, sampling would save little."""


class Candidates:
    def __init__(self, counts: Array, is_exact: bool) -> None:
        self.is_exact = is_exact or len(counts) <= LARGEST_EXACT
        shares = (counts + 0.5) / (counts + 0.5).sum()
        self._log_miss = np.log1p(-shares)
        self._weights = (shares**0.6).astype(np.float32)
        self._weights[np.argsort(-counts, kind="stable")[:_COMMONEST]] = np.inf

    def choose(self, text: Array, random: np.random.Generator) -> tuple[Ints, Floats, Ints]:
        """The candidates' ids, their corrections, and the text as positions among them."""
        size = len(self._weights)
        if not self.is_exact:
            # Priority sampling (Duffield et al. 2007) has a fixed size and known probabilities.
            priorities = self._weights / (1 - random.random(size, np.float32))
            priorities[text] = np.inf
            wanted = np.count_nonzero(priorities == np.inf) + _DRAWN
            count = -(-wanted // _SIZE_STEP) * _SIZE_STEP
            if count < size:
                threshold = np.partition(priorities, -count - 1)[-count - 1]
                rows = np.flatnonzero(priorities > threshold)
                not_drawn = 1 - np.minimum(self._weights[rows] / threshold, 1)
                chances = 1 - not_drawn * np.exp(text.size * self._log_miss[rows])
                return rows, -np.log(chances).astype(np.float32), np.searchsorted(rows, text)
        return np.arange(size), np.zeros(size, np.float32), text.astype(np.int64)


def sampled_softmax_loss(
    features: Tensor,  # [steps, batch, size]
    embeddings: Tensor,  # [candidates, size]
    bias: Tensor,  # [candidates], with the corrections added
    labels: Tensor,  # [steps, batch], as positions among the candidates
    label_smoothing: float = 0.0,
) -> Tensor:
    """The mean cross-entropy under a softmax over the candidates."""
    logits = functional.linear(features.flatten(0, 1), embeddings.to(features.dtype)) + bias
    return functional.cross_entropy(logits, labels.flatten(), label_smoothing=label_smoothing)


def unigram_bias(counts: Array, impossible: Sequence[int] = ()) -> Tensor:
    """The initial softmax bias, with which an untrained network predicts unigram frequencies."""
    counts = counts + 0.1
    counts[list(impossible)] = 1e-9
    return torch.tensor(np.log(counts / counts.sum()), dtype=torch.float32)
