"""Recovering the n-grams of a probing file, which stores only their hashes.

An n-gram's prefix and suffix are both listed. So the candidates of one order are the pairs of
shorter n-grams `a x` and `x b` that share a middle, `x`. For bigrams, those are all pairs of words.
A candidate's key is the XOR of one term for `a` and one for `x b`.

A Bloom filter rejects nearly all candidates. It is indexed by a key's top bits, which are the XOR
of its terms' top bits. So with both sides sorted, the pairs can be tried in an order that keeps
each region of the filter in the cache.
"""

from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Array, Floats, Ids, Ints, offsets_of
from nextword.core.parallel import ordered_map
from nextword.core.progress import log, track
from nextword.jit.intrinsics import signed, trailing_zeros, unsigned
from nextword.jit.kernels import helper, kernel
from nextword.ngram.kenlm.hashing import KEY_FACTOR, WORD_FACTOR
from nextword.ngram.kenlm.layout import damaged
from nextword.ngram.kenlm.queries import KenlmTables, gather_floats, probe
from nextword.ngram.trie.columns import (
    ABSENT,
    BACKOFF,
    FIRST_BIT,
    PROB,
    SIZE,
    STRIDE,
    WORD,
    column_of,
    size_of,
)

_CANDIDATES_PER_TASK, _CANDIDATES_PER_GROUP = 1 << 26, 128  # A group has a cost of its own.
_TERMS_PER_TILE, _MOST_TILE_BITS = 48, 16
_MANY_CANDIDATES = 1e10


class Listing(NamedTuple):
    """The n-grams of one order, each as a word and the index of the shorter n-gram after it."""

    first_words: Ids
    suffixes: Array
    nodes: Array


class _Terms(NamedTuple):
    """One side of the candidates, sorted by their middles and then by their values."""

    values: Array
    ngrams: Ints
    bounds: Ints


class _Search(NamedTuple):
    lefts: _Terms
    rights: _Terms
    bloom: Array
    rarities: Floats
    """For each shorter n-gram, the sum of its words' costs as unigrams."""
    claims: Ints
    """For each bucket, the pair that has its key, as `left << 32 | right`, or `ABSENT`."""


def floats_of(tables: KenlmTables, level: int, field: int, nodes: Array) -> Floats:
    values = np.empty(len(nodes), np.float32)
    gather_floats(tables, level, field, nodes.astype(np.int64, copy=False), values)
    return values


def recovered_levels(
    tables: KenlmTables, counts: list[int], word_count: int, threads: int | None
) -> Iterator[Listing]:
    """Yield the n-grams of each order from two up."""
    nodes = np.arange(word_count)
    keys, first_words = nodes, nodes.astype(np.int32)
    prefixes = suffixes = np.zeros(word_count, np.int64)
    rarities = word_rarities = np.abs(floats_of(tables, 0, PROB, nodes))
    for level in range(1, len(counts)):
        backoffs, probs = (floats_of(tables, level - 1, each, nodes) for each in (BACKOFF, PROB))
        is_context, is_suffix = (backoffs != 0) | ~np.signbit(backoffs), ~np.signbit(probs)
        middles = int(max(prefixes.max(initial=0), suffixes.max(initial=0))) + 1
        sides = [
            ((first_words.astype(np.uint64) + 1) * WORD_FACTOR, suffixes, is_context),
            (keys.view(np.uint64) * KEY_FACTOR, prefixes, is_suffix),
        ]
        lefts, rights = ordered_map(partial(_sorted_terms, middles), sides, threads)
        table = _keys_in(tables, level)
        search = _Search(lefts, rights, _bloom_filter(table), rarities, np.full(len(table), ABSENT))
        _run(tables, level, search, threads)
        _check_all_found(table, search.claims, counts[level], level + 1)
        nodes = np.flatnonzero(search.claims != ABSENT)
        prefixes, suffixes = np.divmod(search.claims[nodes], 1 << 32)
        keys, first_words = table[nodes], first_words[prefixes]
        rarities = rarities[suffixes] + word_rarities[first_words]
        yield Listing(first_words, suffixes.astype(np.uint32), nodes)


def _sorted_terms(middle_count: int, side: tuple[Array, Ints, Array]) -> _Terms:
    values, middles, is_used = side
    ngrams = np.flatnonzero(is_used)
    values, middles = values[ngrams], middles[ngrams]
    order = np.argsort(
        (middles << _MOST_TILE_BITS) | (values >> 64 - _MOST_TILE_BITS).view(np.int64)
    )
    bounds = offsets_of(np.bincount(middles, minlength=middle_count))
    return _Terms(values[order], ngrams[order], bounds)


def _keys_in(tables: KenlmTables, level: int) -> Ints:
    column = tables.layout[level, WORD]
    start, stride = column[FIRST_BIT] // 8, column[STRIDE] // 8
    return np.ndarray(column[SIZE], np.int64, tables.records, start, (stride,)).copy()


