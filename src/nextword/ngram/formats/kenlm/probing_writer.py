"""A trie as KenLM's probing hash tables. Each order's table is built by one thread."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, pairwise

import numpy as np

from nextword.core.arrays import Array, Ids, Ints
from nextword.core.parallel import for_each, ordered_map, slices
from nextword.core.progress import track
from nextword.jit.intrinsics import prefetch_to_write, signed, unsigned
from nextword.jit.kernels import helper, kernel
from nextword.ngram.formats.kenlm.values import flagged_backoffs, log10s_of
from nextword.ngram.formats.listing import runs_of, words_of
from nextword.ngram.kenlm.hashing import extended_key, word_hashes
from nextword.ngram.kenlm.layout import PROBING, Layout
from nextword.ngram.trie.columns import PROB
from nextword.ngram.trie.packed import Trie
from nextword.text.tokens import Tokens

_KEY_LOW, _KEY_HIGH, _PROB = range(3)  # A table has 32-bit columns. A backoff may come last.
_SIGN = np.uint32(1 << 31)
_AHEAD, _KEYS_PER_CALL, _BYTES_PER_CHUNK = 24, 1 << 20, 1 << 22


def probing_chunks(trie: Trie, words: Tokens, threads: int | None) -> Iterator[bytes | memoryview]:
    layout = Layout(trie.sizes, PROBING)
    index, ids = np.zeros((layout.buckets(len(words)), 3), np.uint32), np.arange(len(words))
    _insert(index, word_hashes(words)[1:], ids[None, 1:].astype(np.uint32))  # `<unk>` is left out.
    yield layout.header() + np.array([0, len(words)], "<u4").tobytes() + index.tobytes()
    tables = ordered_map(partial(_table, trie, layout), range(trie.order), threads)
    pairs = pairwise(chain(tables, [(index, np.empty(0, np.int64))]))
    for level, ((table, _), (_, suffixes)) in enumerate(track(pairs, "Writing", trie.order)):
        if level:
            parts = (suffixes[part] for part in slices(len(suffixes), _KEYS_PER_CALL))
            for_each(partial(_mark_suffixes, table), parts, threads)
        else:
            table[suffixes, 0] &= ~_SIGN
        content = table.reshape(-1).view(np.uint8)
        yield from (content[part].data for part in slices(len(content), _BYTES_PER_CHUNK))
    yield words.data


def _values(trie: Trie, level: int, nodes: slice) -> Array:
    """The bits of each probability, with its sign set, and of any backoff: [values, nodes]."""
    probs = log10s_of(trie.read(level, PROB, nodes.start, nodes.stop))
    backoffs = [flagged_backoffs(trie, level, nodes)] if level + 1 < trie.order else []
    return np.array([-np.abs(probs), *backoffs]).view(np.uint32)


def _table(trie: Trie, layout: Layout, level: int) -> tuple[Array, Ints]:
    """One order's table, and the keys of its n-grams' suffixes, for the order below to flag."""
    size = trie.sizes[level]
    if not level:
        return np.vstack([_values(trie, 0, slice(0, size)).T, np.zeros(2, np.uint32)]), np.empty(
            0, np.int64
        )
    table = np.zeros((layout.buckets(size), 3 if level + 1 == trie.order else 4), np.uint32)
    suffixes = np.empty(size, np.int64)
    for run in runs_of(trie, level):
        first_words, *middle, keys = words_of(trie, level, run)
        keys = keys.astype(np.int64)
        for words in reversed(middle):
            _extend_keys(keys, words)
        suffixes[run] = keys
        _extend_keys(keys, first_words)
        _insert(table, keys, _values(trie, level, run))
    return table, suffixes


@kernel
def _extend_keys(keys: Ints, words: Ids) -> None:
    for at in range(len(keys)):
        keys[at] = extended_key(keys[at], words[at])


@helper
def _bucket_of(table: Array, keys: Ints, at: int) -> int:
    """The bucket that has this key, or the free one where it belongs. It prefetches a later one."""
    later = unsigned(keys[min(at + _AHEAD, len(keys) - 1)]) % unsigned(len(table))
    prefetch_to_write(table, signed(later) * table.strides[0])
    prefetch_to_write(table, signed(later) * table.strides[0] + 40)
    bucket = signed(unsigned(keys[at]) % unsigned(len(table)))
    while True:
        found = (signed(table[bucket, _KEY_HIGH]) << 32) | signed(table[bucket, _KEY_LOW])
        if (found == 0) | (found == keys[at]):
            return bucket
        bucket = bucket + 1 if bucket + 1 < len(table) else 0


@kernel
def _insert(table: Array, keys: Ints, values: Array) -> None:
    for at in range(len(keys)):
        bucket = _bucket_of(table, keys, at)
        table[bucket, _KEY_LOW], table[bucket, _KEY_HIGH] = keys[at] & 0xFFFFFFFF, keys[at] >> 32
        for column in range(len(values)):
            table[bucket, _PROB + column] = values[column, at]


@kernel
def _mark_suffixes(table: Array, keys: Ints) -> None:
    for at in range(len(keys)):
        table[_bucket_of(table, keys, at), _PROB] &= ~_SIGN
