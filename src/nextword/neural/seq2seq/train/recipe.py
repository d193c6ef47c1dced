"""The recipe for training a translator."""

from typing import Any

import numpy as np
import torch

from nextword.core.progress import log
from nextword.loading.load import load_as
from nextword.neural.model import TrainedNetwork
from nextword.neural.runtime.weights import Weights, arrays_of
from nextword.neural.seq2seq.lengths import LengthLimits
from nextword.neural.seq2seq.model import PairLayout, Translator
from nextword.neural.seq2seq.network import Seq2seqNetwork
from nextword.neural.seq2seq.options import Seq2seqOptions
from nextword.neural.seq2seq.sequences import LINE_BREAK
from nextword.neural.seq2seq.shape import Seq2seqShape
from nextword.neural.seq2seq.train import planning
from nextword.neural.seq2seq.train.data import PairData, prepare
from nextword.neural.seq2seq.train.planning import PairPlan
from nextword.neural.seq2seq.train.task import TranslationTask
from nextword.neural.training.planning import Workload
from nextword.neural.training.ranks import RankGroup
from nextword.neural.training.recipe import Recipe
from nextword.neural.training.sampled_softmax import unigram_bias
from nextword.neural.training.session import Session
from nextword.neural.training.task import Task
from nextword.records.pairs import Pairs
from nextword.storage.modelfile import array_checksum


def train_translator(
    session: Session[Translator], pairs: Pairs, valid: Pairs | None, options: Seq2seqOptions
) -> Translator:
    base = None if options.init is None else load_as(Translator, options.init, options)
    given = session.given_shape(base)
    data = prepare(pairs, valid, options, (base.codec, len(base.network.bias)) if base else None)
    return session.run(Seq2seqRecipe(options, pairs, data, base), given, base)


class Seq2seqRecipe(Recipe[Seq2seqShape, PairPlan, Translator]):
    def __init__(
        self, options: Seq2seqOptions, pairs: Pairs, data: PairData, base: Translator | None
    ) -> None:
        self._options, self._data, self._base = options, data, base
        self.plan_class, self.corpus_summary = PairPlan, data.report
        self._lengths, has_lines = LengthLimits.of(data.train), LINE_BREAK in data.train.targets.ids
        if base:
            self._lengths = self._lengths.widened(base.lengths)
            has_lines |= base.layout.multiline_targets
        by_sentence = data.by_sentence and not has_lines
        self._layout = PairLayout(
            options.swap, pairs.columns, has_lines, pairs.is_table, by_sentence
        )

    def identity(self) -> dict[str, Any]:
        data = self._data
        return {
            **data.codec.tokenizer.settings(),
            "the vocabulary checksum": array_checksum(data.codec.vocabulary.to_array()),
            "the corpus checksum": [array_checksum(side.ids) for side in data.train],
            "the validation text checksum": [array_checksum(side.ids) for side in data.valid],
        }

    def workload(self, speed: float, seconds_spent: float) -> Workload:
        data, codec = self._data, self._data.codec
        tokens, valid = (sum(len(side.ids) for side in part) for part in (data.train, data.valid))
        is_characters = codec.tokenizer.is_character_level
        return Workload(tokens, valid, len(codec.vocabulary), is_characters, speed, seconds_spent)

    def choose_shape(self, work: Workload, given: dict[str, Any]) -> Seq2seqShape:
        return planning.choose_shape(self._options, work, given)

    def make_plan(self, work: Workload, shape: Seq2seqShape) -> PairPlan:
        return planning.make_plan(self._options, work, self._data, shape, self._base is not None)

    def announce(self, network: str) -> None:
        pairs, size = self._data.report["pairs"], len(self._data.codec.vocabulary)
        log.info(f"{pairs:,} pairs; vocabulary {size:,}. {network}")
        if self._base and self._base.layout.swap and not self._options.swap:
            log.warning("--init was trained with --swap, and this run is not. Check the direction.")
        if self._layout.multiline_targets:
            log.info(
                r"Targets have line breaks. `translate` prints them as \n, and a backslash as \\."
            )

    def task(
        self, shape: Seq2seqShape, plan: PairPlan, device: torch.device, ranks: RankGroup
    ) -> Task:
        data, options = self._data, self._options
        network = _starting_network(shape, data, self._base).to(device)
        return TranslationTask(network, data, plan, options.seed, options.label_smoothing, ranks)

    def model(self, shape: Seq2seqShape, weights: Weights, history: dict[str, Any]) -> Translator:
        trained = TrainedNetwork(shape, arrays_of(weights))
        return Translator(self._data.codec, trained, self._lengths, self._layout, history)


def _starting_network(
    shape: Seq2seqShape, data: PairData, base: Translator | None
) -> Seq2seqNetwork:
    network = Seq2seqNetwork(shape, len(data.codec.vocabulary), data.outputs)
    targets = data.train.followed_by(data.variants).targets
    network.bias.data = unigram_bias(np.bincount(targets.ids, minlength=data.outputs))
    if base is not None:  # The base model's outputs keep their positions, and the new ones follow.
        weights = base.network.state_dict()
        weights["embeddings.weight"] = weights["embeddings.weight"].cpu()[data.former_ids]
        weights["bias"] = torch.cat([weights["bias"].cpu(), network.bias[len(weights["bias"]) :]])
        network.load_state_dict(weights)
    return network
