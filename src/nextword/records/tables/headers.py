"""Telling a table's header from a row of data."""

import locale
import re
from collections.abc import Sequence

_ROLES = {  # These source and target column names give the direction, in either order.
    "source|src|input|原文": "target|tgt|trg|output|译文|譯文",
    "question|prompt|问题|問題": "answer|response|completion|答案|回答",
    "text|sentence|article": "translation|summary|headline",
}
_LANGUAGES = (
    "english|chinese|german|french|spanish|deutsch|englisch|arabic|hindi|中文|汉语|漢語|英文|英语|英語"
    "|en|eng|zh|cmn|de|deu|fr|fra|es|spa|ru|rus|ja|jpn|ko|kor|pt|nl|ar|vi"
)
_OTHERS = "id|label|score|content|body|review|comment|sentences|文本|内容|句子"
_USUAL_NAMES = "|".join([*_ROLES, *_ROLES.values(), _LANGUAGES, _OTHERS])
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
_MIN_ROWS_TO_DOUBT = 3


def is_header(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool | None:
    """None means that the row looks unlike those below it, but has no names that are known."""
    names = list(
        row[1:] if len(row) > 1 and not row[0] else row
    )  # pandas leaves its index unnamed.
    if len(_named(_USUAL_NAMES, names)) == len(names):
        return True
    if names == list(map(str, range(len(names)))):  # These are the default names in pandas.
        return any(not cell.isdecimal() for cells in below for cell in cells)
    if len(set(names)) > 1 and _are_languages(names) and not any(map(_are_languages, below)):
        # Two codes such as `no` and `ja` may be words, but hardly beside `en` or a longer name.
        return any(len(name) > 2 or name.lower() in ("en", "zh") for name in names) or None
    is_unlike = _are_identifiers(row) and not any(map(_are_identifiers, below))
    return None if is_unlike and len(below) >= _MIN_ROWS_TO_DOUBT else False


def role_columns(row: Sequence[str]) -> tuple[str, str] | None:
    """The names of the source and the target, if the row has a known pair of them."""
    for role in _ROLES.items():
        match [_named(names, row) for names in role]:
            case [[source], [target]]:
                return source, target
    return None


def _named(names: str, row: Sequence[str]) -> list[str]:
    pattern = rf"({names})([_ ](text|sentence))?( \(.*\))?"
    return [cell for cell in map(str.strip, row) if re.fullmatch(pattern, cell, re.IGNORECASE)]


def _are_languages(row: Sequence[str]) -> bool:
    """Python's table of locales has codes and names of languages, such as pt_br and dutch."""
    names = (cell.strip().lower().replace("-", "_") for cell in row)
    return all(name in locale.locale_alias or _named(_LANGUAGES, [name]) for name in names)


def _are_identifiers(row: Sequence[str]) -> bool:
    return all(_IDENTIFIER.fullmatch(cell.strip()) for cell in row)
