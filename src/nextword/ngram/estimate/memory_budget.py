"""The memory budget of n-gram training. The sizes are measured, and rounded up."""

from dataclasses import dataclass

import numpy as np

from nextword.core import memory
from nextword.core.arrays import Ints
from nextword.core.errors import NextwordError
from nextword.core.memory import MEGABYTE
from nextword.core.parallel import thread_count
from nextword.ngram.options import NgramOptions

_DEFAULT_SHARE = 0.75
_WORKER_SHARE = 0.6  # Dask pauses a worker at 0.8 of its limit
_HEAP_IN_USE = 0.8  # The allocator keeps some freed memory.
_PROGRAM = 150 * MEGABYTE  # This covers Python, with the compiler or the Chinese dictionary.
_SUBWORD_LEARNING = 250 * MEGABYTE
_THREAD = 40 * MEGABYTE
_WORD_WHILE_READING, _WORD_AFTERWARDS = 90, 64
_COPIES_OF_A_SPELLING = 3
_WORD_IN_A_TASK = 8
_TOKEN, _NGRAM = 16, 15


@dataclass(frozen=True)
class MemoryBudget:
    cap: int
    is_given: bool

    @classmethod
    def of(cls, options: NgramOptions, worker_limit: int | None = None) -> "MemoryBudget":
        """Return the budget of this process, or of a worker. Raise if it is too small."""
        least = least_memory(options)
        if options.memory is not None:
            budget = cls(memory.bytes_of(options.memory), is_given=True)
        else:
            cap = _WORKER_SHARE * worker_limit if worker_limit else _DEFAULT_SHARE * memory.usable()
            budget = cls(max(int(cap), least), is_given=False)
        if budget.cap < least:
            raise budget._error(f"to train. Give at least --memory {memory.format_size(least)}")
        return budget

    @property
    def id_bytes(self) -> int:
        """The encoded corpus moves to a file above this size."""
        return (self.cap - _PROGRAM) // 16

    def check_words(self, words: int, token_bytes: int) -> None:
        need = _WORD_WHILE_READING * words + _COPIES_OF_A_SPELLING * token_bytes
        if _PROGRAM + need > self.cap:
            raise self._error(
                f"for the vocabulary, which has passed {words:,} distinct words. Give more: "
                f"--memory {memory.format_size(_PROGRAM + 3 * need)} holds three times as many"
            )

    def threads(self, wanted: int, words: int = 0) -> int:
        """Return how many threads fit. Until `words` is known, they get only half the memory."""
        free = self._available(words) if words else self._available(0) // 2
        return max(1, min(wanted, free // (_THREAD + _WORD_IN_A_TASK * words)))

    def task_bytes(self, threads: int, words: int) -> int:
        share = self._available(words) // threads - _WORD_IN_A_TASK * words
        return max(int(_HEAP_IN_USE * share), _THREAD // 8)

    def holds(self, counts: Ints, order: int, threads: int) -> bool:
        """Return whether training fits in memory even if no n-gram repeats."""
        tokens, words = int(counts.sum()), len(counts)
        ngrams = sum(min(tokens, words ** min(length, 64)) for length in range(2, order + 1))
        # A shard is no larger than usual, unless it holds a very common pair of words.
        largest_shards = int(np.sort(counts)[-threads:].sum()) + threads * max(50_000, words // 5)
        need = _TOKEN * tokens + _NGRAM * ngrams + (8 * order + 80) * largest_shards
        return need + threads * _WORD_IN_A_TASK * words <= self._available(words)

    def _available(self, words: int) -> int:
        return self.cap - _PROGRAM - _WORD_AFTERWARDS * words

    def _error(self, reason: str) -> NextwordError:
        name = "--memory" if self.is_given else "The share of memory that training may use"
        return NextwordError(f"{name} is {memory.format_size(self.cap)}, too little {reason}.")


def writing_threads(options: NgramOptions, words: int) -> int:
    """Return how many threads may save the model. Each one buffers some output."""
    return MemoryBudget.of(options).threads(thread_count(options.threads), words)


def least_memory(options: NgramOptions) -> int:
    learning = _SUBWORD_LEARNING if options.tokenizer == "subword" else 0
    return _PROGRAM + _THREAD + max(learning, 10 * MEGABYTE)
