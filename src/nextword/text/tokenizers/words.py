"""The `words` tokenizer, for raw text."""

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Self

from nextword.core.arrays import Array
from nextword.records.source import Block
from nextword.text.tokenizers import chinese, segmenting, splitting
from nextword.text.tokenizers.base import BoundaryMarks, RawTextTokenizer, composed
from nextword.text.tokenizers.plain_lines import around_complex_lines
from nextword.text.tokenizers.spacing.learning import learn_spacing
from nextword.text.tokenizers.spacing.rules import Spacing
from nextword.text.tokenizers.spacing.usual import USUAL_TEXT
from nextword.text.tokenizers.spacing.writer import LineWriter

_SOFT_HYPHEN = "\xad"
_MARKS_ANYWHERE = BoundaryMarks("", "")
# A word may end in a combining mark, which \w does not match.
_CURLY_APOSTROPHE = re.compile(r"’(?=\w)(?<=[\w\u0300-\u036f\u0900-\u0dff]’)")


@dataclass(frozen=True)
class WordTokenizer(RawTextTokenizer):
    spacing: Spacing | None = field(default=None, repr=False, compare=False)
    """How the corpus was spaced, if that is known. It has no effect on how text is cut."""

    name = "words"

    @property
    def split_mode(self) -> int:
        return splitting.INTO_OLD_WORDS if self.rules == 1 else splitting.INTO_WORDS

    @property
    def depends_on_rules(self) -> bool:
        return True

    def normalise(self, text: str) -> str:
        text = super().normalise(text)
        return text if self.rules == 1 else _straightened(text)

    def prepare(self, text: str) -> bytes:
        text = self._cased(text)
        if text.isascii():
            return _MARKS_ANYWHERE.resolve(text).encode()
        parts = around_complex_lines(text.encode(errors="replace"))
        if lines := list(map(bytes.decode, parts[1::2])):
            changed = _MARKS_ANYWHERE.resolve("\n".join([*self._separated(lines), ""]))
            parts[1::2] = changed.encode().split(b"\n")[:-1]
        return b"".join(parts)

    def _separated(self, lines: list[str]) -> list[str]:
        if self.rules == 1:
            return chinese.separate_words(list(map(_without_soft_hyphens, composed(lines))))
        lines = composed(list(map(_without_soft_hyphens, lines)))
        return list(map(_straightened, segmenting.separate_words(lines)))

    def spaced_like(self, lines: list[bytes]) -> Self:
        """A copy that writes tokens with the spacing of the lines of a `LineSample`."""
        return replace(self, spacing=learn_spacing(lines, self.split_mode)) if lines else self

    def render(self, tokens: Iterable[str], after: str = "") -> Iterator[str]:
        return self._writer(after).write_all(tokens)

    def render_choices(self, tokens: Iterable[str], after: str) -> list[str]:
        writer = self._writer(after)
        return [writer.copy().write(token) for token in tokens]

    def _writer(self, text: str) -> LineWriter:
        writer = LineWriter(self.spacing or _usual_spacing())
        if line := text.rpartition("\n")[2]:
            writer.read(self.split(Block(line + "\n"), keep_blank=True))
        return writer

    def arrays(self) -> dict[str, Array]:
        return super().arrays() | (self.spacing.to_arrays() if self.spacing else {})


def _without_soft_hyphens(line: str) -> str:
    return line.replace(_SOFT_HYPHEN, "")


def _straightened(text: str) -> str:
    return _CURLY_APOSTROPHE.sub("'", text) if "’" in text else text


@functools.cache
def _usual_spacing() -> Spacing:
    lines = USUAL_TEXT.replace("|", "\0").encode().splitlines(keepends=True)
    return learn_spacing(lines, splitting.INTO_WORDS)
