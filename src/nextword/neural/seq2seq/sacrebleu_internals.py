"""Every use of sacreBLEU's private interfaces, with a fallback on the public ones."""

from collections.abc import Callable, Sequence
from typing import Any


def subset_scorer(
    metric: Any, translations: list[str], references: list[str]
) -> Callable[[Sequence[int]], float]:
    """A function that gives the corpus score of the sentences at some positions.

    The private methods are the two halves of `corpus_score`. With them, n-grams are counted once.
    """
    count = getattr(metric, "_extract_corpus_statistics", None)
    compute = getattr(metric, "_aggregate_and_compute", None)
    if count and compute:
        counts = count(translations, [references])
        return lambda chosen: compute([counts[at] for at in chosen]).score

    def score(chosen: Sequence[int]) -> float:
        found, wanted = ([side[at] for at in chosen] for side in (translations, references))
        return float(metric.corpus_score(found, [wanted]).score)

    return score
