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


VECTOR_SUFFIXES = (".vec", ".bin", ".glove")
VECTORS_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?[ \t]*(\d{1,18})[ \t]+(\d{1,9})[ \t]*(?:\r\n?|\n)")
# Some writers open with prose that quotes the format, but only the real header has numbers.
ARPA_HEADER = re.compile(rb"\\data\\(?:\s+ngram[ \t]+\d+[ \t]*=[ \t]*\d+)+\s+\\1-grams:")

_SIGNATURES = {
    Format.NEXTWORD: re.compile(rb'.{8}\{"__metadata__":\{"nextword"', re.DOTALL),
    Format.KENLM: re.compile(rb"mmap lm http://kheafield\.com/code"),
    Format.FASTTEXT: re.compile(rb"\xba\x16\x4f\x2f"),
}
_LONGEST_PREAMBLE = 1 << 14
_NUMBER = re.compile(rb"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|nan|-?inf")
_CONTROL_BYTE = re.compile(rb"[\0-\x08\x0e-\x1a]")


def identify(head: bytes) -> Format | None:
    """The format of what is plainly a model, and so is not to be read as text."""
    for known, signature in _SIGNATURES.items():
        if signature.match(head):
            return known
    if ARPA_HEADER.search(head, 0, _LONGEST_PREAMBLE):
        return Format.ARPA
    header, rows = _split_header(head)
    widths = {count_final_numbers(row) if b"." in row else 0 for row in rows}
    if len(rows) == 3 and len(widths) == 1 and widths.pop() >= 8:
        return Format.WORD2VEC if header else Format.GLOVE
    return Format.WORD2VEC_BINARY if header and _CONTROL_BYTE.search(head) else None


def identify_model(head: bytes, suffix: str) -> Format | None:
    """The same for a file that is given as a model, which takes less evidence."""
    if known := identify(head):
        return known
    header, (first, *_) = _split_header(head)
    numbers = count_final_numbers(first)
    if header:
        return Format.WORD2VEC_BINARY if suffix == ".bin" and not numbers else Format.WORD2VEC
    has_decimals = re.search(rb"\d\.\d|\de-\d", first)
    return Format.GLOVE if numbers and has_decimals else None


def count_final_numbers(line: bytes) -> int:
    """How many numbers end a line, after its first field."""
    fields = line.split()[:0:-1]
    return next((n for n, field in enumerate(fields) if not _NUMBER.fullmatch(field)), len(fields))


def _split_header(head: bytes) -> tuple[bool, list[bytes]]:
    """Whether there is a word2vec header, and up to three lines after it."""
    header = VECTORS_HEADER.match(head)
    body = head[header.end() if header else 0 :].lstrip()
    return bool(header), re.split(rb"[\r\n]+", body[: 1 << 18], maxsplit=3)[:3]
