"""Scoring given targets by teacher forcing, under the exact softmax."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nextword.core.arrays import Doubles, Floats, Ints
from nextword.neural.inference import inference
from nextword.neural.seq2seq.network import Seq2seqNetwork
from nextword.neural.seq2seq.sequences import Sequences, batches_by_length
from nextword.text.vocabulary import END, UNKNOWN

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


@inference
def force_decode(
    network: Seq2seqNetwork,
    sources: Sequences,
    targets: Sequences,
    dtype: torch.dtype = torch.float32,
    keep_attention: bool = False,
) -> ForcedScores:
    forced = ForcedScores(np.empty(len(sources)), np.empty(len(sources), np.int64), {})
    order = np.lexsort((sources.lengths, targets.lengths))
    lengths = sources.lengths + targets.lengths
    for part in batches_by_length(order, lengths, _PAIRS_PER_BATCH, _TOKENS_PER_BATCH):
        batch = order[part]
        target, target_lengths = targets.padded(batch)
        start = network.read(*sources.padded(batch), dtype)
        inputs = network.embed(network.tensor(decoder_inputs(target))).to(dtype)
        features, _, weights = network.decode(inputs, start)
        log_probs, hits = _token_scores(network, features, network.tensor(target))
        is_real = np.arange(len(target))[:, None] < target_lengths
        forced.log_probs[batch] = log_probs.numpy(force=True).sum(0, np.float64, where=is_real)
        forced.hits[batch] = hits.numpy(force=True).sum(0, where=is_real)
        if keep_attention and weights is not None:
            for pair, means in zip(batch.tolist(), weights.mean(1).numpy(force=True), strict=True):
                forced.attention[pair] = means[: targets.lengths[pair], : sources.lengths[pair]]
    return forced


def _token_scores(
    network: Seq2seqNetwork, features: Tensor, target: Tensor
) -> tuple[Tensor, Tensor]:
    """Log-probabilities and hits. Tokens outside the softmax share `<unk>`'s probability evenly."""
    outputs, log_probs = len(network.bias), network.log_probs(features)
    is_novel = (target >= outputs) | (target == UNKNOWN)
    chosen = log_probs.gather(2, target.masked_fill(is_novel, UNKNOWN)[..., None])[..., 0]
    sharers = len(network.embeddings.weight) - outputs + 1
    return chosen - is_novel * math.log(sharers), (chosen == log_probs.amax(2)) & ~is_novel
