"""Scoring records and choosing which to keep: the part of filtering that a worker does."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from nextword.cluster.scratch import FileArray
from nextword.core.arrays import Array, Doubles
from nextword.core.errors import NextwordError
from nextword.lm.mixture import slowest
from nextword.lm.model import LanguageModel
from nextword.lm.ranking import TextScores
from nextword.records import jsonlines
from nextword.records.decoding import verbatim_lines
from nextword.records.shards import Shard
from nextword.records.source import Block, record_block
from nextword.storage import files
from nextword.tasks.filter.options import FilterOptions

Measured = Iterator[tuple[list[str], Doubles]]
"""Batches of lines, with a value for each. NaN marks a line that is not a record."""


@dataclass
class Tally:
    records: int = 0
    kept: int = 0
    skipped: int = 0
    unknown: int = 0
    words: int = 0

    def add(self, other: "Tally") -> None:
        for name, count in vars(other).items():
            setattr(self, name, getattr(self, name) + count)


class Limit(NamedTuple):
    threshold: float | None
    ties: float = math.inf
    """The number of records equal to the threshold that are kept. The earliest are chosen."""


class _Chunk(NamedTuple):
    name: str
    first_line: int
    lines: list[str]
    """The lines include their line ends."""


@dataclass(frozen=True)
class RecordFilter:
    models: list[LanguageModel]
    """The in-domain model, and optionally a general model."""
    options: FilterOptions
    selects: bool
    """If false, records are only annotated."""

    def measured(self, shard: Shard, tally: Tally) -> Measured:
        is_interactive = self.options.annotate and any(
            files.is_streamed(part.path) for part in shard
        )
        for lines, values, scored, skipped in slowest(self.models).map_blocks(
            self._measure, self._chunks(shard), self.options.threads, not is_interactive
        ):
            tally.add(Tally(skipped=skipped, unknown=int(scored.oov.sum()), words=scored.words))
            yield lines, values

    def reread(self, shard: Shard, values: Array | FileArray) -> Measured:
        """Read the lines again, paired with the values from an earlier pass."""
        start = 0
        for chunk in self._chunks(shard):
            yield chunk.lines, values[start : start + len(chunk.lines)]
            start += len(chunk.lines)

    def kept(
        self, measured: Iterable[tuple[list[str], Doubles]], limit: Limit, tally: Tally
    ) -> Iterator[str]:
        threshold, ties = limit
        for lines, values in measured:
            is_kept = values <= (math.inf if threshold is None else threshold)
            if self.selects:
                is_kept &= values < math.inf
            if ties < math.inf:
                tied = np.flatnonzero(values == threshold)
                is_kept[tied[int(ties) :]], ties = False, max(ties - len(tied), 0)
            tally.records += int(np.count_nonzero(~np.isnan(values)))
            tally.kept += int(np.count_nonzero(is_kept))
            kept: Iterator[str] = compress(lines, is_kept.tolist())
            if self.options.annotate:
                kept = map(self._annotated, kept, values[is_kept].tolist())
            yield "".join(kept)

    def _chunks(self, shard: Shard) -> Iterator[_Chunk]:
        for part in shard:
            name, first_line = files.name_of(part.path), part.first_line
            for lines in verbatim_lines(part, self.options.encoding):
                if first_line == 1 and not part.start and self.options.field is None:
                    jsonlines.refuse_records("".join(lines[:9]), name)
                yield _Chunk(name, first_line, lines)
                first_line += len(lines)

    def _measure(self, chunk: _Chunk) -> tuple[list[str], Doubles, TextScores, int]:
        is_record: slice | list[int] = slice(None)
        skipped, tokenizer = 0, self.models[0].tokenizer
        if self.options.field:
            texts, skipped = self._fields(chunk, self.options.field)
            is_record = list(texts)
            block = record_block(list(texts.values()), tokenizer.unit, tokenizer.keeps_blank_lines)
        else:
            text = "".join(chunk.lines).removesuffix("\n").removesuffix("\r")
            block = Block.of_text(text, "line")
        first, *others = (TextScores.of(model.score_block(block)) for model in self.models)
        values = np.full(len(chunk.lines), np.nan)
        with np.errstate(invalid="ignore", over="ignore"):
            # Leave out the general model's `<unk>` scores. Otherwise a word that neither knows
            # would favour the in-domain model, whose smaller corpus makes `<unk>` likelier.
            general = sum(other.total - other.unknown for other in others)
            nats = (general - first.total) / first.tokens
            scores = nats if others else np.exp(nats)
        scores[np.isnan(scores)] = np.inf
        if self.selects:  # Blank records score well, and must not fill the quota.
            scores[first.tokens == 1] = np.nan
        values[is_record] = scores
        return chunk.lines, values, first, skipped

    def _fields(self, chunk: _Chunk, field: str) -> tuple[dict[int, str], int]:
        texts, skipped = {}, 0
        for index, line in enumerate(chunk.lines):
            try:
                if line.strip():
                    number = chunk.first_line + index
                    texts[index] = jsonlines.value_of(line, field, chunk.name, number)
            except NextwordError as error:
                if not self.options.skip_errors:
                    raise NextwordError(f"{error} Or add --skip-errors.") from None
                skipped += 1
        return texts, skipped

    def _annotated(self, line: str, value: float) -> str:
        if not self.options.field:
            return f"{value:.6g}\t{line}"
        text, number = line.rstrip(), float(f"{value:.6g}") if math.isfinite(value) else None
        name = "cross_entropy_difference" if self.models[1:] else "perplexity"
        while f'"{name}":' in text:  # Do not overwrite an existing field.
            name += "_"
        return f'{text[:-1]}, "{name}": {json.dumps(number)}}}{line[len(text) :]}'
