"""Recognising model files by their first bytes.

An `is_` function needs evidence strong enough to tell a model from a corpus. A `may_be_` function
is for a file that the user has given as a model, so it needs less.
"""

import re

VECTORS_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?[ \t]*(\d{1,18})[ \t]+(\d{1,9})[ \t]*(?:\r\n?|\n)")
# Some files start with a comment that quotes the format, but only the real header has numbers.
ARPA_HEADER = re.compile(rb"\\data\\(?:\s+ngram[ \t]+\d+[ \t]*=[ \t]*\d+)+\s+\\1-grams:")

_NEXTWORD = re.compile(rb'.{8}\{"__metadata__":\{"nextword"', re.DOTALL)
_LONGEST_PREAMBLE = 1 << 14
_NUMBER = re.compile(rb"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|nan|-?inf")
_CONTROL_BYTE = re.compile(rb"[\0-\x08\x0e-\x1a]")


def is_nextword(head: bytes) -> bool:
    return bool(_NEXTWORD.match(head))


def is_kenlm(head: bytes) -> bool:
    return head.startswith(b"mmap lm http://kheafield.com/code")


def is_fasttext(head: bytes) -> bool:
    return head.startswith(b"\xba\x16\x4f\x2f")


def is_arpa(head: bytes) -> bool:
    return bool(ARPA_HEADER.search(head, 0, _LONGEST_PREAMBLE))


def is_word2vec(head: bytes) -> bool:
    return bool(VECTORS_HEADER.match(head)) and _has_vector_rows(head)


def is_binary_vec(head: bytes) -> bool:
    return bool(VECTORS_HEADER.match(head) and _CONTROL_BYTE.search(head))


def is_glove(head: bytes) -> bool:
    return _has_vector_rows(head)


def may_be_word2vec(head: bytes, suffix: str) -> bool:
    return bool(VECTORS_HEADER.match(head)) and not may_be_binary_vec(head, suffix)


def may_be_binary_vec(head: bytes, suffix: str) -> bool:
    is_text = count_final_numbers(_first_rows(head)[0])
    return bool(VECTORS_HEADER.match(head)) and suffix == ".bin" and not is_text


def may_be_glove(head: bytes, suffix: str) -> bool:
    first = _first_rows(head)[0]
    return bool(count_final_numbers(first) and re.search(rb"\d\.\d|\de-\d", first))


def count_final_numbers(line: bytes) -> int:
    """How many numbers end a line, after its first field."""
    fields = line.split()[:0:-1]
    return next((n for n, field in enumerate(fields) if not _NUMBER.fullmatch(field)), len(fields))


def _has_vector_rows(head: bytes) -> bool:
    """Whether the first three lines end in the same number of decimals, at least eight."""
    rows = _first_rows(head)
    widths = {count_final_numbers(row) if b"." in row else 0 for row in rows}
    return len(rows) == 3 and len(widths) == 1 and widths.pop() >= 8


def _first_rows(head: bytes) -> list[bytes]:
    """Up to three first lines, after any word2vec header."""
    header = VECTORS_HEADER.match(head)
    body = head[header.end() if header else 0 :].lstrip()
    return re.split(rb"[\r\n]+", body[: 1 << 18], maxsplit=3)[:3]
