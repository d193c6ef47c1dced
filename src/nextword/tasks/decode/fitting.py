"""Measuring a decoder's word errors, and finding the weights that make the fewest."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from nextword.core.errors import NextwordError
from nextword.core.progress import track
from nextword.tasks.decode.options import DecodeOptions
from nextword.tasks.error_rate import counted_words, word_errors

NO_MODEL: dict[str, Any] = {"weight": 0, "length_bonus": 0, "hotword_bonus": 0, "label_margin": 0}
"""With these options, the search takes each frame's best label, as greedy decoding does."""

# For each fitted option: the first step of the search, and the least and the most value.
_SEARCHED = {"weight": (0.2, 0, 10), "length_bonus": (0.8, -20, 20), "unknown_cost": (8, 0, 100)}
_STEP_SIZES = 1, 0.5, 0.25


@dataclass(frozen=True)
class DecodingErrors:
    """Word error rates in percent. `best` is that of the best text in each n-best list."""

    greedy: float
    with_model: float
    best: float
    words: int

    def __str__(self) -> str:
        return "{greedy:.2f} greedy, {with_model:.2f} with the model, {best:.2f} at best".format(
            **vars(self)
        )


class ErrorCounter:
    def __init__(self, references: Sequence[str], recordings: int) -> None:
        if isinstance(references, str) or len(references) != recordings:
            raise NextwordError(
                f"Give a list of {recordings:,} references, one for each recording."
            )
        self._references = [counted_words(str(text)) for text in references]
        self.words = sum(map(len, self._references))
        if not self.words:
            raise NextwordError("The references have no words. Give what was really said.")

    def rate(self, texts: Iterable[str]) -> float:
        return self.best_rate([text] for text in texts)

    def best_rate(self, choices: Iterable[list[str]]) -> float:
        pairs = zip(self._references, choices, strict=True)
        return (
            100
            * sum(min(word_errors(wanted, text) for text in texts) for wanted, texts in pairs)
            / self.words
        )


def best_options(
    error_rate: Callable[[dict[str, Any]], float], start: DecodeOptions
) -> dict[str, Any]:
    """Search along each option in turn, with shrinking steps, or else do without the model."""
    rate_at = functools.cache(lambda point: error_rate(dict(zip(_SEARCHED, point, strict=True))))
    best = tuple(getattr(start, name) for name in _SEARCHED)
    for size in track(_STEP_SIZES, "Fitting", len(_STEP_SIZES)):
        before = None
        while best != before:
            before = best
            for (axis, (step, least, most)), sign in product(
                enumerate(_SEARCHED.values()), (1, -1)
            ):
                value = round(min(max(best[axis] + sign * size * step, least), most), 4)
                best = min(best, (*best[:axis], value, *best[axis + 1 :]), key=rate_at)
    return (
        NO_MODEL
        if error_rate(NO_MODEL) < rate_at(best)
        else dict(zip(_SEARCHED, best, strict=True))
    )