def _bloom_filter(keys: Ints) -> Array:
    """It has 32 to 64 bits for each key, and lets about one false key in a thousand through."""
    bloom = np.zeros(1 << max(1, (int(np.count_nonzero(keys)) // 2).bit_length()), np.uint64)
    _add_keys(bloom, keys.view(np.uint64))
    return bloom


def _run(tables: KenlmTables, level: int, search: _Search, threads: int | None) -> None:
    """Make tasks of equal size: a run of small groups, or a part of a large group."""
    candidates = np.diff(search.lefts.bounds) * np.diff(search.rights.bounds)
    if candidates.sum() > _MANY_CANDIDATES:
        log.info(f"Recovering the {level + 1}-grams from {candidates.sum():,} candidates")
    work = offsets_of(candidates + _CANDIDATES_PER_GROUP)
    cuts = np.searchsorted(work, np.arange(0, work[-1], _CANDIDATES_PER_TASK), "right") - 1
    cuts = np.unique(np.concatenate([cuts, cuts + 1, [len(candidates)]])).tolist()
    tasks = []
    for start, stop in pairwise(cuts):
        parts = 1 + int(candidates[start]) // _CANDIDATES_PER_TASK if stop == start + 1 else 1
        tasks += [(start, stop, part, parts) for part in range(parts)]

    def run(task: tuple[int, int, int, int]) -> None:
        _try_groups(
            tables, level, search, *task, np.empty((2, (1 << _MOST_TILE_BITS) + 1), np.uint64)
        )

    deque(track(ordered_map(run, tasks, threads), f"Recovering {level + 1}-grams", len(tasks)), 0)


def _check_all_found(keys: Ints, claims: Ints, count: int, order: int) -> None:
    """A table may hold more than its count: KenLM adds the suffixes that a pruned model lacks."""
    lost = keys[(claims == ABSENT) & (keys != 0)]
    if len(lost):  # An n-gram that the ARPA file repeated has two buckets.
        lost = np.setdiff1d(lost, keys[claims != ABSENT])
    if missing := max(len(lost), count - int(np.count_nonzero(keys))):
        raise damaged(f"{missing:,} of its {count:,} {order}-grams cannot be recovered")


@helper
def _bloom_shift(bloom: Array) -> int:
    return unsigned(64 - trailing_zeros(len(bloom)))


@helper
def _bloom_bit(key: int, which: int) -> int:
    return (key >> unsigned(6 * which)) & unsigned(63)


@kernel
def _add_keys(bloom: Array, keys: Array) -> None:
    shift = _bloom_shift(bloom)
    for key in keys:
        for which in range(3):
            bloom[key >> shift] |= unsigned(1) << _bloom_bit(key, which)


@kernel
def _try_groups(
    tables: KenlmTables,
    level: int,
    search: _Search,
    start: int,
    stop: int,
    part: int,
    parts: int,
    tiles: Array,
) -> None:
    """Try one part of the pairs of each middle. A tile has the terms with the same top bits."""
    lefts, rights, bloom, shift = (
        search.lefts,
        search.rights,
        search.bloom,
        _bloom_shift(search.bloom),
    )
    for middle in range(start, stop):
        fewest = min(_group_size(lefts, middle), _group_size(rights, middle))
        if not fewest:
            continue
        bits = 0
        while (_TERMS_PER_TILE << bits) <= fewest // 2 and bits < _MOST_TILE_BITS:
            bits += 1
        _find_tiles(lefts, middle, bits, tiles[0])
        _find_tiles(rights, middle, bits, tiles[1])
        for region in range((part << bits) // parts, ((part + 1) << bits) // parts):
            for tile in range(1 << bits):
                first, last = tiles[1, tile ^ region], tiles[1, (tile ^ region) + 1]
                for left in range(tiles[0, tile], tiles[0, tile + 1]):
                    term = lefts.values[left]
                    for right in range(first, last):
                        key = term ^ rights.values[right]
                        word = bloom[key >> shift]
                        two = (word >> _bloom_bit(key, 0)) & (word >> _bloom_bit(key, 1))
                        if two & unsigned(1) and (word >> _bloom_bit(key, 2)) & unsigned(1):
                            pair = (lefts.ngrams[left] << 32) | rights.ngrams[right]
                            _claim(tables, level, search, key, pair)


@helper
def _group_size(terms: _Terms, middle: int) -> int:
    return signed(terms.bounds[middle + 1] - terms.bounds[middle])


@helper
def _find_tiles(terms: _Terms, middle: int, bits: int, starts: Array) -> None:
    at, stop = terms.bounds[middle], terms.bounds[middle + 1]
    for tile in range(1 << bits):
        while tile and at < stop and signed(terms.values[at] >> unsigned(64 - bits)) < tile:
            at += 1
        starts[tile] = at
    starts[1 << bits] = stop


@helper
def _claim(tables: KenlmTables, level: int, search: _Search, key: int, pair: int) -> None:
    """Among 10**11 candidates, one may have a real key by chance. The commoner words then win."""
    column, buckets = column_of(tables.layout, level, WORD), size_of(tables.layout, level)
    bucket = probe(tables.records, column, buckets, signed(key % unsigned(buckets)), signed(key))
    if bucket != ABSENT:
        other = search.claims[bucket]
        if other == ABSENT or _rarity(search, pair) < _rarity(search, other):
            search.claims[bucket] = pair


@helper
def _rarity(search: _Search, pair: int) -> float:
    return float(search.rarities[pair >> 32] + search.rarities[pair & 0xFFFFFFFF])
