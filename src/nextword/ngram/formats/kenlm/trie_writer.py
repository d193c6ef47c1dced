"""A quantised trie as KenLM's, which is keyed by the reversed n-grams. No value changes."""

from collections.abc import Iterator

import numpy as np

from nextword.core.arrays import Array, Ids, Ints, offsets_of
from nextword.core.parallel import slices
from nextword.core.progress import track
from nextword.ngram.formats.kenlm.values import are_contexts, flagged_backoffs, log10s_of
from nextword.ngram.kenlm.hashing import word_hashes
from nextword.ngram.kenlm.layout import (
    HIGH_BITS,
    QUANTIZED_ARRAY_TRIE,
    QUANTIZER_VERSION,
    Layout,
    Packing,
)
from nextword.ngram.trie.columns import (
    BACKOFF,
    CHILD,
    CODEBOOK,
    FIRST_BIT,
    MASK,
    PROB,
    SIZE,
    WORD,
    write_run,
)
from nextword.ngram.trie.packed import Trie
from nextword.ngram.trie.traversal import Batch, visit_ngrams
from nextword.text.tokens import Tokens

_POINTER_BITS = 22  # This is the usual `-a` of build_binary.
_ZEROS = 2  # The first backoff codes stand for -0.0 and +0.0.
_NODES_PER_PART = 1 << 22


def trie_chunks(trie: Trie, words: Tokens, threads: int | None) -> Iterator[bytes | memoryview]:
    codebooks = {
        (level, field): _codebook(trie, level, field)
        for level in range(1, trie.order)
        for field in trie.quantized_fields(level)
    }
    bits = trie.bits or 0
    needs_more = any(
        field == BACKOFF and len(costs) + _ZEROS > 1 << bits
        for (_, field), costs in codebooks.items()
    )
    packing = Packing(bits, bits + needs_more, _POINTER_BITS)
    file = _File(Layout(trie.sizes, QUANTIZED_ARRAY_TRIE, packing=packing))

    hashes = word_hashes(words).view(np.uint64)
    order = np.concatenate([[0], 1 + np.argsort(hashes[1:])])  # `<unk>` stays first.
    file.put(file.layout.index_start, np.append(np.uint64(len(words) - 1), hashes[order[1:]]))
    spellings, file_ids = words.select(order).pack(), _ranks(order)
    unigrams = slice(0, len(words))
    probs = log10s_of(trie.read(0, PROB, 0, len(words)))
    for field, values in {PROB: probs, BACKOFF: flagged_backoffs(trie, 0, unigrams)}.items():
        file.write(0, field, values.view(np.uint32)[order])

    ranks = file_ids
    links = zip(range(1, trie.order), *_links(trie, threads), strict=True)
    for level, own_ids, suffixes in track(links, "Writing", trie.order - 1):
        first_words, parents = file_ids[own_ids], ranks[suffixes]
        file.write_pointers(level - 1, offsets_of(np.bincount(parents, minlength=len(ranks))))
        order = np.argsort(parents * len(words) + first_words)
        file.write(level, WORD, first_words[order])
        for field in trie.quantized_fields(level):
            centres, codes = _coded(trie, level, field, codebooks[level, field])
            file.put(file.layout.columns[level, field, CODEBOOK], centres)
            file.write(level, field, codes[order])
        ranks = _ranks(order)
    yield file.content.data
    yield spellings


def _codebook(trie: Trie, level: int, field: int) -> Ids:
    costs = np.unique(trie.read(level, field, 0, trie.sizes[level]))
    return costs[costs != 0] if field == BACKOFF else costs


def _coded(trie: Trie, level: int, field: int, codebook: Ids) -> tuple[Array, Array]:
    """KenLM's table of centres, and each n-gram's index in it."""
    costs = trie.read(level, field, 0, trie.sizes[level])
    centres, codes = log10s_of(codebook), np.searchsorted(codebook, costs)
    if field == PROB:
        return centres, codes
    flags = are_contexts(trie, level, slice(0, len(costs)))
    zeros = np.array([-0.0, 0.0], np.float32)
    return np.concatenate([zeros, centres]), np.where(costs == 0, flags, codes + _ZEROS)


def _links(trie: Trie, threads: int | None) -> tuple[list[Ids], list[Ints]]:
    """For each level above the unigrams: each n-gram's first word, and the node of the rest."""
    first_words = [np.arange(size, dtype=np.int32) for size in trie.sizes]
    suffixes = [np.empty(size, np.int64) for size in trie.sizes]

    def link(batch: Batch) -> None:
        level = batch.level
        first_words[level][batch.nodes] = first_words[level - 1][batch.contexts][batch.parents]
        suffixes[level][batch.nodes] = batch.suffixes

    visit_ngrams(trie, link, "Reversing", threads)
    return first_words[1:], suffixes[1:]


def _ranks(order: Ints) -> Ints:
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    return ranks


class _File:
    def __init__(self, layout: Layout) -> None:
        self.layout, self.content = layout, np.zeros(layout.end, np.uint8)
        self.put(0, np.frombuffer(layout.header(), np.uint8))
        self.put(
            layout.quantizer_start, np.array([QUANTIZER_VERSION, *layout.packing[:2]], np.uint8)
        )
        for block in layout.pointer_blocks:
            self.content[block + 1] = layout.packing.pointer_bits

    def put(self, start: int, values: Array) -> None:
        self.content[start : start + values.nbytes] = values.view(np.uint8)

    def write(self, level: int, field: int, values: Array) -> None:
        for part in slices(len(values), _NODES_PER_PART):
            run = values[part].astype(np.int64, copy=False)
            write_run(self.content, self.layout.columns, level, field, part.start, run)

    def write_pointers(self, level: int, pointers: Ints) -> None:
        self.write(level, CHILD, pointers)  # This keeps only the low bits.
        table, inline = self.layout.columns[level, [HIGH_BITS, CHILD]]
        high_bits = np.arange(table[SIZE]) * (inline[MASK] + 1)
        self.put(table[FIRST_BIT] // 8, np.searchsorted(pointers, high_bits))
