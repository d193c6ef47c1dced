"""The `words` tokenizer, for raw text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from nextword.text.tokenizers import chinese, splitting
from nextword.text.tokenizers.base import (
    BoundaryMarks,
    RawTextTokenizer,
    change_non_ascii_lines,
    composed,
)

_SOFT_HYPHEN = "\xad"
_MARKS_ANYWHERE = BoundaryMarks("", "")


def _segmented(lines: list[str]) -> list[str]:
    text = "\n".join(composed(lines)).replace(_SOFT_HYPHEN, "")
    return chinese.space_words(text).split("\n")


_NO_SPACE_BEFORE = frozenset(".,;:!?%)]}…”’»/")
_NO_SPACE_AFTER = frozenset("([{“‘«¿¡$£€¥#/")


@dataclass(frozen=True)
class WordTokenizer(RawTextTokenizer):
    name = "words"
    rule = splitting.INTO_WORDS

    def prepare(self, text: str) -> bytes:
        text = change_non_ascii_lines(text.lower() if self.lowercase else text, _segmented)
        return _MARKS_ANYWHERE.resolve(text).encode(errors="replace")

    def render(self, tokens: Iterable[str]) -> Iterator[str]:
        previous, joins_next, open_quotes = "", True, set[str]()
        for token in tokens:
            joins_previous = token in _NO_SPACE_BEFORE or chinese.is_wide(token[0])
            is_opener = token in _NO_SPACE_AFTER
            if token == "'" and token not in open_quotes and previous.endswith("s"):
                joins_previous = True  # This is a possessive, as in "the students' books".
            elif token in ('"', "'", "`"):
                joins_previous = token in open_quotes
                is_opener = not joins_previous
                open_quotes ^= {token}
            yield token if joins_next or joins_previous else " " + token
            previous, joins_next = token, is_opener or chinese.is_wide(token[-1])
