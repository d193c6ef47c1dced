"""Finding the words of scripts that have no spaces: Chinese with jieba, and the others with ICU.

A NUL is put around each word. It separates tokens as a space does, but it is never part of a
text, so the spacing of the text can still be seen.
"""

import functools
import re
from collections.abc import Callable, Iterable
from itertools import compress
from operator import not_

from nextword.text.tokenizers import chinese

_KANA = "\u3041-\u309f\u30a1-\u30fa\u30fc-\u30ff\u31f0-\u31ff\uff66-\uff9f"
# These are the letters and marks of Thai, Lao, Myanmar and Khmer, without digits and punctuation.
_SOUTHEAST_ASIAN = (
    "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece\u0edc-\u0edf\u1000-\u103f\u1050-\u108f"
    "\u109a-\u109d\ua9e0-\ua9ef\uaa60-\uaa7f\u1780-\u17d3\u17d7\u17dc\u17dd"
)
_UNSPACED = f"{chinese.HAN}\u3005\u3006{_KANA}{_SOUTHEAST_ASIAN}"
_ATTACHED = "\u200c\u200d\ufe00-\ufe0f\U000e0100-\U000e01ef"  # These are joiners and selectors.
_HAN_PER_JAPANESE_SIGN = 4  # A line with more Han characters than this for each is Chinese.


def _all_bytes_except(kept: Iterable[int]) -> bytes:
    return bytes(set(range(256)) - set(kept))


# The first byte of a character in UTF-8 shows roughly which script it belongs to.
_SPACED_BYTES = _all_bytes_except([0xE0, 0xE1, *range(0xE3, 0xEB), 0xEF, 0xF0])
_NON_HAN_BYTES = _all_bytes_except(range(0xE4, 0xEA))


def is_unspaced(character: str) -> bool:
    """Whether this is a letter of a script that has no spaces between words."""
    return not character.isascii() and bool(re.match(f"[{_UNSPACED}]", character))


def separate_words(lines: list[str]) -> list[str]:
    """Put a NUL around each word of a script without spaces. This changes the list in place."""
    chosen = [line.encode(errors="replace").translate(None, _SPACED_BYTES) for line in lines]
    return change_lines(lines, chosen, _separate_by_language)


def change_lines(
    lines: list[str], is_chosen: Iterable[object], change: Callable[[list[str]], list[str]]
) -> list[str]:
    """Replace the chosen lines, in place, by what one call of `change` makes of them."""
    if chosen := list(compress(range(len(lines)), is_chosen)):
        for index, line in zip(chosen, change([lines[index] for index in chosen]), strict=True):
            lines[index] = line
    return lines


def _separate_by_language(lines: list[str]) -> list[str]:
    needs_icu = list(map(_japanese_signs(_SOUTHEAST_ASIAN).search, lines))
    if not any(needs_icu):
        return chinese.separate_words(lines)
    change_lines(lines, map(not_, needs_icu), chinese.separate_words)
    return change_lines(lines, needs_icu, _separate_beyond_chinese)


def _separate_beyond_chinese(lines: list[str]) -> list[str]:
    """ICU takes the Han characters of a Japanese line, and jieba those of any other."""
    is_japanese = list(map(_is_japanese, lines))
    change_lines(lines, is_japanese, functools.partial(_with_icu, _UNSPACED))
    return change_lines(lines, map(not_, is_japanese), _with_icu_and_jieba)


def _with_icu_and_jieba(lines: list[str]) -> list[str]:
    return chinese.separate_words(_with_icu(_KANA + _SOUTHEAST_ASIAN, lines))


def _is_japanese(line: str) -> bool:
    """Chinese text may quote a Japanese name, so a few kana do not make a line Japanese."""
    if not (signs := len(_japanese_signs().findall(line))):
        return False
    han = len(line.encode(errors="replace").translate(None, _NON_HAN_BYTES))
    return han <= _HAN_PER_JAPANESE_SIGN * signs


@functools.cache
def _japanese_signs(others: str = "") -> re.Pattern[str]:
    """Match kana, `others`, and the common kanji (JIS level 1) that Chinese lacks, such as 図."""
    cells = (bytes([row, cell]) for row in range(0xB0, 0xD0) for cell in range(0xA1, 0xFF))
    kanji = "".join(cell.decode("euc_jp", "ignore") for cell in cells)
    shared = "".join(kanji.encode(name, "ignore").decode(name) for name in ("gb2312", "cp950"))
    return re.compile(f"[{_KANA}{others}{''.join(sorted(set(kanji) - set(shared)))}]")


def _with_icu(letters: str, lines: list[str]) -> list[str]:
    """Segment the runs of these letters. A run may have dots in it, as Thai abbreviations do."""
    run = rf"([{letters}](?:[{letters}{_ATTACHED}]|\.(?=[{_SOUTHEAST_ASIAN}])){{0,2000}})"
    return chinese.segment_runs(run, _icu_words, lines)


def _icu_words(runs: str) -> str:
    from icu4py.breakers import WordBreaker

    return "\0".join(["", *WordBreaker(runs, ""), ""])
