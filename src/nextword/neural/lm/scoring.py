"""Scoring text with a language model's network, whichever library runs it."""

import numpy as np

from nextword.core.arrays import Array, Floats
from nextword.core.parallel import slices
from nextword.neural.runtime.runner import Held, Runner

_LOGITS_AT_ONCE = 1 << 21


def target_log_probs(runner: Runner, features: Held, targets: Array, tokens: int) -> Floats:
    """The log-probability of each target, given [count, features] and the vocabulary's size."""

    def score(part: slice) -> Floats:
        return runner.compute("score", features[part], targets[part].astype(np.int64))[0]

    parts = list(slices(len(targets), max(128, _LOGITS_AT_ONCE // tokens)))
    # Fill one array, because small results among large temporaries would fragment the heap.
    log_probs = np.empty(len(targets), np.float32)
    for part, scores in zip(parts, runner.map(score, parts), strict=True):
        log_probs[part] = scores
    return log_probs
