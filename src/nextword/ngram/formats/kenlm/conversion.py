"""Listing the n-grams of a KenLM file, and building a trie of them."""

from collections.abc import Iterator

import numpy as np

from nextword.core.arrays import Array, Floats, Ids, Ints
from nextword.core.parallel import for_each, slices
from nextword.jit.kernels import kernel
from nextword.ngram.formats.kenlm.recovery import Listing, floats_of, recovered_levels
from nextword.ngram.kenlm.layout import damaged
from nextword.ngram.kenlm.queries import KenlmTables, first_child
from nextword.ngram.trie.building import build_trie
from nextword.ngram.trie.columns import BACKOFF, PROB, WORD, column_of, value_at
from nextword.ngram.trie.packed import NEVER, UNITS_PER_LOG10, Trie
from nextword.ngram.trie.traversal import parents_of

_NODES_PER_PART = 1 << 18


def converted(tables: KenlmTables, sizes: list[int], threads: int | None) -> Trie:
    file_ids = tables.file_ids
    own_ids = np.zeros(file_ids.max() + 1, np.int32)
    own_ids[file_ids[::-1]] = np.arange(len(file_ids))[::-1]  # `<unk>` may stand for `<s>` too.
    if tables.is_trie:
        listings = list(_trie_levels(tables, sizes, len(own_ids), threads))
    else:
        listings = list(recovered_levels(tables, sizes, len(own_ids), threads))

    def rows_of(level: int, listing: Listing, shorter: Ids) -> Ids:
        rows = np.zeros((len(listing.nodes), level + 3), np.int32)

        def fill(part: slice) -> None:
            first_words, suffixes, nodes = (each[part] for each in listing)
            rows[part, 0] = own_ids[first_words]
            rows[part, 1:-2] = shorter.take(suffixes, axis=0)[:, :level]
            rows[part, -2] = _costs(-np.abs(floats_of(tables, level, PROB, nodes)))
            if level + 1 < len(sizes):
                rows[part, -1] = _costs(floats_of(tables, level, BACKOFF, nodes))

        for_each(fill, slices(len(rows), _NODES_PER_PART), threads)
        return rows

    def read_levels() -> Iterator[Ids]:
        words = np.arange(len(own_ids), dtype=np.int32)
        rows = rows_of(0, Listing(words, words, words), words[:, None])
        yield np.column_stack([np.arange(len(file_ids), dtype=np.int32), rows[file_ids, 1:]])
        for level, listing in enumerate(listings, 1):
            yield (rows := rows_of(level, listing, rows))

    counts = [len(file_ids), *(len(each.nodes) for each in listings)]
    return build_trie(read_levels, counts, lambda _: None, threads)


def _costs(log10s: Floats) -> Array:
    """As in queries, a value that is out of range or not a number stands for a zero probability."""
    costs = np.rint(log10s.astype(np.float64) * -UNITS_PER_LOG10)
    return np.where(np.abs(costs) < NEVER, costs, NEVER)


def _trie_levels(
    tables: KenlmTables, sizes: list[int], word_count: int, threads: int | None
) -> Iterator[Listing]:
    def listed(level: int, parents: int) -> Listing:
        bounds, words = np.empty(parents + 1, np.int64), np.empty(sizes[level], np.int64)
        for_each(
            lambda part: _read_pointers(tables, level - 1, part.start, bounds[part]),
            slices(len(bounds), _NODES_PER_PART),
            threads,
        )
        _read_words(tables, level, words)
        if bounds[0] or bounds[-1] != len(words) or (np.diff(bounds) < 0).any():
            raise damaged(f"the pointers to its {level + 1}-grams are out of order")
        if words.max(initial=0) >= word_count:
            raise damaged(f"its {level + 1}-grams have words outside its vocabulary")
        return Listing(words.astype(np.int32), parents_of(bounds), np.arange(len(words)))

    return map(listed, range(1, len(sizes)), [word_count, *sizes[1:]])


@kernel
def _read_pointers(tables: KenlmTables, level: int, start: int, pointers: Ints) -> None:
    for offset in range(len(pointers)):
        pointers[offset] = first_child(tables, level, start + offset)


@kernel
def _read_words(tables: KenlmTables, level: int, words: Ints) -> None:
    column = column_of(tables.layout, level, WORD)
    for node in range(len(words)):
        words[node] = value_at(tables.records, column, node)
