"""Scoring one line in a single kernel, because call overhead dominates."""

import numpy as np

from nextword.core.arrays import Bytes, Doubles, Ids, Ints
from nextword.jit.intrinsics import signed
from nextword.jit.kernels import bind_arguments, kernel
from nextword.ngram.lookup import Tables, score_ids
from nextword.ngram.trie.columns import ABSENT
from nextword.text.hash_table import find_ids, hash_spans
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokenizers.splitting import character_classes, find_spans
from nextword.text.vocabulary import END, UNKNOWN, Vocabulary

LONGEST_LINE = 1 << 18
"""A line of more characters would delay Ctrl-C."""

_ROWS = 7  # The first three rows of a line's buffer hold the results.
_IDS, _LOG_PROBS, _LENGTHS, _STARTS, _STOPS, _KEYS, _CONTEXT = range(_ROWS)


def is_one_line(text: str) -> bool:
    """Return whether `LineScorer` accepts the text."""
    return len(text) <= LONGEST_LINE and "\n" not in text and "\r" not in text and "\0" not in text


class LineScorer:
    """Scores a line. `from_start` puts `<s>` before it, and `to_end` also scores `</s>`."""

    def __init__(
        self, tokenizer: Tokenizer, vocabulary: Vocabulary, tables: Tables, start: Ints
    ) -> None:
        self._prepare, self._rule, self._spare = tokenizer.prepare, tokenizer.split_mode, len(start)
        fixed = tables, start, vocabulary.table.slots, tokenizer.split_mode
        example = character_classes(b"", self._rule), b"", True, True, np.empty((1, 1), np.int64)
        self._score = bind_arguments(_score_line, fixed, example)

    def score(self, line: str, from_start: bool, to_end: bool) -> tuple[float, int, Ints]:
        """Return the log-probability, the number of tokens, and the buffer for `by_token`."""
        data = self._prepare(line + "\n")
        buffer = np.empty((_ROWS, len(data) + self._spare), np.int64)
        classes = character_classes(data, self._rule)
        total, count = self._score(classes, data, from_start, to_end, buffer)
        return total, count, buffer

    def by_token(self, line: str, from_start: bool, to_end: bool) -> tuple[Ids, Doubles, Ints]:
        """Return each token's id, log-probability and matched n-gram length."""
        _, count, buffer = self.score(line, from_start, to_end)
        return (
            np.frombuffer(buffer[_IDS], np.int32, count),
            np.frombuffer(buffer[_LOG_PROBS], np.float64, count),
            buffer[_LENGTHS, :count],
        )


@kernel
def _score_line(
    tables: Tables,
    start: Ints,
    slots: Ints,
    rule: int,
    classes: Bytes,
    data: bytes,
    from_start: bool,
    to_end: bool,
    buffer: Ints,
) -> tuple[float, int]:
    count = find_spans(data, rule, classes, len(data) > 0, buffer[_STARTS], buffer[_STOPS])
    if count and not to_end:
        count -= 1
    keys, ids = buffer[_KEYS][:count], buffer[_IDS].view(np.int32)[:count]
    hash_spans(data, buffer[_STARTS], buffer[_STOPS], keys)
    find_ids(slots, keys, signed(UNKNOWN), ids)
    context, log_probs = buffer[_CONTEXT], buffer[_LOG_PROBS].view(np.float64)
    order = len(tables.layout)
    for level in range(order):
        context[level] = start[level] if from_start else ABSENT
    context[order] = start[order] * from_start
    score_ids(tables, signed(END), context, ids, log_probs, buffer[_LENGTHS])
    total = 0.0
    for token in range(count):
        total += log_probs[token]
    return total, count
