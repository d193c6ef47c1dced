"""Finding the words of prose in some lines, and the model's tokens for everything between them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count

import numpy as np

from nextword.core.arrays import Array, Ids, Ints, offsets_of
from nextword.lm.model import LanguageModel
from nextword.records.source import Block
from nextword.tasks.correct.lexicon import (
    ANY_CASE,
    CAPITALISED,
    LOWER_CASE,
    OTHER_SCRIPTS,
    WORD,
    Lexicon,
    truth_of,
)
from nextword.tasks.correct.misspelling import LONGEST_WORD
from nextword.text.vocabulary import UNKNOWN

EMPTY = -1
"""An unused place among the ids."""

_MARKS = r"\xad\u0300-\u036f\u0483-\u0489\u1ab0-\u1aff\u1dc0-\u1dff\u200b-\u200d\u2060\u20d0-\u20ff"
_CHINESE = r"\u2e80-\ud7ff\uf900-\ufaff\ufe20-\ufe6f\uff00-\uffef\U00020000-\U0003ffff"
# This matches a whole run without spaces that is an address, a path, a number, code or Chinese.
_NOT_PROSE = re.compile(
    rf"(?<!\S)(?:/|--\w|[-.]\w|\S*?(?:[\d_@#$%&\\<>=`{{}}\ufffd{_MARKS}{_CHINESE}]"
    rf"|(?=\w)[{OTHER_SCRIPTS}]|://|\w\.[a-z]|\w[(\[]|/[^/\s]*/|[^\W\d_]{{{LONGEST_WORD + 1}}}))\S*"
)
_CHINESE_CHARACTER = re.compile(f"[{_CHINESE}]")
_MASK = "0"  # This hides text that must not change, and keeps the positions of the rest.
_WORD = re.compile(f"({WORD})")
_BEFORE_SENTENCE = re.compile(r"[\n.!?:\"“„«]")
_HYPHENS, _QUOTES = tuple("-‐‑"), tuple("\"'“”„‘’«»*()[]")
_MINOR_PUNCTUATION = re.compile(r"[\s,;\"'“”‘’()\-]*")
_GAP_CONTEXT = 40  # Only this many characters at each end of a gap are tokenised.


@dataclass(frozen=True)
class DistinctWords:
    """The distinct words of a passage."""

    written: list[str]
    folded: list[str]
    entries: Ids
    lengths: Ints
    is_mixed: Array
    """Whether a word mixes its cases, as iPhone does."""
    has_apostrophe: Array

    @classmethod
    def of(cls, written: list[str], lexicon: Lexicon) -> "DistinctWords":
        folded = list(map(lexicon.casing.folded, written))
        return cls(
            written,
            folded,
            lexicon.find_written(written, folded),
            np.fromiter(map(len, folded), np.int64),
            ~truth_of(word.isupper() or word[1:].islower() or len(word) == 1 for word in written),
            truth_of("'" in word for word in folded),
        )


class Passage:
    """Some lines as words, with gaps between them. Each array has one item for each word."""

    def __init__(self, lines: list[str], model: LanguageModel, lexicon: Lexicon) -> None:
        lines = [line.replace("\n", "\t") for line in lines]
        self.text = "\n".join(["", *lines, ""])
        self.line_starts = offsets_of(np.fromiter(map(len, lines), np.int64) + 1) + 1
        prose = "\n".join(["", *map(_masked_if_chinese, lines), ""])
        masked = _NOT_PROSE.sub(lambda run: _MASK * len(run[0]), prose)
        parts = _WORD.split(masked)
        bounds = offsets_of(np.fromiter(map(len, parts), np.int64))
        self.starts, self.stops = bounds[1:-1:2], bounds[2::2]
        self.lines = np.searchsorted(self.line_starts, self.starts, "right") - 1
        written, self.spelling = _numbered(parts[1::2])
        self.spellings = DistinctWords.of(written, lexicon)
        self.entries = self.spellings.entries[self.spelling]

        spans = map(slice, bounds[::2].tolist(), bounds[1::2].tolist())
        gaps, gap = _numbered(map(self.text.__getitem__, spans))
        before, after = gap[:-1], gap[1:]
        self.precedes_space = truth_of(each == " " for each in gaps)[after]
        """Whether exactly one space parts a word from the next."""
        self.is_hyphenated = (
            truth_of(each.endswith(_HYPHENS) for each in gaps)[before]
            | truth_of(each.startswith(_HYPHENS) for each in gaps)[after]
        )
        self.is_quoted = (
            truth_of(each.endswith(_QUOTES) for each in gaps)[before]
            & truth_of(each.startswith(_QUOTES) for each in gaps)[after]
        )
        self.starts_sentence = truth_of(map(_BEFORE_SENTENCE.search, gaps))[before]

        is_lower = truth_of(word[0].islower() for word in written)[self.spelling]
        self.is_capitals = truth_of(map(str.isupper, written))[self.spelling]
        is_shouted = self.is_capitals & truth_of(map(str.isupper, lines))[self.lines]
        self.is_capitalised = ~is_lower & ~is_shouted
        is_any_case = self.starts_sentence | self.is_capitals
        self.cases = np.where(is_any_case, ANY_CASE, CAPITALISED)
        self.cases[~self.is_capitalised] = LOWER_CASE
        self.ids, self.places = _with_room_for_words(*_gap_ids(gaps, model), gap)
        """The passage's ids, and each word's place among them. The next place is `EMPTY`."""
        self.ids[self.places] = lexicon.tokens[self.cases, self.entries]

    def __len__(self) -> int:
        return len(self.starts)


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """Concatenate the ranges that have these starts and sizes."""
    offsets = offsets_of(sizes)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes)


def _masked_if_chinese(line: str) -> str:
    """Hide a line that is mostly Chinese, whose few other words are names and quotations."""
    is_chinese = not line.isascii() and len(_CHINESE_CHARACTER.findall(line)) > line.count(" ") / 2
    return _MASK * len(line) if is_chinese else line


def _numbered(strings: Iterable[str]) -> tuple[list[str], Ints]:
    """Return the distinct strings, and the index of each string among them."""
    listed = list(strings)
    numbers = dict(zip(dict.fromkeys(listed), count()))
    return list(numbers), np.fromiter(map(numbers.__getitem__, listed), np.int64)


def _gap_ids(gaps: list[str], model: LanguageModel) -> tuple[Ids, Ints]:
    """Return the ids of all gaps, and each gap's offset among them. A line end gives `END`."""
    texts = list(map(_shortened, gaps))
    tokens = model.tokenizer.split(Block("\n".join([*texts, ""])), keep_blank=True)
    ids, ends = model.vocabulary.encode(tokens), np.flatnonzero(tokens.starts == tokens.stops)
    lasts = ends[np.cumsum([text.count("\n") + 1 for text in texts]) - 1]
    offsets = np.append(0, lasts + 1)
    # Punctuation that the model lacks would only hide the context.
    is_minor = np.repeat(truth_of(map(_MINOR_PUNCTUATION.fullmatch, texts)), np.diff(offsets))
    ids[is_minor & (ids == UNKNOWN)] = ids[lasts] = EMPTY
    return ids, offsets


def _shortened(gap: str) -> str:
    """Keep only what is near the words on both sides, on their own lines."""
    first, line_end, rest = gap.partition("\n")
    lines = [first, rest.rpartition("\n")[2]] if line_end else [first]
    near = (
        f"{line[:_GAP_CONTEXT]} {line[-_GAP_CONTEXT:]}" if len(line) > 2 * _GAP_CONTEXT else line
        for line in lines
    )
    return "\n".join(" ".join(line.replace("\0", " ").split()) for line in near)


def _with_room_for_words(gap_ids: Ids, offsets: Ints, gap: Ints) -> tuple[Ids, Ints]:
    """Lay out the gaps in order. Two places follow each, since a word may be split in two."""
    sizes = np.diff(offsets)[gap]
    starts = offsets_of(sizes + 2)
    ids = np.full(starts[-1], EMPTY, np.int32)
    ids[ranges(starts[:-1], sizes)] = gap_ids[ranges(offsets[gap], sizes)]
    return ids, starts[1:-1] - 2
