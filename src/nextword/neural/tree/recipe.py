"""The recipe for training a recursive network: its data, its plan and its task."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nextword.core.arrays import Floats
from nextword.core.errors import NextwordError
from nextword.core.progress import log
from nextword.loading.load import load_as
from nextword.neural.model import TrainedNetwork
from nextword.neural.runtime.on_torch import TorchRunner
from nextword.neural.runtime.weights import Weights, arrays_of
from nextword.neural.training.planning import Plan, Workload, likely_length, with_given
from nextword.neural.training.ranks import RankGroup
from nextword.neural.training.recipe import Recipe
from nextword.neural.training.session import Session
from nextword.neural.training.task import Task, Validation
from nextword.neural.tree import parser
from nextword.neural.tree.forest import NO_CLASS, Forest, stem_of, words_of
from nextword.neural.tree.model import TreeModel, in_order, node_probabilities
from nextword.neural.tree.network import TreeNetwork
from nextword.neural.tree.options import TreeOptions
from nextword.neural.tree.shape import TreeShape
from nextword.records.source import Source
from nextword.records.trees import Tree, read_trees
from nextword.storage.modelfile import array_checksum
from nextword.text.model import EmbeddingModel
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.vocabulary import SPECIAL_TOKENS, UNKNOWN, Vocabulary

_HELD_OUT_EVERY, _FEWEST_TO_HOLD_OUT = 20, 1000
_MOST_LABELS, _MOST_VECTORS = 1000, 60_000
_HIDDEN, _BATCH, _EPOCHS, _FEWEST_STEPS = 128, 48, 5, 300
_LEARNING = {"rate": 0.008, "dropout": 0.5, "weight_decay": 0.1}
_WORD_DROPOUT, _ROOT_WEIGHT, _VECTOR_LENGTH = 0.05, 3.0, 3.0


def train_recursive_network(
    session: Session[TreeModel], source: Source, valid: Source | None, options: TreeOptions
) -> TreeModel:
    opening = replace(options, lowercase=False)
    base = None if options.init is None else load_as(TreeModel, options.init, opening)
    vectors = None if options.vectors is None else load_as(EmbeddingModel, options.vectors)
    if base and vectors is not None:
        raise NextwordError("--init has word vectors of its own. Leave out --vectors.")
    trees = read_trees(source, base.labels if base else ())
    labels = in_order(label for tree in trees for label in tree.labels if label)
    if base and not set(labels) <= set(base.labels):
        raise NextwordError(
            f"{source} has labels that --init lacks. Its labels are: {', '.join(base.labels)}."
        )
    if not (base or 2 <= len(labels) <= _MOST_LABELS):
        raise NextwordError(
            f"{source} has {len(labels):,} different labels. Give from 2 to {_MOST_LABELS:,}."
        )
    if valid:
        held_out = read_trees(valid, labels)
    elif len(held_out := trees) >= _FEWEST_TO_HOLD_OUT:
        held_out = trees[::_HELD_OUT_EVERY]
        del trees[::_HELD_OUT_EVERY]
        log.info(f"Holding out {len(held_out):,} trees for validation.")
    recipe = TreeRecipe(options, trees, held_out, base.labels if base else labels, base, vectors)
    return session.run(recipe, session.given_shape(base), base)


class TreeRecipe(Recipe[TreeShape, Plan, TreeModel]):
    def __init__(
        self,
        options: TreeOptions,
        trees: list[Tree],
        valid: list[Tree],
        labels: list[str],
        base: TreeModel | None,
        vectors: EmbeddingModel | None,
    ) -> None:
        self._options, self._labels, self._base, self._vectors = options, labels, base, vectors
        self._tokenizer = base.tokenizer if base else Tokenizer(options.lowercase)
        words = words_of(trees, self._tokenizer)
        self._vocabulary = base.vocabulary if base else self._vocabulary_of(words)
        self._train, self._valid = (
            Forest.of(each, self._tokenizer, self._vocabulary, labels) for each in (trees, valid)
        )
        if (self._valid.classes == NO_CLASS).all():
            raise NextwordError(f"No validation tree has any of the labels {', '.join(labels)}.")
        symbols = parser.symbols_of(words, self._train.ids[self._train.heights == 0, 0])
        self._parser = base.parser_weights if base else parser.trained_parser(trees, symbols)
        self.plan_class, self.corpus_summary = Plan, {"trees": len(trees), "words": len(words)}

    def _vocabulary_of(self, words: list[str]) -> Vocabulary:
        """The words by frequency, their stems, and the commonest words that have given vectors."""
        counts = Counter(words).most_common(self._options.max_vocab)
        kept = [word for word, count in counts if count >= (self._options.min_count or 1)]
        given = () if self._vectors is None else islice(self._vectors.vocabulary, _MOST_VECTORS)
        others = map(self._tokenizer.normalise, given)
        return Vocabulary.of(dict.fromkeys([*SPECIAL_TOKENS, *kept, *map(stem_of, kept), *others]))

    def identity(self) -> dict[str, Any]:
        arrays = (array for forest in (self._train, self._valid) for array in vars(forest).values())
        vectors = None if self._vectors is None else array_checksum(self._vectors.vectors)
        return {
            "the corpus checksum": list(map(array_checksum, arrays)),
            "--vectors checksum": vectors,
        }

    def workload(self, speed: float, seconds_spent: float) -> Workload:
        return Workload(
            len(self._train.ids),
            len(self._valid.ids),
            len(self._vocabulary),
            False,
            speed,
            seconds_spent,
        )

    def choose_shape(self, work: Workload, given: dict[str, Any]) -> TreeShape:
        size = None if self._vectors is None else self._vectors.vectors.shape[1]
        chosen: dict[str, Any] = {"cell": "lstm", "hidden": _HIDDEN, **given}
        return TreeShape(**chosen, classes=len(self._labels), pretrained=size)

    def make_plan(self, work: Workload, shape: TreeShape) -> Plan:
        options, trees = self._options, len(self._train)
        batch = options.batch or min(_BATCH, max(trees // 16, 2))
        most_epochs = options.epochs or max(_EPOCHS, _FEWEST_STEPS * batch // trees)
        seconds, _ = likely_length(options, work, most_epochs, 6 * shape.gates * shape.hidden**2)
        learning: dict[str, Any] = with_given(_LEARNING, options, self._base is not None)
        cost = len(self._valid) / batch / 3
        return Plan(
            seconds,
            most_epochs,
            batch,
            validations=min(most_epochs, 5),
            validation_cost=cost,
            **learning,
        )

    def announce(self, network: str) -> None:
        log.info(f"{len(self._train):,} trees; vocabulary {len(self._vocabulary):,}. {network}")

    def task(self, shape: TreeShape, plan: Plan, device: torch.device, ranks: RankGroup) -> Task:
        network = TreeNetwork(shape, len(self._vocabulary))
        if self._base:
            network.load_state_dict(self._base.network.state_dict())
        else:  # A token that training never meets must add nothing.
            network.embeddings.weight[
                torch.from_numpy(np.setdiff1d(range(len(self._vocabulary)), self._train.ids))
            ] = 0
        if self._vectors is not None and network.pretrained is not None:
            network.pretrained.copy_(torch.from_numpy(_rows_for(self._vocabulary, self._vectors)))
        return TreeTask(
            network.to(device), self._train, self._valid, plan, self._options.seed, ranks
        )

    def model(self, shape: TreeShape, weights: Weights, history: dict[str, Any]) -> TreeModel:
        trained = TrainedNetwork(shape, arrays_of(weights))
        return TreeModel(
            self._tokenizer, self._vocabulary, trained, self._labels, self._parser, history
        )


def _rows_for(vocabulary: Vocabulary, vectors: Any) -> Floats:
    """Each word's vector, centred and scaled, or else zeros."""
    rows = np.zeros((len(vocabulary), vectors.vector_size), np.float32)
    known = [at for at, word in enumerate(vocabulary) if " " not in word and word in vectors]
    if len(known) < 2:
        raise NextwordError("No word of the trees is in --vectors. Check their language.")
    found = vectors[[vocabulary[at] for at in known]]
    found = found - found.mean(0)
    rows[known] = found / (np.linalg.norm(found, axis=1, keepdims=True) + 1e-9) * _VECTOR_LENGTH
    return rows


