"""Scoring text with a language model's network, whichever library runs it."""

from collections.abc import Iterator

import numpy as np

from nextword.core.arrays import Array, Floats, Ids, Ints
from nextword.core.errors import NextwordError
from nextword.core.parallel import slices
from nextword.neural.runtime.runner import Held, Runner
from nextword.text.vocabulary import END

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


def batches_of_sentences(ids: Ids, most_tokens: int) -> Iterator[tuple[Ints, Array]]:
    """Yield the positions of some sentences, as [sentences, steps], and which are not padding.

    Sentences of similar length go together, so that there is little padding. It comes last in a
    row, where it affects nothing. A sentence longer than `most_tokens` is a batch by itself.
    """
    stops = np.flatnonzero(ids == END) + 1
    lengths = np.diff(stops, prepend=0)
    starts = stops - lengths
    order, done = np.argsort(-lengths, kind="stable"), 0
    while done < len(order):
        longest = lengths[order[done]]
        batch = order[done:][: min(max(most_tokens // longest, 1), _MOST_SENTENCES_PER_BATCH)]
        batch = batch[2 * lengths[batch] > longest]
        is_real = np.arange(longest) < lengths[batch, None]
        yield starts[batch, None] + np.arange(longest) * is_real, is_real
        done += len(batch)
