"""Visiting a trie level by level, with each n-gram's context and its suffix one level down."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from nextword.core.arrays import Array, Ids, Ints, index_type
from nextword.core.parallel import ordered_map, slices
from nextword.core.progress import track
from nextword.jit.intrinsics import choose, unsigned
from nextword.jit.kernels import kernel
from nextword.ngram.trie.checking import DamagedTrieError
from nextword.ngram.trie.columns import ABSENT, CHILD, WORD
from nextword.ngram.trie.packed import Trie

_CONTEXTS_PER_BATCH = 1 << 15


@dataclass(frozen=True)
class Batch:
    """Some consecutive contexts, in the level below, with all the n-grams that extend them."""

    level: int
    contexts: slice
    nodes: slice
    parents: Ids
    """These are the n-grams' contexts, relative to `contexts.start`."""
    suffixes: Ints
    """These are the nodes of the n-grams without their first words."""


def visit_ngrams(
    trie: Trie, visit: Callable[[Batch], None], description: str, threads: int | None
) -> None:
    """Visit bigrams and above, on all cores. A level is finished before the next begins."""

    def run(level: int, below: Array, links: Array, contexts: slice) -> None:
        bounds = trie.read(level - 1, CHILD, contexts.start, contexts.stop + 1)
        nodes = slice(int(bounds[0]), int(bounds[-1]))
        parents, words = parents_of(bounds), trie.read(level, WORD, nodes.start, nodes.stop)
        if level == 1:
            suffixes = words.astype(np.int64)
        else:  # An n-gram's suffix extends its context's suffix.
            suffixes = trie.find(level - 1, below[contexts].astype(np.int64).take(parents), words)
            if suffixes.min(initial=0) == ABSENT:
                raise DamagedTrieError(f"it lacks the suffix of a {level + 1}-gram")
        visit(Batch(level, contexts, nodes, parents, suffixes))
        if len(links):
            links[nodes] = suffixes

    def batches() -> Iterator[None]:
        links = np.empty(0, index_type(max(trie.sizes)))
        for level in range(1, trie.order):
            size = trie.sizes[level] if level + 1 < trie.order else 0
            below, links = links, np.empty(size, links.dtype)
            yield from ordered_map(partial(run, level, below, links), plans[level - 1], threads)

    plans = [list(_context_batches(trie, level)) for level in range(1, trie.order)]
    for _ in track(batches(), description, sum(map(len, plans))):
        pass


def parents_of(bounds: Ints) -> Ids:
    """Return the parent of each child between these bounds, relative to the first parent."""
    parents = np.zeros(bounds[-1] - bounds[0] + 1, np.int32)
    _find_parents(bounds, parents)
    return parents[:-1]


def _context_batches(trie: Trie, level: int) -> Iterator[slice]:
    contexts = trie.sizes[level - 1]
    return slices(contexts, _CONTEXTS_PER_BATCH // (trie.sizes[level] // max(contexts, 1) + 1) + 1)


@kernel
def _find_parents(bounds: Ints, parents: Ids) -> None:
    """Work like `np.repeat`, but with no branch on the sizes, which are mostly one."""
    for context in range(len(bounds) - 1):
        parents[unsigned(bounds[context] - bounds[0])] = context
    parent = 0
    for node in range(len(parents)):
        parent = choose(parents[node], parents[node], parent)
        parents[node] = parent