@dataclass
class TreeTask(Task):
    """Label every node that has a label. A root counts more, since it is what most users want."""

    unit = "trees"

    network: TreeNetwork
    train: Forest
    valid: Forest
    plan: Plan
    seed: int
    ranks: RankGroup

    def __post_init__(self) -> None:
        self.steps_per_epoch = math.ceil(len(self.train) / self.plan.batch)
        self.validation_cost, self.carried = self.plan.validation_cost, []
        self._weights = (self.train.classes != NO_CLASS).astype(np.float32)
        self._weights[self.train.offsets[1:] - 1] *= _ROOT_WEIGHT
        self._weight_per_tree = float(self._weights.sum()) / len(self.train)

    def loss(self, step: int, random: np.random.Generator) -> tuple[Tensor, int]:
        epoch, step = divmod(step, self.steps_per_epoch)
        order = np.random.default_rng([self.seed, epoch, 1]).permutation(len(self.train))
        batch = order[step :: self.steps_per_epoch]
        share, weight = self.ranks.share_of(len(batch))
        levels, tensor = self.train.levels(batch[share]), self.network.tensor
        ids = self.train.ids[levels.nodes[: levels.bounds[1]]]
        ids[random.random(len(ids)) < _WORD_DROPOUT, 0] = UNKNOWN
        logits = self.network.logits(tensor(ids), levels, self.plan.dropout)
        losses = functional.cross_entropy(
            logits,
            tensor(self.train.classes[levels.nodes]),
            ignore_index=NO_CLASS,
            reduction="none",
        )
        return losses @ tensor(self._weights[levels.nodes]) * (
            weight / self._weight_per_tree / len(batch)
        ), len(batch)

    def validate(self) -> Validation:
        is_labelled = self.valid.classes != NO_CLASS
        probabilities = node_probabilities(TorchRunner(self.network), self.valid)[is_labelled]
        classes = self.valid.classes[is_labelled]
        loss = -np.log(probabilities[np.arange(len(classes)), classes] + 1e-30).mean()
        return Validation(float(loss), float((probabilities.argmax(1) == classes).mean()))

    def describe(self, result: Validation) -> str:
        return f"{super().describe(result)} on the labelled nodes"
