"""Suggesting known words for one that has no vector."""

from collections.abc import Sequence

from rapidfuzz import process
from rapidfuzz.distance import OSA

_SUGGESTIONS, _LONGEST_WORD = 3, 64
_HOMOPHONE_DISTANCE = 12


def similar_spellings(word: str, words: Sequence[str]) -> list[str]:
    """The nearest by edits, in which a swap is one edit and case is none, and then by frequency.

    `words` has the commonest first.
    """
    folded = word.casefold()
    if len(folded) > _LONGEST_WORD:
        return []
    most_edits = min((len(folded) > 1) + (len(folded) > 4), 2)
    near = process.extract(
        word,
        words,
        scorer=OSA.distance,
        processor=str.casefold,
        score_cutoff=most_edits,
        limit=None,
    )

    def rank(found: tuple[str, int, int]) -> tuple[int, bool, int]:
        known, edits, row = found
        is_likely_slip = sorted(known.casefold()) == sorted(folded) or _sounds_alike(known, word)
        return edits, not is_likely_slip, row

    return [known for known, _, _ in sorted(near, key=rank)[:_SUGGESTIONS]]


def _sounds_alike(first: str, second: str) -> bool:
    """Chinese is typed by its sound, and GB 2312 lists the common characters in pinyin order."""

    def place(character: str) -> int:
        code = character.encode("gb2312", "ignore")
        return 94 * code[0] + code[1] if len(code) == 2 and 0xB0 <= code[0] <= 0xD7 else 0

    places = [(place(a), place(b)) for a, b in zip(first, second, strict=False) if a != b]
    return len(first) == len(second) and all(
        a and abs(a - b) <= _HOMOPHONE_DISTANCE for a, b in places
    )
