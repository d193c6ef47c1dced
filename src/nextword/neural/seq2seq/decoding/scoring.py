"""Scoring given targets by teacher forcing, under the exact softmax."""

from collections import deque
from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Array, Doubles, Floats, Ints
from nextword.core.parallel import slices
from nextword.neural.seq2seq.decoding.steps import Decoder, source_batches
from nextword.neural.seq2seq.sequences import Sequences
from nextword.text.vocabulary import END

_PAIRS_PER_BATCH, _TOKENS_PER_BATCH = 64, 2048


class ForcedScores(NamedTuple):
    """The results of teacher forcing, with one entry for each pair."""

    log_probs: Doubles
    hits: Ints
    """The number of target tokens that were the network's top prediction."""
    attention: dict[int, Floats]
    """The mean of the last layer's heads, if requested: [target tokens, source tokens]."""


def decoder_inputs(targets: Ints) -> Ints:
    """Shift the targets by one step, so that each starts with `END`, as in a language model."""
    return np.concatenate([np.full_like(targets[:1], END), targets[:-1]])


def force_decode(
    decoder: Decoder, sources: Sequences, targets: Sequences, keep_attention: bool = False
) -> ForcedScores:
    forced = ForcedScores(np.empty(len(sources)), np.empty(len(sources), np.int64), {})
    runner = decoder.runner

    def score(batch: Ints) -> None:
        target, target_lengths = targets.padded(batch)
        context, inputs = decoder.start(sources, batch), decoder_inputs(target)
        log_probs, hits = np.empty(target.shape), np.empty(target.shape, np.int64)
        attention: list[Array] = []
        for part in slices(len(target), len(target) if runner.reads_whole_targets else 1):
            features, context, weights = decoder.read(inputs[part], context)
            scores = runner.compute("score", features, target[part].ravel())
            log_probs[part], hits[part] = (each.reshape(-1, len(batch)) for each in scores)
            attention += [runner.fetch(weights)] if keep_attention else []
        is_real = np.arange(len(target))[:, None] < target_lengths
        # A cumulative sum adds in the same order whatever the batch's shape.
        forced.log_probs[batch] = log_probs.cumsum(0)[target_lengths - 1, np.arange(len(batch))]
        forced.hits[batch] = hits.sum(0, where=is_real)
        if keep_attention:
            for pair, means in zip(batch.tolist(), np.concatenate(attention, 1), strict=True):
                forced.attention[pair] = means[: targets.lengths[pair], : sources.lengths[pair]]

    lengths = sources.lengths + targets.lengths
    batches = source_batches(sources, lengths, _PAIRS_PER_BATCH, _TOKENS_PER_BATCH)
    deque(runner.map(score, batches), maxlen=0)
    return forced
