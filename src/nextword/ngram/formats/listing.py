"""Listing a trie's n-grams as words, for the text formats."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from nextword.core.arrays import Bytes, Ids, Ints
from nextword.core.parallel import slices
from nextword.jit.intrinsics import load_eight, prefetch, signed, store_eight, unsigned
from nextword.jit.kernels import helper, kernel
from nextword.ngram.formats.spelling import with_spaces_named
from nextword.ngram.trie.columns import CHILD, WORD, column_of, size_of, value_at
from nextword.ngram.trie.packed import Trie
from nextword.ngram.trie.pointers import child_range
from nextword.storage.growing import release_pages
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.vocabulary import Vocabulary

_WORDS_PER_RUN = 1 << 17
_SPACE = ord(" ")


class Spellings(NamedTuple):
    data: bytes
    offsets: Ints

    @classmethod
    def of(cls, vocabulary: Vocabulary, tokenizer: Tokenizer, file_format: str) -> Self:
        named = with_spaces_named(vocabulary, tokenizer)
        named.refuse_white_space(file_format)
        offsets = np.append(named.tokens.starts, len(named.tokens.data))
        return cls(named.tokens.data + bytes(16), offsets)  # Copies read 16 bytes at a time.

    def buffer_for(self, words: Ids, more_per_line: int) -> Bytes:
        size = _text_size(words.reshape(-1), self.offsets)
        return np.empty(size + more_per_line * words.shape[1] + 16, np.uint8)


def runs_of(trie: Trie, level: int) -> Iterator[slice]:
    return slices(trie.sizes[level], _WORDS_PER_RUN // (level + 1))


def words_of(trie: Trie, level: int, nodes: slice) -> Ids:
    """Return a column of word ids for each node."""
    words = np.empty((level + 1, nodes.stop - nodes.start), np.int32)
    _list_words(trie.records, trie.layout, nodes.start, words)
    release_pages(trie.records)
    return words


@helper
def put_words(
    text: Bytes, position: int, words: Ids, line: int, spellings: bytes, offsets: Ints
) -> int:
    """Write one column, with a space after each word, and return the position after that."""
    for level in range(len(words)):
        prefetch(spellings, offsets[unsigned(words[level, min(line + 6, words.shape[1] - 1)])])
        word = signed(words[level, line])
        start = offsets[unsigned(word)]
        length = offsets[unsigned(word + 1)] - start - 1
        for done in range(0, length, 16):
            store_eight(text, position + done, load_eight(spellings, start + done))
            store_eight(text, position + done + 8, load_eight(spellings, start + done + 8))
        text[unsigned(position + length)] = _SPACE
        position += length + 1
    return position


@kernel
def _text_size(words: Ids, offsets: Ints) -> int:
    size = 0
    for word in words:
        size += offsets[unsigned(word + 1)] - offsets[unsigned(word)]
    return size


@kernel
def _list_words(records: Bytes, layout: Ints, start: int, words: Ids) -> None:
    last_word = size_of(layout, 0) - 1
    ancestors = words[0]  # These are relative to `start`, which changes with each level.
    for index in range(len(ancestors)):
        ancestors[index] = index
    for level in range(len(words) - 1, -1, -1):
        column = column_of(layout, level, WORD)
        for index in range(len(ancestors)):
            word = value_at(records, column, start + ancestors[index])
            words[level, index] = min(word, last_word)
        if level:
            start = _step_to_parents(records, layout, level - 1, start, ancestors)


@helper
def _step_to_parents(records: Bytes, layout: Ints, level: int, start: int, nodes: Ids) -> int:
    """Replace ascending nodes with their parents in `level`, and return the first parent."""
    children, last = column_of(layout, level, CHILD), size_of(layout, level) - 1
    first, high = 0, last
    while first < high:
        middle = (first + high) >> 1
        if child_range(records, children, middle)[1] <= start:
            first = middle + 1
        else:
            high = middle
    parent = first
    for index in range(len(nodes)):
        node = start + nodes[index]
        parent += (child_range(records, children, parent)[1] <= node) & (parent < last)
        while child_range(records, children, parent)[1] <= node and parent < last:
            parent += 1
        nodes[index] = parent - first
    return first
