"""Training with character n-grams: a word's input vector is the mean of its parts' vectors.

As in fastText, the parts are the word itself and its n-grams, and each gets the whole update.
So parts that occur in exactly the same words stay equal, and can share one row with a weight.

A thread composes a word once, trains that private copy, and later adds the change to the parts.
"""

from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Array, Floats, Ids, Ints, aligned_zeros, offsets_of
from nextword.jit.intrinsics import prefetch_to_write, signed, unsigned
from nextword.jit.kernels import helper, kernel
from nextword.jit.simd import WIDE, load, splat, store
from nextword.text.hash_table import TokenTable
from nextword.text.tokens import Tokens
from nextword.vectors.subwords import Lengths
from nextword.vectors.train.step import add_to

_COPIED_WORDS = 256  # A copy misses other words' updates, so it is soon written back.
_MOST_SHARERS = 12


class Parts(NamedTuple):
    """For each word, from `bounds`: its rows, and their shares in its mean."""

    bounds: Ints
    rows: Ids
    shares: Floats
    steps: Floats
    """The fraction of the word's update that each row takes."""


NO_PARTS = Parts(np.empty(0, np.int64), np.empty(0, np.int32), *np.empty((2, 0), np.float32))


class Copies(NamedTuple):
    """A thread's composed vectors, now and as they began."""

    vectors: Floats
    originals: Floats
    words: Ids
    slots: Ids
    """For each word, one more than the index of its copy, or zero."""
    used: Ints


def parts_of(words: Tokens, lengths: Lengths) -> tuple[Parts, Ints, Ids]:
    """Row `w` is word `w`'s own. Also return the n-grams' sorted hashes, and the row of each."""
    hashes, bounds = lengths.hashes_of(words)
    owners, size = np.repeat(np.arange(len(words)), np.diff(bounds)), len(words)
    distinct, ngrams = np.unique(hashes, return_inverse=True)
    # The sum of a random number for each word identifies a set of words.
    tags, sets = (
        np.random.default_rng(0).integers(1 << 63, size=size),
        np.zeros(len(distinct), np.int64),
    )
    np.add.at(sets, ngrams, tags[owners])
    table = TokenTable(size)
    table.add(tags)
    rows, _ = table.add(sets)
    pairs = np.concatenate([owners << 32 | rows[ngrams], np.arange(size) << 32 | np.arange(size)])
    pairs, weights = np.unique(pairs, return_counts=True)
    owners, own_rows = np.divmod(pairs, 1 << 32)
    shares = (weights / (np.diff(bounds) + 1)[owners]).astype(np.float32)
    bounds, steps = offsets_of(np.bincount(owners)), np.ones_like(shares)
    return Parts(bounds, own_rows.astype(np.int32), shares, steps), distinct, rows


def damped(parts: Parts, frequencies: Array, threads: int) -> Parts:
    """Slow down the rows that many copies share, as in product_0001 and product_0002.

    Each of those copies corrects the same error, so the sum of their changes would overshoot.
    """
    if not len(parts.rows):
        return parts
    chances = np.minimum(_COPIED_WORDS * frequencies / frequencies.sum(), 1)
    copies = threads * np.bincount(parts.rows, np.repeat(chances, np.diff(parts.bounds)))
    steps = _MOST_SHARERS / np.maximum(copies, _MOST_SHARERS)
    return parts._replace(steps=steps[parts.rows].astype(np.float32))


def new_copies(parts: Parts, width: int, words_per_piece: int) -> Copies:
    size = (_COPIED_WORDS + words_per_piece) * bool(len(parts.rows))
    matrices = aligned_zeros(size * width), aligned_zeros(size * width)
    return Copies(
        *matrices,
        np.empty(size, np.int32),
        np.zeros(len(parts.bounds), np.int32),
        np.zeros(1, np.int64),
    )


@kernel
def compose_all(parts: Parts, inputs: Floats, width: int, vectors: Floats) -> None:
    for word in range(len(parts.bounds) - 1):
        _compose(parts, inputs, width, word, vectors, word * width)


@helper
def make_copies(
    parts: Parts, inputs: Floats, width: int, copies: Copies, words: Ids, places: Ints
) -> None:
    """Compose the words that have no copy yet, and give each word's place in `copies.vectors`."""
    if copies.used[0] + len(words) > len(copies.words):
        write_back(parts, inputs, width, copies)
    first = copies.used[0]
    for at in range(len(words)):
        if not copies.slots[words[at]]:
            copies.words[copies.used[0]] = words[at]
            copies.used[0] += 1
            copies.slots[words[at]] = copies.used[0]
        places[at] = (copies.slots[words[at]] - 1) * width
    for slot in range(first, copies.used[0]):
        _prefetch_parts(parts, inputs, width, copies.words[min(slot + 1, copies.used[0] - 1)])
        _compose(parts, inputs, width, copies.words[slot], copies.vectors, slot * width)
        for place in range(slot * width, (slot + 1) * width, WIDE):
            store(copies.originals, place, load(copies.vectors, place))


@helper
def write_back(parts: Parts, inputs: Floats, width: int, copies: Copies) -> None:
    for slot in range(copies.used[0]):
        word = signed(copies.words[slot])
        _prefetch_parts(parts, inputs, width, copies.words[min(slot + 1, copies.used[0] - 1)])
        for column in range(0, width, WIDE):
            change = load(copies.vectors, slot * width + column) - load(
                copies.originals, slot * width + column
            )
            for at in range(parts.bounds[word], parts.bounds[word + 1]):
                step = change * splat(parts.steps[unsigned(at)], WIDE)
                add_to(inputs, signed(parts.rows[unsigned(at)]) * width + column, step)
        copies.slots[word] = 0
    copies.used[0] = 0


@helper
def _compose(
    parts: Parts, inputs: Floats, width: int, word: int, vectors: Floats, place: int
) -> None:
    for column in range(0, width, WIDE):
        total = splat(0, WIDE)
        for at in range(parts.bounds[word], parts.bounds[word + 1]):
            part = load(inputs, signed(parts.rows[unsigned(at)]) * width + column)
            total += part * splat(parts.shares[unsigned(at)], WIDE)
        store(vectors, place + column, total)


@helper
def _prefetch_parts(parts: Parts, inputs: Floats, width: int, word: int) -> None:
    for at in range(parts.bounds[word], parts.bounds[word + 1]):
        for column in range(0, width, WIDE):
            prefetch_to_write(inputs, 4 * (signed(parts.rows[unsigned(at)]) * width + column))
