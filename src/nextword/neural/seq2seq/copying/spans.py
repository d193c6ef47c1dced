"""The spans of a text that a translation may have to repeat exactly."""

import functools
from typing import Literal

import regex

from nextword.text.scripts import UNSPACED

SpanKind = Literal[
    "address", "formatted", "number", "unspaced", "symbol", "foreign", "name", "word"
]
"""`formatted` is a number with separators, and `foreign` is a word with unfamiliar letters."""

_LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}\ufe0f]]"
_IN_WORD = rf"[{_LETTER}\d]"
_URL = rf"(?i:(?:https?|ftp)://|www\.)[[!-~{_LETTER}]--[\"<>]]*[{_IN_WORD}/=#_~+\-]"
_IN_MAILBOX = rf"[{_IN_WORD}._%+\-]"
_EMAIL = rf"(?<!{_IN_MAILBOX}){_IN_MAILBOX}++@[{_IN_WORD}\-]++(?:\.[{_IN_WORD}\-]++)+"
_SYMBOL = r"[\p{So}\p{Sc}\p{No}[\p{Sm}--\p{ASCII}]]"
_IN_EMOJI = r"[\p{So}\p{Emoji_Modifier}\u200d\ufe0f\U000e0020-\U000e007f]"
_PATTERNS = {
    "address": f"{_URL}|{_EMAIL}",
    "word": f"{_LETTER}{_IN_WORD}*",
    "formatted": r"\d+(?:[.,:/\-]\d+)+",
    "number": r"\d+",
    "unspaced": f"[{UNSPACED}]+",
    "symbol": f"{_SYMBOL}{_IN_EMOJI}*",
}

WORD_EDGE = regex.compile(rf"(?V1)(?<!{_IN_WORD})|(?!{_IN_WORD})")
_KIND = regex.compile("(?V1)" + "|".join(f"(?P<{kind}>{each})" for kind, each in _PATTERNS.items()))


@functools.cache
def span_pattern(keeps_format: bool) -> regex.Pattern[str]:
    """Without `keeps_format`, each group of digits in 3.50 or 2020-01-31 is a span of its own."""
    chosen = (each for kind, each in _PATTERNS.items() if keeps_format or kind != "formatted")
    return regex.compile("(?V1)" + "|".join(chosen))


def kind_of(span: str, alphabet: frozenset[str]) -> SpanKind:
    """`alphabet` has the familiar characters, in lower case."""
    kind: SpanKind = _KIND.match(span).lastgroup
    if kind != "word":
        return kind
    if not alphabet.issuperset(each for each in span.lower() if each.isalpha()):
        return "foreign"
    return "name" if span != span.lower() or any(map(str.isdecimal, span)) else "word"


def has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))
