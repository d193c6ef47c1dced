"""A recogniser's labels: which are blank, which mark a word, and what text the others stand for."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Self

from nextword.core.errors import NextwordError, excerpt
from nextword.core.unicode import normalize
from nextword.text.tokenizers.subword import SPACE_MARK

Labels = Iterable[str] | Mapping[str, int]
"""The labels in the order of the columns, or a vocabulary that gives each one's column."""

_SPACES = {" ", "<space>", "<sp>", "[space]"}
_SPECIAL = re.compile(r"|<[^<>]+>|\[[A-Za-z_]+\]|#\d+")
_FIRST_BLANKS = {
    "-",
    "_",
    "*",
    "~",
}  # torchaudio and deepspeech.pytorch list the blank in this way.


@dataclass(frozen=True)
class Alphabet:
    names: list[str]
    has_chosen_blank: bool
    texts: list[str]
    """What each label writes. A special label, such as the blank, `<s>` or `<unk>`, has ""."""

    @classmethod
    def of(cls, labels: Labels, blank: int | None) -> Self:
        names = _in_order(labels)
        if blank is not None:
            if blank > len(names):
                raise NextwordError(f"--blank is {blank}, but there are only {len(names)} labels.")
            names[blank : blank + (blank < len(names))] = [""]
        return cls(names, blank is not None, _texts_of(names))

    @property
    def has_pieces(self) -> bool:
        return any(name.startswith((SPACE_MARK, "##")) and len(name) > 2 for name in self.names)

    def check_width(self, shape: tuple[int, ...], name: str) -> None:
        """There may be one more column, for a blank, or none for special labels at the end."""
        (frames, width), count = shape, len(self.names)
        if width == count + 1 and self.has_chosen_blank:
            raise NextwordError(
                f"{name} has one column more than the labels, so they lack the blank. "
                'In place of --blank, add "<blank>" to them.'
            )
        if width == count + 1 or (width <= count and not any(self.texts[width:])):
            if all(self.texts[:width]) and width <= count:
                raise NextwordError(
                    "None of the labels looks like the blank, as <pad> or <blank> does. "
                    "Give its column with --blank."
                )
            return
        advice = "Give the labels of the recogniser that made it."
        if frames in (count, count + 1):
            advice = "It looks transposed: the shape must be [frames, labels]."
        raise NextwordError(
            f"{name} has {width:,} columns, but there are {count:,} labels. {advice}"
        )


def _in_order(labels: Labels) -> list[str]:
    if isinstance(labels, Mapping):
        columns = list(labels.values())
        if not all(isinstance(each, Integral) for each in columns) or sorted(columns) != list(
            range(len(columns))
        ):
            raise NextwordError(
                "A vocabulary must number its labels 0, 1, 2 and so on, once each. "
                "If it has counts, as fairseq's does, list the labels in the order of the columns."
            )
        labels = sorted(labels, key=labels.__getitem__)
    names = list(labels)
    for name in names:
        if not isinstance(name, str):
            raise NextwordError(f"Each label must be a string, not {excerpt(name)}.")
    if all(map(_SPECIAL.fullmatch, names)):
        raise NextwordError("No label is a character or a piece of a word. Check the labels.")
    return list(map(str, names))


def _texts_of(names: list[str]) -> list[str]:
    has_marks = any(name.lower() in _SPACES or SPACE_MARK in name for name in names)
    is_word_piece = not has_marks and any(re.match("##.", name) for name in names)
    has_named_blank = any(
        _SPECIAL.fullmatch(name) and name.lower() not in _SPACES for name in names
    )

    def text_of(column: int, name: str) -> str:
        if name.lower() in _SPACES or (name == "|" and not has_marks):
            return " "
        if _SPECIAL.fullmatch(name) or (
            not column and name in _FIRST_BLANKS and not has_named_blank
        ):
            return ""
        if is_word_piece:
            return name[2:] if name.startswith("##") else " " + name
        return normalize("NFC", name.replace(SPACE_MARK, " "))

    return [text_of(column, name) for column, name in enumerate(names)]
