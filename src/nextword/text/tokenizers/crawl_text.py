"""Normalising documents as CCNet (Wenzek et al. 2020) and datatrove do before they score them.

Published perplexities depend on every step, including odd ones, such as deleting a line break
without leaving a space.
"""

import re
import unicodedata

from nextword.core.unicode import normalize
from nextword.text.options import Normalizer

_PUNCTUATION = {
    ",": "，、", ".": "。", '"': "„”“«»」「《》", "'": "´’", ":": "∶：", "?": "？", "!": "！",
    "(": "（", ")": "）", ";": "；", "-": "–━►", " - ": "—", ". ": "．", "~": "～", "...": "…",
    "<": "〈", ">": "〉", "[": "【", "]": "】", "%": "％", "": "".join(map(chr, range(0x80, 0xA0))),
}  # fmt: skip
_REPLACEMENTS = {mark: plain for plain, marks in _PUNCTUATION.items() for mark in marks}
_REPLACED = re.compile(f"[{''.join(_REPLACEMENTS)}]")
_NON_ASCII = re.compile(r"[^\0-\x7f]+")
_NUMBER = re.compile(r"\d\d*(?:[.,،٫⎖⎗⎘]\d+)?")
_ZERO_FOR_DIGITS = bytes.maketrans(b"123456789", b"0" * 9)
_ASCII_CONTROLS = bytes([*range(10), *range(11, 32), 127])  # Line feeds separate the documents.


def normalized(lines: str, tool: Normalizer) -> str:
    """Each line is a document."""
    if tool == "ccnet":
        text = _without_accents(_stripped(lines).lower())
    else:
        text = _stripped(_without_accents(_NUMBER.sub("0", lines.lower())))
    if not text.isascii():
        text = _REPLACED.sub(lambda mark: _REPLACEMENTS[mark[0]], text)
    return text.encode(errors="replace").translate(_ZERO_FOR_DIGITS, _ASCII_CONTROLS).decode()


def _stripped(lines: str) -> str:
    return "\n".join(map(str.strip, lines.split("\n")))


def _without_accents(text: str) -> str:
    """This also makes the digits outside ASCII zero."""
    if text.isascii():
        return text
    return _NON_ASCII.sub(lambda run: normalize("NFD", run[0]).translate(_FOLDING), text)


class _Folding(dict[int, str]):
    """A table for `str.translate` that is filled as characters occur."""

    def __missing__(self, code: int) -> str:
        category = unicodedata.category(chr(code))
        return self.setdefault(code, {"Mn": "", "Nd": "0"}.get(category, chr(code)))


_FOLDING = _Folding()
