"""Scoring records and choosing which to keep: the part of filtering that a worker does."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nextword.cluster.scratch import ChunkedArray, FileArray
from nextword.core.arrays import Array, Doubles
from nextword.lm.mixture import slowest
from nextword.lm.model import LanguageModel
from nextword.lm.ranking import TextScores
from nextword.records.shards import Shard
from nextword.records.source import Block, Source, record_block
from nextword.records.tables.table import RowBatch, SkipCount, Table
from nextword.storage import files
from nextword.tasks.filter.options import FilterOptions
from nextword.tasks.filter.writing import KeptRows, check_output_format

Measured = Iterator[tuple[Table, RowBatch, Doubles]]
"""Batches of rows, with a value for each. NaN marks a row that is not a record."""


@dataclass
class Tally:
    records: int = 0
    kept: int = 0
    skipped: SkipCount = field(default_factory=SkipCount)
    unknown: int = 0
    words: int = 0

    def add(self, other: "Tally") -> None:
        for name, count in vars(other).items():
            setattr(self, name, getattr(self, name) + count)


class Limit(NamedTuple):
    threshold: float | None
    ties: float = math.inf
    """The number of records equal to the threshold that are kept. The earliest are chosen."""


@dataclass(frozen=True)
class RecordFilter:
    models: list[LanguageModel]
    """The in-domain model, and optionally a general model."""
    options: FilterOptions
    selects: bool
    """If false, records are only annotated."""
    output_suffix: str

    def measured(self, shard: Shard, tally: Tally) -> Measured:
        is_streamed = any(files.is_streamed(part.path) for part in shard)
        source, read_ahead = (
            Source.of_parts(shard, self.options),
            not (self.options.annotate and is_streamed),
        )
        batches = self._batches(source, is_scored=True)
        for table, batch, values, scored in slowest(self.models).map_blocks(
            self._measure, batches, self.options.threads, read_ahead
        ):
            tally.add(Tally(unknown=int(scored.oov.sum()), words=scored.words))
            yield table, batch, values
        tally.add(Tally(skipped=source.skipped))

    def reread(self, shard: Shard, values: Array | FileArray | ChunkedArray) -> Measured:
        """Read the rows again, paired with the values from an earlier pass."""
        start = 0
        for table, batch in self._batches(Source.of_parts(shard, self.options), is_scored=False):
            yield table, batch, values[start : start + len(batch.lines)]
            start += len(batch.lines)

    def kept(self, measured: Measured, limit: Limit, tally: Tally) -> Iterator[KeptRows]:
        threshold, ties = limit
        for table, batch, values in measured:
            is_kept = values <= (math.inf if threshold is None else threshold)
            if self.selects:
                is_kept &= values < math.inf
            if ties < math.inf:
                tied = np.flatnonzero(values == threshold)
                is_kept[tied[int(ties) :]], ties = False, max(ties - len(tied), 0)
            tally.records += int(np.count_nonzero(~np.isnan(values)))
            tally.kept += int(np.count_nonzero(is_kept))
            yield KeptRows(table, batch.originals, is_kept, values[is_kept])

    @property
    def annotation(self) -> str | None:
        """The name of the column or key to add."""
        name = "cross_entropy_difference" if self.models[1:] else "perplexity"
        return name if self.options.annotate else None

    def _batches(self, source: Source, is_scored: bool) -> Iterator[tuple[Table, RowBatch]]:
        for table in source.tables(is_verbatim=True):
            check_output_format(table, self.output_suffix, self.options.annotate)
            # Plain text is scored from its originals, and JSON Lines need no parsing to be copied.
            is_plain = table.format == "text" and not self.options.field
            is_needed = not is_plain and (is_scored or table.format != "jsonl")
            columns = [self.options.field or table.only_column()] if is_needed else []
            yield from ((table, batch) for batch in table.read(columns))

    def _measure(self, item: tuple[Table, RowBatch]) -> tuple[Table, RowBatch, Doubles, TextScores]:
        (table, batch), tokenizer = item, self.models[0].tokenizer
        if batch.columns:
            block = record_block(batch.columns[0], tokenizer.unit, tokenizer.keeps_blank_lines)
        elif tokenizer.unit == "sentence":
            block = record_block(batch.originals, tokenizer.unit, tokenizer.keeps_blank_lines)
        else:
            text = "".join(batch.originals).removesuffix("\n").removesuffix("\r")
            block = Block.of_text(text, "line")
        first, *others = (TextScores.of(model.score_block(block)) for model in self.models)
        with np.errstate(invalid="ignore", over="ignore"):
            # Leave out the general model's `<unk>` scores. Otherwise a word that neither knows
            # would favour the in-domain model, whose smaller corpus makes `<unk>` likelier.
            general = sum(other.total - other.unknown for other in others)
            nats = (general - first.total) / first.tokens
            values = nats if others else np.exp(nats)
        values[np.isnan(values)] = np.inf
        if self.selects:  # Blank records score well, and must not fill the quota.
            values[first.tokens == 1] = np.nan
        values[list(batch.broken)] = np.nan
        return table, batch, values, first
