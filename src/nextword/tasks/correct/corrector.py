"""Spelling correction in context, by a noisy channel (Kernighan et al. 1990; Mays et al. 1991).

A batch of lines goes through these stages:

    passage  finds the words of prose
    edits    proposes replacements, splits and joins, from the lexicon
    odds     weighs each edit against the chance that the text is right as it stands, with
             evidence from new_words, context and history
    editor   makes the edits that win, the surest first
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Unpack

import numpy as np

from nextword.core.errors import NextwordError
from nextword.core.options import takes
from nextword.keywords import CorrectKeywords
from nextword.lm.model import LanguageModel
from nextword.loading.load import ModelOrPath, load_as
from nextword.records.source import Lines, verbatim_strings
from nextword.tasks.correct.editor import Editor
from nextword.tasks.correct.edits import REPLACE, SPLIT, Edits
from nextword.tasks.correct.history import Remembered
from nextword.tasks.correct.lexicon import NEW, Lexicon
from nextword.tasks.correct.options import CorrectOptions
from nextword.tasks.correct.passage import Passage

_BATCH_CHARACTERS, _PIECE_CHARACTERS = 1 << 18, 3000
# A long line is cut after a sentence if possible, or else after a space.
_PIECE = re.compile(
    rf".{{1,{_PIECE_CHARACTERS}}}\Z|.{{0,{_PIECE_CHARACTERS - 2}}}[.!?]\s"
    rf"|.{{0,{_PIECE_CHARACTERS - 1}}}\s|\S+",
    re.DOTALL,
)


class Change(NamedTuple):
    """`line[start:stop]` is `written`, and becomes `meant`. Either may be two words."""

    start: int
    stop: int
    written: str
    meant: str


class _Piece(NamedTuple):
    """A line, or a part of a long one."""

    line: int
    start: int
    text: str


class Corrector:
    """A spelling corrector. It takes a moment to set up, so reuse it for many texts."""

    @takes(CorrectOptions)
    def __init__(self, model: ModelOrPath, **options: Unpack[CorrectKeywords]) -> None:
        model = load_as(LanguageModel, model)
        if model.tokenizer.splits_words:
            raise NextwordError(
                f"Correction needs a list of words, which a {model.tokenizer.name} model lacks. "
                "Train one with --tokenizer words."
            )
        settings = CorrectOptions.from_keywords(options)
        self._model, self._lexicon = model, Lexicon(model)
        self._editor = Editor(model, self._lexicon, settings) if len(self._lexicon) else None
        self._unknown = self._words = 0

    def correct(self, lines: Lines, *, field: str | None = None) -> list[str]:
        """Return the corrected lines. Only the corrected words change."""
        lines = verbatim_strings(lines, field)
        return list(map(with_changes, lines, self.changes(lines)))

    def changes(self, lines: Lines, *, field: str | None = None) -> list[list[Change]]:
        """Return each line's changes. The lines are one text, independent of earlier calls."""
        ((_, changes),) = self.stream([lines], field=field)
        return changes

    def stream(
        self, batches: Iterable[Lines], *, field: str | None = None
    ) -> Iterator[tuple[list[str], list[list[Change]]]]:
        """Work like `changes` on a text that comes in batches. Yield each with its changes."""
        earlier: Remembered | None = None
        for batch in batches:
            lines = verbatim_strings(batch, field)
            changes: list[list[Change]] = [[] for _ in lines]
            for pieces in _batches_of_pieces(lines):
                passage = Passage([piece.text for piece in pieces], self._model, self._lexicon)
                self._words += len(passage)
                self._unknown += int(np.count_nonzero(passage.entries == NEW))
                if self._editor and len(passage):
                    edits, earlier = self._editor.edit(passage, earlier)
                    for line, change in self._as_changes(edits, passage, pieces):
                        changes[line].append(change)
            yield lines, changes

    def warn_if_mostly_unknown(self) -> None:
        """Warn if most of the words seen so far were unknown."""
        self._model.warn_if_mostly_unknown(self._unknown, self._words)

    def _as_changes(
        self, edits: Edits, passage: Passage, pieces: list[_Piece]
    ) -> Iterator[tuple[int, Change]]:
        """Yield each edit's line, and the edit as a change to that line's text."""
        lines = passage.lines[edits.words]
        starts = passage.starts[edits.words] - passage.line_starts[lines]
        stops = passage.stops[edits.last_words] - passage.line_starts[lines]
        columns = lines, starts, stops, edits.kinds, edits.entries, edits.offsets
        for index, start, stop, kind, entry, offset in np.column_stack(columns).tolist():
            piece = pieces[index]
            written = piece.text[start:stop]
            if kind == REPLACE:
                meant = self._lexicon.casing.like(written, self._lexicon.words[entry])
            elif kind == SPLIT:
                meant = f"{written[:offset]} {written[offset:]}"
            else:
                meant = written.replace(" ", "")
            if meant != written:
                yield piece.line, Change(piece.start + start, piece.start + stop, written, meant)


@takes(CorrectOptions)
def correct(
    model: ModelOrPath,
    lines: Lines,
    *,
    field: str | None = None,
    **options: Unpack[CorrectKeywords],
) -> list[str]:
    """Correct the spelling of each line. `CorrectOptions` lists the options."""
    corrector = Corrector(model, **options)
    corrected = corrector.correct(lines, field=field)
    corrector.warn_if_mostly_unknown()
    return corrected


def with_changes(line: str, changes: list[Change]) -> str:
    kept = zip([0, *(change.stop for change in changes)], [*changes, None], strict=True)
    return "".join(
        line[done : change.start] + change.meant if change else line[done:] for done, change in kept
    )


def _batches_of_pieces(lines: list[str]) -> Iterator[list[_Piece]]:
    """Cut and group lines so that the memory for each batch is bounded."""
    batch, size = [], 0
    for index, line in enumerate(lines):
        for piece in _PIECE.finditer(line):
            if len(piece[0]) <= _PIECE_CHARACTERS:  # A longer run without spaces is not prose.
                batch.append(_Piece(index, piece.start(), piece[0]))
                size += len(piece[0]) + 1
            if size >= _BATCH_CHARACTERS:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch
