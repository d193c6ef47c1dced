"""The base class of tokenizers, and the two simple ones: `whitespace` and `chars`."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from operator import not_
from typing import Any, ClassVar, Literal

import numpy as np

from nextword.core.arrays import Array
from nextword.core.unicode import lower_case, normalize
from nextword.records.options import Unit
from nextword.records.source import Block
from nextword.text.hash_table import TokenTable
from nextword.text.tokenizers import joining, splitting
from nextword.text.tokenizers.segmenting import change_lines
from nextword.text.tokens import Tokens


class BoundaryMarks:
    """Drops `<s>` and `</s>` around a line. Elsewhere they are text, written `<_s>` and `</_s>`."""

    def __init__(self, before: str, after: str) -> None:
        space = r"[ \t\v\f\0]*"
        self._opening = re.compile(rf"\n{space}<s>{after}[ \t]*")
        self._closing = re.compile(rf"</s>(?<={before}</s>){space}\n")
        self._inner = re.compile(rf"<(?<={before}<)(/?)s>{after}")

    def resolve(self, text: str) -> str:
        if "<" not in text or "s>" not in text:
            return text
        text = self._closing.sub("\n", self._opening.sub("\n", "\n" + text))
        return self._inner.sub(r"<\1_s>", text)[1:]


_MARKS_BETWEEN_SPACES = BoundaryMarks(r"[ \t-\r\0]", r"(?=[ \t-\r\0])")


@dataclass(frozen=True)
class Tokenizer:
    """The `whitespace` tokenizer, for text that is already tokenised. The others subclass it."""

    lowercase: bool = False
    unit: Unit = "line"
    rules: Literal[1, 2] = 2
    """The version of the rules for word boundaries and lower case. A model keeps its own."""
    phrases: bytes = field(default=b"", repr=False, kw_only=True)
    """The pairs of tokens that `split` joins, as `joining.table_of` takes them."""

    name: ClassVar[str] = "whitespace"
    splits_words: ClassVar[bool] = False  # If true, a word may take several tokens.
    keeps_blank_lines: ClassVar[bool] = False  # If true, a blank line counts as a sentence.
    is_character_level: ClassVar[bool] = False  # If true, even spaces and line ends are tokens.

    @property
    def split_mode(self) -> int:
        """How the kernel splits the bytes that `prepare` returns."""
        return splitting.AT_SPACES

    @property
    def depends_on_rules(self) -> bool:
        """Whether the versions of the rules give different tokens."""
        return self.lowercase

    @property
    def phrase_length(self) -> int:
        """The number of tokens in a short phrase. So long a run is seldom repeated by chance."""
        return 12 if self.is_character_level else 4 if self.splits_words else 3

    def tokenize(self, text: str) -> list[str]:
        """The tokens of a text, without its line ends."""
        return list(filter(None, self.split(Block(text + "\n")).strings()))

    def split(self, block: Block, keep_blank: bool = False) -> Tokens:
        if block.is_token_lists:
            text = _MARKS_BETWEEN_SPACES.resolve(self.normalise(block.text))
            data, rule = text.encode(errors="replace"), splitting.AT_NULS
        else:
            data, rule = self.prepare(block.text), self.split_mode
        return self.with_phrases_joined(
            splitting.split(data, rule, keep_blank or self.keeps_blank_lines)
        )

    def with_phrases_joined(self, tokens: Tokens) -> Tokens:
        return joining.joined(tokens, self._phrase_table) if self.phrases else tokens

    @cached_property
    def _phrase_table(self) -> TokenTable:
        return joining.table_of(self.phrases)

    def scored_bytes(self, text: str) -> int:
        """The text's size in bytes, without the blank lines, spaces and marks that are dropped."""
        if self.is_character_level:
            return len(text.encode(errors="replace"))
        if not self.splits_words:
            text = _MARKS_BETWEEN_SPACES.resolve(text)
        return splitting.stripped_size(text.encode(errors="replace"), self.splits_words)

    def normalise(self, text: str) -> str:
        """Apply this tokenizer's case and Unicode normalisation, without splitting the text."""
        return self._cased(text)

    def _cased(self, text: str) -> str:
        if not self.lowercase:
            return text
        return text.lower() if self.rules == 1 else lower_case(text)

    def prepare(self, text: str) -> bytes:
        """Convert lines to the bytes that this tokenizer's splitting rule takes."""
        return _MARKS_BETWEEN_SPACES.resolve(self.normalise(text)).encode(errors="replace")

    def render(self, tokens: Iterable[str], after: str = "") -> Iterator[str]:
        """Yield the text that each token adds to a line that starts with `after`."""
        needs_space = bool(after[-1:].strip())
        return (" " * (needs_space or index > 0) + token for index, token in enumerate(tokens))

    def render_choices(self, tokens: Iterable[str], after: str) -> list[str]:
        """The text that each token would add, if it were the next one in the line."""
        return [next(self.render([token], after)) for token in tokens]

    def settings(self) -> dict[str, Any]:
        return {"tokenizer": self.name, "lowercase": self.lowercase, "unit": self.unit}

    def arrays(self) -> dict[str, Array]:
        return {"phrases": np.frombuffer(self.phrases, np.uint8)} if self.phrases else {}

    def __str__(self) -> str:
        name = self.name + " (rules 1)" * (self.rules == 1)
        name += f", {self.phrases.count(0) // 2:,} phrases" * bool(self.phrases)
        return name + ", lower case" * self.lowercase + f", {self.unit}s" * (self.unit != "line")


@dataclass(frozen=True)
class RawTextTokenizer(Tokenizer):
    """A tokenizer that normalises to NFC, so that all encodings of an accent give one token."""

    def normalise(self, text: str) -> str:
        return change_non_ascii_lines(self._cased(text), composed)


def change_non_ascii_lines(text: str, change: Callable[[list[str]], list[str]]) -> str:
    """Change only the lines that are not plain ASCII, which are often few."""
    if text.isascii():
        return text
    lines = text.split("\n")
    return "\n".join(change_lines(lines, map(not_, map(str.isascii, lines)), change))


def composed(lines: list[str]) -> list[str]:
    """Normalise to NFC line by line, since one combining mark makes a whole string slow."""
    return [normalize("NFC", line) for line in lines]


@dataclass(frozen=True)
class CharacterTokenizer(RawTextTokenizer):
    name = "chars"
    splits_words = True
    keeps_blank_lines = True
    is_character_level = True

    @property
    def split_mode(self) -> int:
        return splitting.INTO_CHARACTERS

    def prepare(self, text: str) -> bytes:
        return self.normalise(text).encode(errors="replace")

    def render(self, tokens: Iterable[str], after: str = "") -> Iterator[str]:
        return iter(tokens)
