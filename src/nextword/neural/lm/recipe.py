"""The recipe for training a neural language model of any architecture."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from nextword.core.errors import NextwordError
from nextword.core.progress import log
from nextword.loading.load import load_as
from nextword.neural.lm import planning
from nextword.neural.lm.attention.training import fitted_pointer
from nextword.neural.lm.model import NeuralModel
from nextword.neural.lm.network import LmNetwork
from nextword.neural.lm.options import NeuralOptions
from nextword.neural.lm.planning import TextPlan
from nextword.neural.lm.shape import LmShape
from nextword.neural.lm.task import RunningTextTask
from nextword.neural.lm.texts import Texts, read_texts
from nextword.neural.model import TrainedNetwork
from nextword.neural.runtime.weights import Weights, arrays_of
from nextword.neural.training.planning import Workload
from nextword.neural.training.ranks import RankGroup
from nextword.neural.training.recipe import Recipe
from nextword.neural.training.sampled_softmax import unigram_bias
from nextword.neural.training.session import Session
from nextword.neural.training.task import Task
from nextword.records.source import Source
from nextword.storage.modelfile import array_checksum
from nextword.text.model import EmbeddingModel
from nextword.text.vocabulary import START, UNKNOWN

_LEAST_GAIN = 0.01  # This is in nats per token.
_START_BIAS = -100.0  # This is the bias of <s>, which is never predicted.


def train_language_model(
    session: Session[NeuralModel], source: Source, valid: Source | None, options: NeuralOptions
) -> NeuralModel:
    model_class = session.model_class
    base = None if options.init is None else load_as(NeuralModel, options.init, options)
    vectors = None if options.vectors is None else load_as(EmbeddingModel, options.vectors)
    if base and (vectors is not None or base.kind != model_class.kind):
        raise NextwordError(
            f"--init holds a {base.kind} model, with embeddings of its own. "
            f"Fine-tune it with `train {base.kind}`, and without --vectors."
        )
    given = session.given_shape(base)
    if vectors is not None:
        size = vectors.vectors.shape[1]
        if given.setdefault("embedding", size) != size:
            raise NextwordError(
                f"--embedding is {options.embedding}, but --vectors have {size} dimensions. "
                "Leave out --embedding."
            )
    texts = read_texts(source, valid, options, base)
    return session.run(LmRecipe(model_class, options, texts, base, vectors), given, base)


@dataclass
class LmRecipe(Recipe[LmShape, TextPlan, NeuralModel]):
    model_class: type[NeuralModel]
    options: NeuralOptions
    texts: Texts
    base: NeuralModel | None
    vectors: EmbeddingModel | None

    def __post_init__(self) -> None:
        self._corpus = self.texts.corpus
        self.plan_class, self.corpus_summary = TextPlan, self._corpus.summary()

    def identity(self) -> dict[str, Any]:
        vectors = None if self.vectors is None else array_checksum(self.vectors.vectors)
        return {
            **self._corpus.identity(),
            "the validation text checksum": array_checksum(self.texts.valid),
            "--vectors checksum": vectors,
        }

    def workload(self, speed: float, seconds_spent: float) -> Workload:
        sizes = len(self.texts.train), len(self.texts.valid) - 1, len(self._corpus.vocabulary)
        return Workload(*sizes, self._corpus.tokenizer.is_character_level, speed, seconds_spent)

    def choose_shape(self, work: Workload, given: dict[str, Any]) -> LmShape:
        shape_class: type[LmShape] = self.model_class.shape_class
        width = planning.choose_width(self.options, work)
        return shape_class.choose(width, work.is_characters, given)

    def make_plan(self, work: Workload, shape: LmShape) -> TextPlan:
        return planning.make_plan(self.options, work, shape, self.base is not None)

    def announce(self, network: str) -> None:
        counts = self._corpus.counts
        log.info(
            f"{counts.sum():,} tokens, {counts[UNKNOWN] / counts.sum():.1%} of them unknown; "
            f"vocabulary {len(counts):,}. {network}"
        )

    def task(self, shape: LmShape, plan: TextPlan, device: torch.device, ranks: RankGroup) -> Task:
        network = _starting_network(shape, self.texts, self.base, self.vectors).to(device)
        is_exact = self.options.softmax == "exact"
        return RunningTextTask(network, self.texts, plan, self.options.seed, is_exact, ranks)

    def model(self, shape: LmShape, weights: Weights, history: dict[str, Any]) -> NeuralModel:
        weights["bias"][START] = _START_BIAS
        text = self._corpus.tokenizer, self._corpus.vocabulary
        return self.model_class(*text, TrainedNetwork(shape, arrays_of(weights)), history)

    def finished(self, model: NeuralModel, plan: TextPlan) -> NeuralModel:
        """Fit a pointer, and keep it if it helps."""
        is_wanted = getattr(self.options, "attention", False)
        if not plan.attention_steps or is_wanted is False:
            if is_wanted:
                log.warning("There is too little validation text to train attention on.")
            if is_wanted is not False and self.base and (old := self.base.pointer):
                model.pointer = model.pointer_with(old.window, old.weights)
            return model
        passage = model.passage_of(self.texts.valid[: plan.attention_tokens + 1])
        blank = model.pointer_with(plan.attention_window)
        pointer, before, after = fitted_pointer(
            model.runner, blank, passage, plan.attention_steps, self.options.seed
        )
        if is_wanted or after < before - _LEAST_GAIN:
            model.pointer, model.history["attention_gain"] = pointer, -math.expm1(after - before)
            log.info(
                f"Attention lowers held-out perplexity by {model.history['attention_gain']:.1%}."
            )
        else:
            log.info("Attention to earlier tokens gains less than 1%, so the model has none.")
        return model


def _starting_network(
    shape: LmShape, texts: Texts, base: NeuralModel | None, vectors: EmbeddingModel | None
) -> LmNetwork:
    vocabulary = texts.corpus.vocabulary
    network = LmNetwork(shape, len(vocabulary))
    if base is not None:
        network.load_state_dict(base.network.state_dict())
        return network
    network.bias.data = unigram_bias(texts.expected_counts(), impossible=[START])
    if vectors is not None:
        rows = vectors.vocabulary.encode(vocabulary.tokens, missing=-1)
        found, table = vectors.vectors[rows[rows >= 0]], network.embeddings.weight
        if not found.any():
            raise NextwordError(
                "No word of the corpus is in --vectors. Check their case and language."
            )
        log.info(f"{len(found):,} of {len(rows):,} embeddings start from the vectors.")
        # Vectors from different tools differ widely in scale.
        scale = float(table.std()) / np.sqrt(np.square(found).mean())
        table[torch.from_numpy(rows >= 0)] = torch.tensor(found * scale)
    return network
