"""The task of predicting a target from its source.

It has no R-Drop and no subword sampling, because they do not raise BLEU for the same training time.
"""

from dataclasses import dataclass

import numpy as np
from torch import Tensor
from torch.nn import functional

from nextword.core.arrays import Ints
from nextword.neural.devices import training_dtype
from nextword.neural.layers.basic import LARGEST_ALPHABET
from nextword.neural.runtime.on_torch import TorchRunner
from nextword.neural.seq2seq.decoding.scoring import decoder_inputs, force_decode
from nextword.neural.seq2seq.decoding.steps import Decoder
from nextword.neural.seq2seq.network import Seq2seqNetwork
from nextword.neural.seq2seq.sequences import batches_by_length
from nextword.neural.seq2seq.train.data import PairData
from nextword.neural.seq2seq.train.planning import PairPlan
from nextword.neural.training.ranks import RankGroup
from nextword.neural.training.sampled_softmax import Candidates, sampled_softmax_loss
from nextword.neural.training.task import TokenTask, Validation
from nextword.text.vocabulary import END, UNKNOWN

_TOKEN_DROPOUT = 0.3  # This is a fraction of the dropout rate.
_VARIANT_EPOCHS = 1 / 3
_PADDING = -100  # PyTorch's loss ignores this label.


@dataclass
class TranslationTask(TokenTask):
    """A batch holds pairs of about the same lengths, so that little of it is padding."""

    network: Seq2seqNetwork
    data: PairData
    plan: PairPlan
    seed: int
    label_smoothing: float
    ranks: RankGroup

    def __post_init__(self) -> None:
        sources, targets = self._examples = self.data.train.followed_by(self.data.variants)
        self.network.precision = training_dtype(self.network.bias.device, self.network.shape.hidden)
        self._candidates = Candidates(np.bincount(targets.ids, minlength=self.data.outputs), False)
        lengths = sources.lengths + targets.lengths
        most_tokens = int(3 * self.plan.batch * lengths.mean())
        order = self._sorted_pairs(np.random.default_rng(0))
        self._parts = list(batches_by_length(order, lengths, self.plan.batch, most_tokens))
        self._batches: dict[int, list[Ints]] = {}  # This holds only the current epoch.
        self.steps_per_epoch = len(self._parts)
        self.validation_cost = self.plan.validation_cost
        self.carried: list[Tensor] = []

    def loss(self, step: int, random: np.random.Generator) -> tuple[Tensor, int]:
        network, dropout, batch = self.network, self.plan.dropout, self._batch_at(step)
        source, source_lengths = self._examples.sources.padded(batch)
        target, target_lengths = self._examples.targets.padded(batch)
        candidates, corrections, labels = self._candidates.choose(target, random)
        labels[np.arange(len(target))[:, None] >= target_lengths] = _PADDING
        inputs = decoder_inputs(target)
        if self.data.outputs > LARGEST_ALPHABET:
            for ids in (source, inputs):
                ids[(random.random(ids.shape) < _TOKEN_DROPOUT * dropout) & (ids != END)] = UNKNOWN

        rows = np.unique(np.concatenate([candidates, source, inputs], axis=None))
        table = network.embeddings.take(network.tensor(rows))
        share, weight = self.ranks.share_of(len(batch))
        source, inputs, labels = source[:, share], inputs[:, share], labels[:, share]

        def embed(ids: Ints) -> Tensor:
            places = network.tensor(np.searchsorted(rows, ids))
            return functional.embedding(places, table).to(network.precision)

        start = network.encode(embed(source), network.tensor(source_lengths[share]), dropout)
        features, _, _ = network.decode(embed(inputs), start, dropout)
        bias = network.bias[network.tensor(candidates)] + network.tensor(corrections)
        loss = sampled_softmax_loss(
            features, embed(candidates), bias, network.tensor(labels), self.label_smoothing
        )
        tokens = int(target_lengths.sum())
        return loss * (weight * int(target_lengths[share].sum()) / tokens), tokens

    def validate(self) -> Validation:
        chosen = np.linspace(0, len(self.data.valid.sources) - 1, self.plan.valid_pairs, dtype=int)
        sources, targets = (side.select(chosen) for side in self.data.valid)
        decoder = Decoder(TorchRunner(self.network), self.network.shape)
        forced, tokens = force_decode(decoder, sources, targets), len(targets.ids)
        return Validation(-float(forced.log_probs.sum()) / tokens, int(forced.hits.sum()) / tokens)

    def _batch_at(self, step: int) -> Ints:
        epoch, step = divmod(step, self.steps_per_epoch)
        if epoch not in self._batches:
            random = np.random.default_rng([self.seed, epoch, 1])
            order, shuffled = self._sorted_pairs(random), random.permutation(len(self._parts))
            self._batches = {epoch: [order[self._parts[at]] for at in shuffled]}
        return self._batches[epoch][step]

    def _sorted_pairs(self, random: np.random.Generator) -> Ints:
        """One epoch's pairs. A pair that has a variant is replaced by it in some epochs."""
        chosen, originals = np.arange(len(self.data.train.sources)), self.data.originals
        (used,) = np.nonzero(random.random(len(originals)) < _VARIANT_EPOCHS)
        chosen[originals[used]] = len(chosen) + used
        source_lengths, target_lengths = (side.lengths[chosen] for side in self._examples)
        return chosen[np.lexsort((random.random(len(chosen)), source_lengths, target_lengths))]
