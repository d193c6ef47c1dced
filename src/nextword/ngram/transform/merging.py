"""Merging a mixture of n-gram models into one backoff model, as SRILM does.

The result lists every n-gram that any of them lists, with the mixture's exact probability. Other
n-grams are approximated by backoff, with weights that make each context sum to one.
"""

from dataclasses import dataclass, field

import numpy as np

from nextword.core.arrays import Array, Doubles, Floats, Ids, Ints, offsets_of
from nextword.lm.mixture import Mixture
from nextword.ngram.transform.normalising import renormalise
from nextword.ngram.trie.checking import check_structure
from nextword.ngram.trie.columns import ABSENT, BACKOFF, CHILD, PROB, WORD
from nextword.ngram.trie.packed import Trie, costs_of, logs_of, scattered_order
from nextword.ngram.trie.traversal import Batch, visit_ngrams
from nextword.text.vocabulary import START, Vocabulary


def merged(mixture: Mixture, tries: list[Trie], threads: int | None) -> tuple[Vocabulary, Trie]:
    """`tries` holds the trie of each component of the mixture."""
    order = scattered_order(mixture.vocabulary)
    vocabulary, views = mixture.vocabulary.select(order), []
    for part, source in zip(mixture.parts, tries, strict=True):
        check_structure(source, threads)
        new_ids = vocabulary.encode(part.model.vocabulary.tokens)
        views.append(_View(source, new_ids, part.ids[order], part.log_shares[order]))
    trie = _union(views, len(vocabulary))

    def mixed(probabilities: list[Array]) -> Ids:
        return costs_of(np.tensordot(mixture.weights, probabilities, 1))

    def visit(batch: Batch) -> None:
        words = trie.read(batch.level, WORD, batch.nodes.start, batch.nodes.stop)
        costs = mixed([view.probabilities(batch, words) for view in views])
        trie.write(batch.level, PROB, batch.nodes.start, costs)

    trie.write(0, PROB, 0, mixed([view.start(trie.sizes) for view in views]))
    trie.write(0, PROB, START, np.zeros(1))
    visit_ngrams(trie, visit, "Merging", threads)
    renormalise(trie, threads)
    return vocabulary, trie


@dataclass
class _View:
    """One model, as seen from the merged trie."""

    trie: Trie
    new_ids: Ids
    source_ids: Ids
    log_shares: Doubles
    _nodes: list[Ints] = field(default_factory=list)
    """This maps each merged context to this model's node, or to `ABSENT`."""
    _probs: list[Floats] = field(default_factory=list)

    def start(self, sizes: list[int]) -> Array:
        """Allocate the arrays, and return the probabilities of the unigrams."""
        nodes = self.source_ids.astype(np.int64)
        probs = np.exp(logs_of(self.trie.gather(0, PROB, nodes)) + self.log_shares)
        probs[START] = 0
        self._nodes = [nodes, *(np.empty(size, np.int64) for size in sizes[1:-1])]
        self._probs = [probs, *(np.empty(size, np.float32) for size in sizes[1:-1])]
        return self._probs[0]

    def probabilities(self, batch: Batch, words: Ids) -> Array:
        level, trie = batch.level, self.trie
        probs = self._probs[level - 1].take(batch.suffixes).astype(np.float64)
        nodes = np.full(len(words), ABSENT)
        if level < trie.order:
            contexts = self._nodes[level - 1][batch.contexts]
            weights = np.exp(logs_of(trie.gather(level - 1, BACKOFF, contexts)))
            probs *= np.where(contexts == ABSENT, 1, weights).take(batch.parents)
            nodes = trie.find(level, contexts.take(batch.parents), self.source_ids.take(words))
            listed = np.flatnonzero(nodes != ABSENT)
            logs = logs_of(trie.gather(level, PROB, nodes[listed]))
            probs[listed] = np.exp(logs + self.log_shares.take(words[listed]))
        if level < len(self._nodes):
            self._nodes[level][batch.nodes], self._probs[level][batch.nodes] = nodes, probs
        return probs


def _union(views: list[_View], size: int) -> Trie:
    """Return a trie with all models' n-grams and no values. A key is a parent node and a word."""
    levels, nodes = [np.arange(size)], [view.new_ids.astype(np.int64) for view in views]
    for level in range(1, max(view.trie.order for view in views)):
        keys = []
        for view, parents in zip(views, nodes, strict=True):
            source = view.trie
            if level >= source.order:
                keys.append(parents[:0])
                continue
            counts = np.diff(source.read(level - 1, CHILD, 0, len(parents) + 1))
            words = view.new_ids.take(source.read(level, WORD, 0, source.sizes[level]))
            keys.append(np.repeat(parents * size, counts) + words)
        ranked = np.sort(np.concatenate(keys))
        levels.append(ranked[np.diff(ranked, prepend=-1) > 0])
        nodes = [np.searchsorted(levels[-1], each) for each in keys]

    trie = Trie(list(map(len, levels)))
    for level, ranked in enumerate(levels):
        parents, words = np.divmod(ranked, size)
        trie.write(level, WORD, 0, words)
        if level:
            counts = np.bincount(parents, minlength=trie.sizes[level - 1])
            trie.write(level - 1, CHILD, 0, offsets_of(counts))
    return trie
