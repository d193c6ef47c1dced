"""Parsing the lines of an ARPA section: a log-probability, some words, and perhaps a backoff."""

import math
import re
from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Ids, Ints
from nextword.core.errors import excerpt
from nextword.jit.decimals import parse_number
from nextword.jit.intrinsics import choose, signed
from nextword.jit.kernels import helper, kernel
from nextword.ngram.formats.spelling import split_fields
from nextword.ngram.trie.packed import NEVER, UNITS_PER_LOG10
from nextword.text.tokens import Tokens
from nextword.text.vocabulary import UNKNOWN, Vocabulary, with_nuls_escaped

_INDENT = re.compile(rb"^[ \t\v\f]+", re.MULTILINE)


class BadLineError(Exception):
    """A malformed line. Its number is relative to the start of its block."""

    def __init__(self, block: bytes, position: int, problem: str) -> None:
        self.line, self.problem = block.count(b"\n", 0, position), problem


class Entries(NamedTuple):
    words: Tokens
    rows: Ids
    """There is a row for each n-gram. Only its two costs are set, until `enter_ids` is called."""
    lines: int
    positives: int
    """This counts the log-probabilities above zero, which are read as zero."""


def parse_entries(block: bytes, order: int) -> Entries:
    block = with_nuls_escaped(block)
    if b"\v" in block or b"\f" in block:  # These are white space only at the start of a line.
        block = _INDENT.sub(b"", block)
    fields = split_fields(block)
    rows = np.empty((len(fields) // (order + 2) + 1, order + 2), np.int32)
    count, lines, positives, bad = _take_numbers(block, fields.starts, fields.stops, rows)
    if bad >= 0:
        line = block[bad : block.index(b"\n", bad)].decode(errors="replace")
        expected = f"a log-probability, {order} word{'s' * (order > 1)} and perhaps a backoff"
        raise BadLineError(block, bad, f"expected {expected}, but found {excerpt(line)}")
    return Entries(fields.select(slice(count * order)), rows[:count], lines, positives)


def enter_ids(words: Tokens, vocabulary: Vocabulary, rows: Ids) -> None:
    """Complete the rows that `parse_entries` made. The last word is an alias of `<unk>`."""
    ids = vocabulary.encode(words, missing=-1)
    if ids.min(initial=0) < 0:
        start, stop = words.starts[ids.argmin()], words.stops[ids.argmin()]
        word = words.data[start:stop].decode(errors="replace")
        raise BadLineError(words.data, start, f"{excerpt(word)} is not among the 1-grams")
    _put_ids(ids, len(vocabulary) - 1, rows)


@kernel
def _take_numbers(data: bytes, starts: Ints, stops: Ints, rows: Ids) -> tuple[int, int, int, int]:
    """Move the numbers into `rows`, and leave only the words at the front of the spans.

    Returns the rows filled, the lines read, the number of positive log-probabilities, and where
    a malformed line starts, or -1.
    """
    order = rows.shape[1] - 2
    row = lines = positives = first = 0
    while first < len(starts):
        end = first
        while starts[end] != stops[end]:
            end += 1
        if end > first:
            log_prob, log_backoff = parse_number(data, starts[first], stops[first]), 0.0
            if end - first == order + 2:
                log_backoff = parse_number(data, starts[end - 1], stops[end - 1])
            is_valid = log_prob < math.inf and log_backoff * UNITS_PER_LOG10 < NEVER
            if not (is_valid and order + 1 <= end - first <= order + 2):
                return row, lines, positives, starts[first]
            positives += log_prob > 0
            rows[row, order], rows[row, order + 1] = _cost(min(log_prob, 0.0)), _cost(log_backoff)
            for word in range(order):
                starts[row * order + word] = starts[first + 1 + word]
                stops[row * order + word] = stops[first + 1 + word]
            row += 1
        first, lines = end + 1, lines + 1
    return row, lines, positives, -1


@helper
def _cost(log10: float) -> int:
    return signed(np.rint(min(-log10 * UNITS_PER_LOG10, NEVER)))


@kernel
def _put_ids(ids: Ids, alias: int, rows: Ids) -> None:
    order = rows.shape[1] - 2
    for row in range(len(rows)):
        for column in range(order):
            word = ids[row * order + column]
            rows[row, column] = choose(word == alias, UNKNOWN, word)
