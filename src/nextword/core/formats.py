"""Telling model files from each other, and from text, by their first bytes."""

import enum
import re


class Format(enum.Enum):
    NEXTWORD = "a nextword model"
    ARPA = "an ARPA model"
    KENLM = "a KenLM binary model"


_SIGNATURES = {
    Format.NEXTWORD: re.compile(rb'.{8}\{"__metadata__":\{"nextword"', re.DOTALL),
    Format.KENLM: re.compile(rb"mmap lm http://kheafield\.com/code"),
}
# Some writers open with prose that quotes the format, but only the real header has numbers.
ARPA_HEADER = re.compile(rb"\\data\\\s+ngram[ \t]+1[ \t]*=[ \t]*\d")
_LONGEST_PREAMBLE = 1 << 14


def identify(head: bytes) -> Format | None:
    for known, signature in _SIGNATURES.items():
        if signature.match(head):
            return known
    return Format.ARPA if ARPA_HEADER.search(head, 0, _LONGEST_PREAMBLE) else None
