"""The task of predicting a target from its source."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor
from torch.nn import functional

from nextword.core.arrays import Ints
from nextword.core.model import Model
from nextword.neural.candidates import Candidates
from nextword.neural.devices import training_dtype
from nextword.neural.seq2seq.data import Data
from nextword.neural.seq2seq.network import Network
from nextword.neural.seq2seq.planning import Plan
from nextword.neural.seq2seq.scoring import decoder_inputs, force
from nextword.neural.seq2seq.sequences import batches_by_length
from nextword.neural.trainer import Validation
from nextword.neural.weights import Weights
from nextword.text.vocabulary import END, UNKNOWN

X = dict(src=0.3, tgt=0.3, kl=1.0)
_PADDING = -100  # the label that PyTorch's loss leaves out


@dataclass
class Translating:
    """A batch holds pairs of about the same lengths, so that little of it is padding."""

    network: Network
    data: Data
    plan: Plan
    seed: int
    label_smoothing: float
    model: Callable[[Weights, dict[str, Any]], Model]

    def __post_init__(self) -> None:
        sources, targets = self.data.train
        self._dtype = training_dtype(self.network.bias.device, self.network.shape.hidden)
        self._candidates = Candidates(np.bincount(targets.ids, minlength=self.data.outputs), False)
        lengths = sources.lengths + targets.lengths
        most_tokens = int(3 * self.plan.batch * lengths.mean())
        self._epoch = 0
        self._order, self._turns = self._shuffled_pairs(0), np.empty(0, np.int64)
        self._batches = list(batches_by_length(self._order, lengths, self.plan.batch, most_tokens))
        self._epoch = -1
        self.steps_per_epoch = len(self._batches)
        self.validation_cost = self.plan.validation_cost
        self.carried: list[Tensor] = []

    def loss(self, step: int, random: np.random.Generator) -> tuple[Tensor, int]:
        network, dropout, batch = self.network, self.plan.dropout, self._batch_at(step)
        if self.plan.twins:
            batch = np.tile(batch, 2)
        source, source_lengths = self.data.train.sources.padded(batch)
        target, target_lengths = self.data.train.targets.padded(batch)
        is_real = np.arange(len(target))[:, None] < target_lengths
        candidates, corrections, labels = self._candidates.choose(target[:, : len(batch) // (1 + self.plan.twins)], random)
        labels = np.tile(labels, 1 + self.plan.twins)
        inputs = decoder_inputs(target)
        for ids, share in ((source, X["src"]), (inputs, X["tgt"])):
            ids[(random.random(ids.shape) < share * dropout) & (ids != END)] = UNKNOWN

        rows = np.unique(np.concatenate([candidates, source, inputs], axis=None))
        table = network.embeddings.take(network.tensor(rows))

        def embed(ids: Ints) -> Tensor:
            places = network.tensor(np.searchsorted(rows, ids))
            return functional.embedding(places, table).to(self._dtype)

        encoding = network.encode(embed(source), network.tensor(source_lengths), dropout)
        features, _, _ = network.decode(embed(inputs), encoding, dropout)
        bias = network.bias[network.tensor(candidates)] + network.tensor(corrections)
        logits = functional.linear(features, embed(candidates)) + bias
        log_probs = logits.log_softmax(2)
        right = log_probs.gather(2, network.tensor(labels)[..., None])[..., 0]
        losses = -(1 - self.label_smoothing) * right - self.label_smoothing * log_probs.mean(2)
        if self.plan.twins:
            one, other = log_probs.chunk(2, 1)
            losses = losses + (X["kl"] / 2 * ((one.exp() - other.exp()) * (one - other)).sum(2)).repeat(1, 2)
        tokens = int(target_lengths.sum())
        return (losses * network.tensor(is_real)).sum() / tokens, tokens // (1 + self.plan.twins)

    def validate(self) -> Validation:
        chosen = np.linspace(0, len(self.data.valid.sources) - 1, self.plan.valid_pairs, dtype=int)
        sources, targets = (side.select(chosen) for side in self.data.valid)
        forced, tokens = force(self.network, sources, targets, self._dtype), len(targets.ids)
        return Validation(-float(forced.log_probs.sum()) / tokens, int(forced.hits.sum()) / tokens)

    def _batch_at(self, step: int) -> Ints:
        epoch, step = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            self._epoch, self._order = epoch, self._shuffled_pairs(epoch)
            self._turns = np.random.default_rng([self.seed, epoch, 2]).permutation(self.steps_per_epoch)
        return self._order[self._batches[self._turns[step]]]

    def _shuffled_pairs(self, epoch: int) -> Ints:
        sources, targets = self.data.train
        ties = np.random.default_rng([self.seed, epoch, 1]).random(len(sources))
        return np.lexsort((ties, sources.lengths, targets.lengths))
