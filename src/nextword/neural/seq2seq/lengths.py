"""How long a translator's texts may be, and how to cut a source that is longer."""

import math
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from functools import partial
from typing import Self

import numpy as np

from nextword.core.arrays import Ids, Ints
from nextword.neural.seq2seq.options import MOST_TOKENS
from nextword.neural.seq2seq.sequences import Examples

_SLACK = 10
_SENTENCE_LENGTHS, _MOST_RATIO = range(6, 70), 4
_NEARLY_ALL = 0.999  # This quantile ignores outliers, which teach the model little.
_SENTENCE_ENDS, _CLAUSE_ENDS = tuple(".!?。！？…\n"), tuple(",;:，；：、")


@dataclass(frozen=True)
class LengthLimits:
    """Length limits in tokens, derived from the training pairs."""

    usual_source: int
    longest_source: int
    """The model would skip most of a source that is longer than this."""
    longest_target: int
    largest_ratio: float

    def __post_init__(self) -> None:
        longest = max(self.longest_source, self.longest_target)
        if min(astuple(self)) < 1 or self.longest_source < 2 or longest > MOST_TOKENS:
            raise ValueError("the lengths are out of range")

    @classmethod
    def of(cls, examples: Examples) -> Self:
        sources, targets = (side.lengths for side in examples)
        return cls(
            usual_source=math.ceil(np.quantile(sources, 0.9)),
            longest_source=min(int(1.2 * np.quantile(sources, _NEARLY_ALL)) + _SLACK, MOST_TOKENS),
            longest_target=min(2 * int(targets.max()) + _SLACK, MOST_TOKENS),
            largest_ratio=round(max(1.5, float(np.quantile(targets / sources, _NEARLY_ALL))), 2),
        )

    def widened(self, other: "LengthLimits") -> "LengthLimits":
        return LengthLimits(*map(max, astuple(self), astuple(other)))

    def suggest_sentences(self) -> bool:
        """Whether these are the lengths of sentences and their translations.

        A summary is far shorter than its source, and the length of a reply hardly depends on it.
        """
        is_short = self.usual_source in _SENTENCE_LENGTHS
        is_alike = self.longest_target >= self.longest_source and self.largest_ratio <= _MOST_RATIO
        return is_short and is_alike

    def target_limits(self, source_lengths: Ints) -> Ints:
        limits = np.minimum(self.largest_ratio * source_lengths + _SLACK, self.longest_target)
        return limits.astype(np.int64)

    def pieces(self, source: Ids, spellings: list[str]) -> Iterator[Ids]:
        """Yield the whole source, or cut a long one after sentences, clauses or words."""
        start, size = 0, self.usual_source
        while len(source) > self.longest_source and len(source) - start > size:
            sizes = range(1, min(2 * size, self.longest_source, len(source) - start))
            tokens = [spellings[token] for token in source[start : start + sizes.stop]]
            stop = start + max(sizes, key=partial(self._rank_cut, tokens))
            yield source[start:stop]
            start = stop
        yield source[start:]

    def _rank_cut(self, tokens: list[str], size: int) -> tuple[int, ...]:
        """Rank a cut after `size` tokens. Two sentences in a piece are worse than one long one."""
        before, after = tokens[size - 1], tokens[size]
        ends_sentence = before.endswith(_SENTENCE_ENDS)
        ideal = self.usual_source * (1 if ends_sentence else 2) // 3
        return ends_sentence, before.endswith(_CLAUSE_ENDS), after[0] in "▁ ", -abs(size - ideal)
