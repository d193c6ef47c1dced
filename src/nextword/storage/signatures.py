"""Recognising model files by their first bytes.

An `is_` function needs evidence strong enough to tell a model from a corpus. A `may_be_` function
is for a file that the user has given as a model, so it needs less.
"""

import re

VECTORS_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?[ \t]*(\d{1,18})[ \t]+(\d{1,9})[ \t]*(?:\r\n?|\n)")
# Some files start with a comment that quotes the format, but only the real header has numbers.
ARPA_HEADER = re.compile(
    rb"\\data\\(?:\s++ngram[ \t]+\+?\d+[ \t]*=[ \t]*\+?\d[^\r\n\\]*+)++\s*+\\1-grams:"
)

_NEXTWORD = re.compile(rb'.{8}\{"__metadata__":\{"nextword"', re.DOTALL)
_LONGEST_PREAMBLE = 1 << 14
_ONLY_COMMENTS = re.compile(rb"\s*+(?:#[^\n]*+\s*+)*+(?:\\.{,999})?", re.DOTALL)
_IRSTLM_TEXT = re.compile(rb"(?<![^\r\n\xbf])[ \t]*[iq]ARPA[ \t\d]*[\r\n]")
_IRSTLM_BINARY = re.compile(rb"Q?blmtI?(?: +\d+){2,} *\n")
_NUMBER = re.compile(rb"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:[-+]?(?:nan|inf))")
_FRACTION = re.compile(rb"\d\.\d|\d[eE]-\d")
_CONTROL_BYTE = re.compile(rb"[\0-\x08\x0e-\x1a]")


def is_nextword(head: bytes) -> bool:
    return bool(_NEXTWORD.match(head))


def is_kenlm(head: bytes) -> bool:
    return head.startswith(b"mmap lm http://kheafield.com/code")


def is_fasttext(head: bytes) -> bool:
    return head.startswith(b"\xba\x16\x4f\x2f")


def is_irstlm(head: bytes) -> bool:
    """Whether this is IRSTLM's binary, or its iARPA or qARPA, whose values differ from ARPA's."""
    preamble, has_header, _ = head[:_LONGEST_PREAMBLE].partition(b"\\data\\")
    return bool(_IRSTLM_BINARY.match(head) or (has_header and _IRSTLM_TEXT.search(preamble)))


def is_arpa(head: bytes) -> bool:
    return bool(ARPA_HEADER.search(head, 0, _LONGEST_PREAMBLE))


def is_word2vec(head: bytes) -> bool:
    return bool(VECTORS_HEADER.match(head)) and _has_vector_rows(head)


def is_binary_vec(head: bytes) -> bool:
    return _has_binary_rows(head) and bool(_CONTROL_BYTE.search(head))


def is_glove(head: bytes) -> bool:
    return _has_vector_rows(head)


def may_be_arpa(head: bytes, suffix: str) -> bool:
    """KenLM allows any number of comments before the header, so they may fill the whole head."""
    is_long_preamble = len(head) > _LONGEST_PREAMBLE and _ONLY_COMMENTS.fullmatch(head)
    return bool(is_long_preamble or ARPA_HEADER.search(head))


def may_be_word2vec(head: bytes, suffix: str) -> bool:
    return bool(VECTORS_HEADER.match(head)) and not may_be_binary_vec(head, suffix)


def may_be_binary_vec(head: bytes, suffix: str) -> bool:
    numbers = b"".join(row.partition(b" ")[2] for row in _first_rows(head)[:1])
    return _has_binary_rows(head) and (suffix == ".bin" or not numbers.isascii())


def may_be_glove(head: bytes, suffix: str) -> bool:
    """A word and one whole number are not enough, since a list of counts has those too."""
    rows = _first_rows(head)
    width, *others = map(count_final_numbers, rows)
    if _FRACTION.search(rows[0]):
        return width > 0
    least = 1 if any(map(_FRACTION.search, rows)) else 2
    return width >= least and set(others) <= {width}


def count_final_numbers(line: bytes) -> int:
    """How many numbers end a line, after its first field, which may be empty."""
    fields = (b"_" + line).split()[:0:-1]
    return next((n for n, field in enumerate(fields) if not _NUMBER.fullmatch(field)), len(fields))


def has_line_feeds(head: bytes) -> bool:
    """Whether line feeds end the lines of a text file. If so, a word may hold a carriage return."""
    return b"\n" in head.rstrip()


def _has_binary_rows(head: bytes) -> bool:
    """Whether a word2vec header is followed by anything but a row of numbers in text."""
    header = VECTORS_HEADER.match(head)
    return bool(header and count_final_numbers(_first_rows(head)[0]) < min(int(header[2]), 2))


def _has_vector_rows(head: bytes) -> bool:
    """Whether the first three lines end in the same number of decimals, at least eight."""
    rows = _first_rows(head)
    widths = {count_final_numbers(row) if b"." in row else 0 for row in rows}
    return len(rows) == 3 and len(widths) == 1 and widths.pop() >= 8


def _first_rows(head: bytes) -> list[bytes]:
    """Up to three first lines that are not blank, after any word2vec header."""
    header = VECTORS_HEADER.match(head)
    start = header.end() if header else 0
    lines = head[start : start + (1 << 18)].split(b"\n" if has_line_feeds(head) else b"\r", 8)
    return [line for line in lines[:8] if line.strip()][:3] or [b""]
