"""Writing a trie as an ARPA file, in the layout of KenLM's lmplz."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from nextword.core import files
from nextword.core.arrays import Bytes, Ids, Ints
from nextword.core.intrinsics import load_eight, prefetch, signed, store_eight, unsigned
from nextword.core.kernels import helper, kernel
from nextword.core.parallel import ordered_map, slices
from nextword.core.progress import track
from nextword.ngram.arpa.spelling import with_spaces_named
from nextword.ngram.trie import (
    BACKOFF,
    CHILD,
    NEVER,
    PROB,
    WORD,
    Trie,
    column_of,
    size_of,
    value_at,
)
from nextword.text.numbers import put_decimal
from nextword.text.tokenizers import Tokenizer
from nextword.text.vocabulary import Vocabulary

_WORDS_PER_PIECE = 1 << 17
_BYTES_FOR_NUMBERS = 32
_TAB, _SPACE, _LINE_FEED, _ZERO = b"\t \n0"
_LOG_OF_ZERO = int.from_bytes(b"-inf", "little")


def write_arpa(
    path: Path, trie: Trie, vocabulary: Vocabulary, tokenizer: Tokenizer, threads: int | None
) -> None:
    spelled = with_spaces_named(vocabulary, tokenizer)
    spelled.refuse_white_space("An ARPA file")
    spellings = spelled.tokens.data + bytes(16)  # words are copied sixteen bytes at a time
    offsets = np.append(spelled.tokens.starts, len(spelled.tokens.data))

    def lines(piece: tuple[int, slice]) -> bytes | memoryview:
        level, nodes = piece
        if nodes.stop == 0:
            return b"\n\\%d-grams:\n" % (level + 1)
        words = np.empty((level + 1, nodes.stop - nodes.start), np.int32)
        size = _list_words(trie.records, trie.layout, nodes.start, offsets, words)
        probs = trie.read(level, PROB, nodes.start, nodes.stop)
        backoffs = trie.read(
            level, BACKOFF, nodes.start, nodes.stop if level + 1 < trie.order else nodes.start
        )
        text = np.empty(size + _BYTES_FOR_NUMBERS * len(probs) + 16, np.uint8)
        return text[: _format(words, probs, backoffs, spellings, offsets, text)].data

    counts = "".join(f"ngram {order}={size}\n" for order, size in enumerate(trie.sizes, 1))
    pieces = list(_pieces(trie))
    body = track(ordered_map(lines, pieces, threads), "Writing", len(pieces))
    files.write(path, chain([f"\\data\\\n{counts}".encode()], body, [b"\n\\end\\\n"]))


def _pieces(trie: Trie) -> Iterator[tuple[int, slice]]:
    """Runs of nodes. An empty one opens each level, for its heading."""
    for level, size in enumerate(trie.sizes):
        yield level, slice(0, 0)
        yield from ((level, nodes) for nodes in slices(size, _WORDS_PER_PIECE // (level + 1)))


@kernel
def _list_words(records: Bytes, layout: Ints, start: int, offsets: Ints, words: Ids) -> int:
    """Fill in the words of consecutive nodes, and return the bytes that they need."""
    size, ancestors = 0, words[0]  # counted from `start`, which moves down the levels with them
    for index in range(len(ancestors)):
        ancestors[index] = index
    for level in range(len(words) - 1, -1, -1):
        column = column_of(layout, level, WORD)
        for index in range(len(ancestors)):
            word = min(value_at(records, column, start + ancestors[index]), len(offsets) - 2)
            words[level, index] = word
            size += offsets[unsigned(word + 1)] - offsets[unsigned(word)]
        if level:
            start = _step_to_parents(records, layout, level - 1, start, ancestors)
    return size


@helper
def _step_to_parents(records: Bytes, layout: Ints, level: int, start: int, nodes: Ids) -> int:
    """Replace rising nodes with their parents in `level`, and return the first parent."""
    children, last = column_of(layout, level, CHILD), size_of(layout, level) - 1
    first, high = 0, last
    while first < high:
        middle = first + high >> 1
        if value_at(records, children, middle + 1) <= start:
            first = middle + 1
        else:
            high = middle
    parent = first
    for index in range(len(nodes)):
        node = start + nodes[index]
        parent += (value_at(records, children, parent + 1) <= node) & (parent < last)
        while value_at(records, children, parent + 1) <= node and parent < last:
            parent += 1
        nodes[index] = parent - first
    return first


@kernel
def _format(
    words: Ids, probs: Ids, backoffs: Ids, spellings: bytes, offsets: Ints, text: Bytes
) -> int:
    position = 0
    for line in range(len(probs)):
        position = _put_cost(text, position, probs[line])
        for level in range(len(words)):
            prefetch(spellings, offsets[unsigned(words[level, min(line + 6, len(probs) - 1)])])
            word = signed(words[level, line])
            start = offsets[unsigned(word)]
            length = offsets[unsigned(word + 1)] - start - 1
            text[unsigned(position)] = _SPACE if level else _TAB
            for done in range(0, length, 16):
                store_eight(text, position + done + 1, load_eight(spellings, start + done))
                store_eight(text, position + done + 9, load_eight(spellings, start + done + 8))
            position += 1 + length
        if len(backoffs):
            text[unsigned(position)] = _TAB
            position = _put_cost(text, position + 1, backoffs[line])
        text[unsigned(position)] = _LINE_FEED
        position += 1
    return position


@helper
def _put_cost(text: Bytes, position: int, cost: int) -> int:
    if cost == NEVER:
        store_eight(text, position, _LOG_OF_ZERO)
        return position + 4
    if cost == 0:
        text[position] = _ZERO
        return position + 1
    return put_decimal(text, position, -signed(cost))
