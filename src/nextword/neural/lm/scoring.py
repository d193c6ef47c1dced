"""Scoring text with a language model's network, whichever library runs it."""

from collections.abc import Iterator

import numpy as np

from nextword.core.arrays import Array, Floats, Ints
from nextword.core.errors import NextwordError
from nextword.core.parallel import slices
from nextword.neural.runtime.runner import Held, Runner

_LOGITS_AT_ONCE = 1 << 21
_MOST_SENTENCES_PER_BATCH = 256


def target_scores(runner: Runner, features: Held, targets: Array, tokens: int) -> Floats:
    """Two rows: each target's log-probability, and the logarithm of its softmax's denominator."""

    def score(part: slice) -> list[Floats]:
        return runner.compute("score", features[part], targets[part].astype(np.int64))

    parts = list(slices(len(targets), max(128, _LOGITS_AT_ONCE // tokens)))
    # Fill one array, because small results among large temporaries would fragment the heap.
    scores = np.empty((2, len(targets)), np.float32)
    for part, own in zip(parts, runner.map(score, parts), strict=True):
        if [each.shape for each in own] != [targets[part].shape] * 2:
            raise NextwordError("This model's graph is damaged. Convert the original model again.")
        scores[:, part] = own
    return scores


def batches_of_sentences(lengths: Ints, most_tokens: int) -> Iterator[Ints]:
    """Batch sentences of similar length, longest first, so that there is little padding."""
    order, start = np.argsort(-lengths, kind="stable"), 0
    while start < len(order):
        size = min(max(most_tokens // lengths[order[start]], 1), _MOST_SENTENCES_PER_BATCH)
        batch = order[start : start + size]
        batch = batch[2 * lengths[batch] > lengths[batch[0]]]
        yield batch
        start += len(batch)
