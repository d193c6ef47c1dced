"""Cutting raw text into words as a treebank did, going by the words that it has."""

import re
from collections.abc import Container, Iterator

from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokenizers.words import WordTokenizer

_CLITIC = re.compile(r"(?i)(.+?)(n't|'s|'re|'ve|'ll|'d|'m)")
_BRACKETS = {"-LRB-": "(", "-RRB-": ")"}
_QUOTATION_MARKS = re.compile("``|''|[“”„]")
_MOST_PIECES = 7


def treebank_words(text: str, tokenizer: Tokenizer, known: Container[str]) -> list[str]:
    """The words keep their case. `known` has them as the tokenizer normalises them."""

    def is_known(word: str) -> bool:
        return tokenizer.normalise(word) in known

    def words_in(chunk: str) -> Iterator[str]:
        pieces, start = [chunk] if is_known(chunk) else WordTokenizer().tokenize(chunk), 0
        while start < len(pieces):  # Join as many pieces as make a known word, as in well-made.
            stops = range(min(start + _MOST_PIECES, len(pieces)), start + 1, -1)
            stop = next(
                (stop for stop in stops if is_known("".join(pieces[start:stop]))), start + 1
            )
            word, start = "".join(pieces[start:stop]), stop
            parts = None if is_known(word) else _CLITIC.fullmatch(word)
            yield from parts.groups() if parts and is_known(parts[2]) else [word]

    chunks = _QUOTATION_MARKS.sub('"', text.replace("\0", " ")).split()
    return [word for chunk in chunks for word in words_in(_BRACKETS.get(chunk, chunk))]
