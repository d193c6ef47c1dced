"""The tokenizers: what each does to text before it is split, and how it turns tokens into text."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import compress
from operator import not_
from typing import Any, ClassVar

from nextword.core.arrays import Array
from nextword.text import chinese, splitting
from nextword.text.options import Unit
from nextword.text.source import Block
from nextword.text.tokens import Tokens


class _BoundaryMarks:
    """Drops `<s>` and `</s>` around a line. Elsewhere they are text, spelled `<_s>` and `</_s>`."""

    def __init__(self, before: str, after: str) -> None:
        space = r"[ \t\v\f\0]*"
        self._opening = re.compile(rf"\n{space}<s>{after}")
        self._closing = re.compile(rf"</s>(?<={before}</s>){space}\n")
        self._inner = re.compile(rf"<(?<={before}<)(/?)s>{after}")

    def resolve(self, text: str) -> str:
        if "<" not in text or "s>" not in text:
            return text
        text = self._closing.sub("\n", self._opening.sub("\n", "\n" + text))
        return self._inner.sub(r"<\1_s>", text)[1:]


_SOFT_HYPHEN = "\xad"
_MARKS_BETWEEN_SPACES = _BoundaryMarks(r"[ \t-\r\0]", r"(?=[ \t-\r\0])")
_MARKS_ANYWHERE = _BoundaryMarks("", "")


@dataclass(frozen=True)
class Tokenizer:
    """The `whitespace` tokenizer, for text that is already tokenised, and the others' base."""

    lowercase: bool = False
    unit: Unit = "line"

    name: ClassVar[str] = "whitespace"
    rule: ClassVar[int] = splitting.AT_SPACES
    splits_words: ClassVar[bool] = False
    keeps_text_whole: ClassVar[bool] = False
    """Whether blank lines are sentences, and generated text goes on past a line end."""

    def tokenize(self, text: str) -> list[str]:
        """The tokens of a text, without its line ends."""
        return list(filter(None, self.split(Block(text + "\n")).strings()))

    def split(self, block: Block, keep_blank: bool = False) -> Tokens:
        if block.is_token_lists:
            text = _MARKS_BETWEEN_SPACES.resolve(self.normalise(block.text))
            data, rule = text.encode(errors="replace"), splitting.AT_NULS
        else:
            data, rule = self.prepare(block.text), self.rule
        return splitting.split(data, rule, keep_blank or self.keeps_text_whole)

    def scored_bytes(self, text: str) -> int:
        """The size of some lines, less the blank lines, outer spaces and marks that are dropped."""
        if self.keeps_text_whole:
            return len(text.encode(errors="replace"))
        if not self.splits_words:
            text = _MARKS_BETWEEN_SPACES.resolve(text)
        lines = text.replace("\0", " ").encode(errors="replace").split(b"\n")
        kept = list(filter(None, map(bytes.rstrip if self.splits_words else bytes.strip, lines)))
        return sum(map(len, kept)) + len(kept)

    def normalise(self, text: str) -> str:
        """Change the spelling as this tokenizer does, but not where tokens begin and end."""
        return text.lower() if self.lowercase else text

    def prepare(self, text: str) -> bytes:
        """Lines in the form that this tokenizer's splitting rule takes."""
        return _MARKS_BETWEEN_SPACES.resolve(self.normalise(text)).encode(errors="replace")

    def render(self, tokens: Iterable[str]) -> Iterator[str]:
        """For each token, the text that it adds."""
        return (" " * bool(index) + token for index, token in enumerate(tokens))

    def settings(self) -> dict[str, Any]:
        return {"tokenizer": self.name, "lowercase": self.lowercase, "unit": self.unit}

    def arrays(self) -> dict[str, Array]:
        return {}

    def __str__(self) -> str:
        return self.name + ", lower case" * self.lowercase + ", paragraphs" * (self.unit != "line")


@dataclass(frozen=True)
class RawTextTokenizer(Tokenizer):
    """Spells alike what looks alike, whichever way an editor encoded the accents."""

    def normalise(self, text: str) -> str:
        text = text.lower() if self.lowercase else text
        return _change_beyond_ascii(text, _composed)


def _change_beyond_ascii(text: str, change: Callable[[list[str]], list[str]]) -> str:
    """Change only the lines that are not plain ASCII, which are often few."""
    if text.isascii():
        return text
    lines = text.split("\n")
    chosen = list(compress(range(len(lines)), map(not_, map(str.isascii, lines))))
    for index, line in zip(chosen, change([lines[index] for index in chosen]), strict=True):
        lines[index] = line
    return "\n".join(lines)


def _composed(lines: list[str]) -> list[str]:
    """By line, because one combining mark sends a whole string down a far slower path."""
    return [unicodedata.normalize("NFC", line) for line in lines]


def _segmented(lines: list[str]) -> list[str]:
    text = "\n".join(_composed(lines)).replace(_SOFT_HYPHEN, "")
    return chinese.space_words(text).split("\n")


@dataclass(frozen=True)
class CharacterTokenizer(RawTextTokenizer):
    name = "chars"
    rule = splitting.INTO_CHARACTERS
    splits_words = True
    keeps_text_whole = True

    def prepare(self, text: str) -> bytes:
        return self.normalise(text).encode(errors="replace")

    def render(self, tokens: Iterable[str]) -> Iterator[str]:
        return iter(tokens)


_NO_SPACE_BEFORE = frozenset(".,;:!?%)]}…”’»/")
_NO_SPACE_AFTER = frozenset("([{“‘«¿¡$£€¥#/")


@dataclass(frozen=True)
class WordTokenizer(RawTextTokenizer):
    name = "words"
    rule = splitting.INTO_WORDS

    def prepare(self, text: str) -> bytes:
        text = _change_beyond_ascii(text.lower() if self.lowercase else text, _segmented)
        return _MARKS_ANYWHERE.resolve(text).encode(errors="replace")

    def render(self, tokens: Iterable[str]) -> Iterator[str]:
        previous, joins_next, open_quotes = "", True, set[str]()
        for token in tokens:
            joins_previous = token in _NO_SPACE_BEFORE or chinese.is_wide(token[0])
            is_opener = token in _NO_SPACE_AFTER
            if token == "'" and token not in open_quotes and previous.endswith("s"):
                joins_previous = True  # the students' books
            elif token in ('"', "'", "`"):
                joins_previous = token in open_quotes
                is_opener = not joins_previous
                open_quotes ^= {token}
            yield token if joins_next or joins_previous else " " + token
            previous, joins_next = token, is_opener or chinese.is_wide(token[-1])
