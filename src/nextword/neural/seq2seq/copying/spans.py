"""The spans of a text that a translation may have to repeat exactly."""

from collections.abc import Collection, Iterator
from typing import Literal

import regex

from nextword.text.scripts import UNSPACED

SpanKind = Literal["address", "number", "code", "unspaced", "symbol", "foreign", "name", "word"]
"""A `code` is a word with digits, such as A380. A `foreign` word has unfamiliar letters."""

_LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}\ufe0f]]"
_IN_WORD = rf"[{_LETTER}\d]"
_PATH = rf"[[!-~{_LETTER}]--[\"<>]]*[{_IN_WORD}/=#_~+\-]"
_URL = rf"(?i:(?:https?|ftp)://|www\.){_PATH}"
_IN_MAILBOX = rf"[{_IN_WORD}._%+\-]"
_HOST = rf"[{_IN_WORD}\-]++(?:\.[{_IN_WORD}\-]++)+"
_EMAIL = rf"(?<!{_IN_MAILBOX}){_IN_MAILBOX}++(?:'{_IN_MAILBOX}++)?@{_HOST}"
_DOMAINS = "com|org|net|edu|gov|info|io|eu|de|fr|uk|ch|nl|ru|cn|jp"
_DOMAIN = rf"(?<![{_IN_WORD}.\-])(?:[{_IN_WORD}\-]++\.)+(?:{_DOMAINS})(?!{_IN_WORD})(?:/{_PATH})?"
_SIGN, _GROUPED = r"(?<![^\s(])[\-+−]", r"\d{1,3}(?:[ \u202f]\d{3})+(?!\d)"
_SYMBOL = r"[\p{So}\p{Sc}\p{No}§‰[\p{Sm}--\p{ASCII}]]"
_IN_EMOJI = r"[\p{So}\p{Emoji_Modifier}\u200d\ufe0f\U000e0020-\U000e007f]"
_PATTERNS = {
    "address": f"{_URL}|{_EMAIL}|{_DOMAIN}",
    "word": f"{_LETTER}{_IN_WORD}*",
    "number": rf"(?:{_SIGN})?(?:{_GROUPED}|\d+)(?:[.,:/\-]\d+)*(?: ?%)?",
    "unspaced": f"[{UNSPACED}]+",
    "symbol": f"{_SYMBOL}{_IN_EMOJI}*",
}
_SPAN = regex.compile("(?V1)" + "|".join(f"(?P<{kind}>{each})" for kind, each in _PATTERNS.items()))
_DIGITS = regex.compile(r"(?P<number>\d+)")
WORD_EDGE = regex.compile(rf"(?V1)(?<!{_IN_WORD})|(?!{_IN_WORD})")


def find_spans(text: str, rewritten: Collection[str] = ()) -> Iterator[regex.Match[str]]:
    """In a number whose format is `rewritten`, each group of digits is a span of its own."""
    for span in _SPAN.finditer(text):
        if rewritten and span.lastgroup == "number" and format_of(span[0]) in rewritten:
            yield from _DIGITS.finditer(text, span.start(), span.end())
        else:
            yield span


def format_of(number: str) -> str:
    """For example, the format of 31.01.2020 is 0.0.0."""
    return str(_DIGITS.sub("0", number))


def kind_of(span: str, alphabet: frozenset[str]) -> SpanKind:
    """`alphabet` has the familiar characters, in lower case."""
    kind: SpanKind = _SPAN.match(span).lastgroup
    if kind != "word":
        return kind
    if any(map(str.isdecimal, span)):
        return "code"
    if not alphabet.issuperset(each for each in span.lower() if each.isalpha()):
        return "foreign"
    return "word" if span == span.lower() else "name"


def has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))
