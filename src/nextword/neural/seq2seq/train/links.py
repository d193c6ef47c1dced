"""Linking the words of sources to those of targets, by their Dice coefficient."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain, count
from typing import Self

import numpy as np
from scipy import sparse

from nextword.core.arrays import offsets_of
from nextword.records.source import record_block
from nextword.text.tokenizers.words import WordTokenizer

_MOST_CHARACTERS = 400  # The work for a pair grows with the product of its lengths.
_LEAST_DICE, _FEWEST_PAIRS = 0.4, 3
_LEAST_LIFT = 1.3  # Two very common words share many pairs by chance.


@dataclass(frozen=True)
class WordLinks:
    targets: dict[str, str]
    """The usual translation of each source word that has one."""
    counts: Counter[str]
    """How many sources have each word."""
    coverage: float
    """The share of the sources' words whose usual translation is in their target."""

    @classmethod
    def of(cls, sources: list[list[str]], targets: list[list[str]]) -> Self:
        (source_words, left), (target_words, right) = map(_incidence, (sources, targets))
        together = (left.T @ right).tocoo()
        rows, columns, both = together.row, together.col, together.data
        in_sources, in_targets = left.sum(0)[rows], right.sum(0)[columns]
        dice = 2 * both / (in_sources + in_targets)
        least = np.maximum(_LEAST_LIFT * in_sources * in_targets / len(sources), _FEWEST_PAIRS)
        (linked,) = np.nonzero((dice >= _LEAST_DICE) & (both >= least))
        best = {rows[at]: at for at in linked[np.argsort(dice[linked], kind="stable")]}
        links = {source_words[row]: target_words[columns[at]] for row, at in best.items()}
        coverage = float(both[list(best.values())].sum() / max(left.nnz, 1))
        return cls(links, Counter(chain.from_iterable(sources)), coverage)


def distinct_words(texts: list[str]) -> list[list[str]]:
    """The distinct words near the start of each text, in any script."""
    lines = [" ".join(text[:_MOST_CHARACTERS].split()) for text in texts]
    tokens = WordTokenizer().split(record_block(lines, "line", True), keep_blank=True)
    strings, ends = tokens.strings(), np.flatnonzero(tokens.starts == tokens.stops).tolist()
    words = (strings[start + 1 : stop] for start, stop in zip([-1, *ends], ends, strict=False))
    return [[word for word in dict.fromkeys(each) if word[0].isalpha()] for each in words]


def _incidence(texts: list[list[str]]) -> tuple[list[str], sparse.csr_array]:
    """The words, and a matrix [texts, words] with a one wherever a text has a word."""
    words = list(chain.from_iterable(texts))
    numbers = dict(zip(dict.fromkeys(words), count()))
    columns = np.fromiter(map(numbers.__getitem__, words), np.int64)
    offsets = offsets_of(np.fromiter(map(len, texts), np.int64))
    ones, shape = np.ones(len(words), np.int32), (len(texts), len(numbers))
    return list(numbers), sparse.csr_array((ones, columns, offsets), shape)
