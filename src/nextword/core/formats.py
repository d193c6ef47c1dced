"""Telling model files from each other, and from text, by their first bytes."""

import enum
import re


class Format(enum.Enum):
    NEXTWORD = "a nextword model"
    ARPA = "an ARPA model"
    KENLM = "a KenLM binary model"
    FASTTEXT = "a fastText binary model"
    WORD2VEC = "a word2vec text file"
    WORD2VEC_BINARY = "a word2vec binary file"
    GLOVE = "a GloVe file"


_SIGNATURES = {
    Format.NEXTWORD: re.compile(rb'.{8}\{"__metadata__":\{"nextword"', re.DOTALL),
    Format.KENLM: re.compile(rb"mmap lm http://kheafield\.com/code"),
    Format.FASTTEXT: re.compile(rb"\xba\x16\x4f\x2f"),
}
VECTORS_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?[ \t]*(\d{1,18})[ \t]+(\d{1,9})[ \t]*(?:\r\n?|\n)")
_DECIMAL = rb"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_VECTOR_ROW = rb"\s*+\S++(?:[ \t]++(?>" + _DECIMAL + rb")){%d,}+[ \t]*[\r\n]"
# Some writers open with prose that quotes the format, but only the real header has numbers.
ARPA_HEADER = re.compile(rb"\\data\\\s+ngram[ \t]+1[ \t]*=[ \t]*\d")
_LONGEST_PREAMBLE = 1 << 14


def identify(head: bytes, is_model: bool = False) -> Format | None:
    """Rows of numbers could be text too, so they take more evidence unless a model is expected."""
    for known, signature in _SIGNATURES.items():
        if signature.match(head):
            return known
    if ARPA_HEADER.search(head, 0, _LONGEST_PREAMBLE):
        return Format.ARPA
    row = re.compile(_VECTOR_ROW % (1 if is_model else 8))
    if header := VECTORS_HEADER.match(head):
        if row.match(head, header.end()):
            return Format.WORD2VEC
        if re.search(rb"[\0-\x08\x0e-\x1f]|[\xbb-\xc0]\n?\Z", head[:4096]):
            return Format.WORD2VEC_BINARY
        return Format.WORD2VEC if is_model else None
    first = row.match(head)
    return Format.GLOVE if first and (is_model or b"." in first[0]) else None
