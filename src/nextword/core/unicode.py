"""Unicode normalisation, in time that grows no faster than the text, and lower case."""

import unicodedata
from itertools import takewhile
from typing import Literal

from nextword.core.errors import NextwordError, excerpt

MOST_MARKS = 1000
"""The longest run of combining marks. Sorting a run takes time that grows with its square."""


def normalize(form: Literal["NFC", "NFD", "NFKC", "NFKD"], text: str) -> str:
    """Work like `unicodedata.normalize`, but refuse more than `MOST_MARKS` marks in a row."""
    if len(text) > MOST_MARKS and not text.isascii():
        # A run that is too long must cover one of these positions.
        for position in range(MOST_MARKS, len(text), MOST_MARKS):
            if _is_mark(text[position]):
                _check_run(text, position)
    return unicodedata.normalize(form, text)


def lower_case(text: str) -> str:
    """Work like `str.lower`, but make İ a plain i, and not an i with a second dot above it."""
    lowered = text.lower()
    return lowered.replace("i\u0307", "i") if "\u0307" in lowered else lowered


def _check_run(text: str, position: int) -> None:
    before = _leading_marks(text[position - MOST_MARKS : position][::-1])
    if before + _leading_marks(text[position : position + MOST_MARKS + 1]) > MOST_MARKS:
        start = position - before
        raise NextwordError(
            f"The text has more than {MOST_MARKS:,} combining marks in a row, after "
            f"{excerpt(text[max(start - 40, 0) : start])}. That is the limit, and no language "
            "needs so many. Remove the marks, or the line that has them."
        )


def _leading_marks(text: str) -> int:
    return len(list(takewhile(_is_mark, text)))


def _is_mark(character: str) -> bool:
    """Whether normalising may reorder it. A few characters become marks only when decomposed."""
    return bool(unicodedata.combining(unicodedata.normalize("NFKD", character)[0]))
