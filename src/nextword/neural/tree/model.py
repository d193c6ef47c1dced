"""A trained recursive network, with its parser."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, count
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from nextword.core.arrays import Floats, Ids, Ints
from nextword.core.errors import NextwordError
from nextword.core.options import takes
from nextword.core.parallel import slices
from nextword.core.progress import log
from nextword.keywords import ReadKeywords
from nextword.neural.model import NetworkModel, TrainedNetwork
from nextword.neural.runtime.runner import Runner
from nextword.neural.tree import parser
from nextword.neural.tree.forest import NO_CLASS, Forest
from nextword.neural.tree.results import TreeAccuracy, TreeVerdict
from nextword.neural.tree.shape import TreeShape
from nextword.neural.tree.words import treebank_words
from nextword.records.labelled import texts_in
from nextword.records.options import ReadOptions
from nextword.records.source import Files, Lines, Source, record_batches
from nextword.records.trees import Tree, as_tree, read_trees
from nextword.storage.modelfile import StoredModel
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokenizers.registry import stored_tokenizer
from nextword.text.tokens import Tokens
from nextword.text.vocabulary import UNKNOWN, Vocabulary

if TYPE_CHECKING:
    from nextword.neural.tree.network import TreeNetwork

_TREES_PER_BATCH = 256
_NUMBER = re.compile(r"[-+]?\d+")


class TreeModel(NetworkModel[TreeShape, "TreeNetwork"]):
    """Labels each phrase of a tree. Raw text is parsed first."""

    kind = "tree"
    noun = "a recursive network"
    shape_class = TreeShape

    def __init__(
        self,
        tokenizer: Tokenizer,
        vocabulary: Vocabulary,
        trained: TrainedNetwork[TreeShape],
        labels: list[str],
        parser_weights: Ids,
        history: dict[str, Any],
    ) -> None:
        super().__init__(tokenizer, vocabulary)
        is_sound = (
            all(isinstance(each, str) for each in labels) and len(labels) == trained.shape.classes
        )
        if not (is_sound and parser_weights.shape == (parser.WEIGHTS,)):
            raise ValueError("the labels or the parser do not fit the network")
        self.labels, self.parser_weights, self.history = labels, parser_weights, history
        self._start_runner(trained)

    def _new_network(self) -> "TreeNetwork":
        from nextword.neural.tree.network import TreeNetwork

        return TreeNetwork(self.shape, len(self.vocabulary))

    def classify(self, texts: Lines, *, field: str | None = None) -> list[TreeVerdict]:
        """Return a verdict for each text, which is a sentence or a bracketed tree."""
        return list(
            chain.from_iterable(
                self.stream(record_batches(texts_in(None, texts, ReadOptions(field=field))))
            )
        )

    def stream(self, batches: Iterable[list[str]]) -> Iterator[list[TreeVerdict]]:
        unknown = words = 0
        lines = count(1)
        even = np.full((1, len(self.labels)), 1 / len(self.labels), np.float32)
        for texts in batches:
            trees = [as_tree(text, self.labels, next(lines)) or self.parse(text) for text in texts]
            forest = self._forest_of([tree for tree in trees if tree.words])
            each = iter(np.split(node_probabilities(self.runner, forest), forest.offsets[1:-1]))
            yield [
                TreeVerdict.of(tree, self.labels, next(each) if tree.words else even)
                for tree in trees
            ]
            ids = forest.ids[forest.heights == 0, 0]
            unknown, words = unknown + int(np.count_nonzero(ids == UNKNOWN)), words + len(ids)
        if 2 * unknown > words:
            log.warning("Most of these words are unknown to the model. Check their language.")

    def parse(self, text: str) -> Tree:
        """The tree of a raw text, without labels."""
        if not (words := treebank_words(text, self.tokenizer, self._known_words)):
            return Tree([], [], [])
        normalised = list(map(self.tokenizer.normalise, words))
        symbols = parser.symbols_of(normalised, self.vocabulary.encode(Tokens.of(normalised)))
        return parser.parse(self._float_parser_weights, words, symbols)

    @takes(ReadOptions)
    def evaluate(
        self,
        trees: Files | None = None,
        *,
        lines: Lines | None = None,
        **options: Unpack[ReadKeywords],
    ) -> TreeAccuracy:
        """Measure accuracy on labelled trees; or on lines of a label, a tab and a raw sentence."""
        source = Source(trees, lines, ReadOptions.from_keywords(options))
        given = read_trees(source, self.labels, self.parse)
        if unseen := {label for tree in given for label in tree.labels if label} - {*self.labels}:
            raise NextwordError(
                f"{source} has labels that the model never gives, such as {min(unseen)!r}. "
                f"Its labels are: {', '.join(self.labels)}."
            )
        forest = self._forest_of(given)
        probabilities, classes, roots = (
            node_probabilities(self.runner, forest),
            forest.classes,
            forest.offsets[1:] - 1,
        )
        is_right, is_labelled, roots = (
            probabilities.argmax(1) == classes,
            classes != NO_CLASS,
            roots[classes[roots] != NO_CLASS],
        )
        if not len(roots):
            raise NextwordError(f"No tree in {source} has a label on its root.")
        return TreeAccuracy(
            accuracy=float(is_right[roots].mean()),
            binary_accuracy=self._binary_accuracy(probabilities[roots], classes[roots]),
            node_accuracy=float(is_right[is_labelled].mean()),
            trees=len(roots),
            nodes=int(is_labelled.sum()),
        )

    def _binary_accuracy(self, probabilities: Floats, classes: Ints) -> float | None:
        sides = np.sign(np.arange(len(self.labels)) - (len(self.labels) - 1) / 2)
        if not sides[classes].any() or not (
            len(self.labels) == 2 or all(map(_NUMBER.fullmatch, self.labels))
        ):
            return None
        return float((np.sign(probabilities @ sides) == sides[classes])[sides[classes] != 0].mean())

    def _forest_of(self, trees: Sequence[Tree]) -> Forest:
        return Forest.of(trees, self.tokenizer, self.vocabulary, self.labels)

    @cached_property
    def _known_words(self) -> frozenset[str]:
        return frozenset(self.vocabulary)

    @cached_property
    def _float_parser_weights(self) -> Floats:
        return self.parser_weights.astype(np.float32)

    def info(self) -> dict[str, Any]:
        return self._network_info() | {"labels": self.labels} | self.history

    def to_stored(self) -> StoredModel:
        return self._stored_with_network({"labels": self.labels}, {"parser": self.parser_weights})

    @classmethod
    def from_stored(cls, stored: StoredModel) -> Self:
        text = stored_tokenizer(stored), cls._stored_vocabulary(stored)
        trained, settings = TrainedNetwork.from_stored(stored, TreeShape), stored.settings
        return cls(
            *text, trained, list(settings["labels"]), stored.arrays["parser"], settings["history"]
        )


def in_order(labels: Iterable[str]) -> list[str]:
    """Labels that are all numbers form a scale."""
    names = sorted(set(labels))
    return sorted(names, key=int) if all(map(_NUMBER.fullmatch, names)) else names


def node_probabilities(runner: Runner, forest: Forest) -> Floats:
    """The probability of each label, for every node of the forest."""

    def run(trees: slice) -> Floats:
        levels = forest.levels(np.arange(trees.start, trees.stop))
        (words,) = runner.compute("read_words", forest.ids[levels.nodes[: levels.bounds[1]]])
        states = np.concatenate(
            [words, np.empty((len(levels.children), words.shape[1]), np.float32)]
        )
        for nodes, pairs in levels.heights():
            (states[nodes],) = runner.compute("compose", states[levels.children[pairs]])
        probabilities: Floats = runner.compute("predict", states)[0][np.argsort(levels.nodes)]
        return probabilities

    parts = list(runner.map(run, list(slices(len(forest), _TREES_PER_BATCH))))
    return np.concatenate(parts) if parts else np.empty((0, 0), np.float32)
