"""Scoring records and choosing which to keep: the part of filtering that a worker does."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from nextword.core.arrays import Array, Doubles, Ints
from nextword.core.parallel import Item, Result
from nextword.lm.mixture import slowest
from nextword.lm.model import LanguageModel
from nextword.lm.ranking import TextScores
from nextword.lm.scores import Scores
from nextword.records.shards import Shard
from nextword.records.source import Block, Source, record_block
from nextword.records.tables.columnar import ArrowTable
from nextword.records.tables.delimited import DelimitedTable
from nextword.records.tables.lines import PlainText
from nextword.records.tables.table import RowBatch, SkipCount, Table
from nextword.storage import files
from nextword.tasks.filter.limits import VALUES, Limit, Values, buckets_of
from nextword.tasks.filter.options import BUCKETS, FilterOptions, Measure
from nextword.tasks.filter.quality import quality_of
from nextword.tasks.filter.writing import KeptRows, check_output_format, encoded

Measured = Iterator[tuple[Table, RowBatch, Array]]
"""Batches of rows, with the `VALUES` of each."""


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


@dataclass(frozen=True)
class RecordFilter:
    models: list[LanguageModel]
    """The in-domain model, and optionally a general model."""
    options: FilterOptions
    measure: Measure
    selects: bool
    """If false, records are only annotated."""
    output_suffix: str = ""
    bucket: int | None = 0
    """The bucket to write. With None, all are written, and each record names its own."""

    def measured(self, shard: Shard, tally: Tally) -> Measured:
        source = Source.of_parts(shard, self.options)
        read_ahead = not (self.options.annotate and any(map(files.is_streamed, source.paths)))

        def measure(item: tuple[Table, RowBatch]) -> tuple[Table, RowBatch, Array, Tally]:
            values, counts = self.values_of(self._block_of(item[1]))
            values["rank"][list(item[1].broken)] = np.nan
            return *item, values, counts

        batches = self._batches(source, is_scored=True)
        for table, batch, values, counts in self.map(measure, batches, read_ahead):
            tally.add(counts)
            yield table, batch, values
        tally.add(Tally(skipped=source.skipped))

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], read_ahead: bool = True
    ) -> Iterator[Result]:
        return slowest(self.models).map_blocks(function, items, self.options.threads, read_ahead)

    def reread(self, shard: Shard, values: Values) -> Measured:
        """Read the rows again, paired with the values from an earlier pass."""
        start = 0
        for table, batch in self._batches(Source.of_parts(shard, self.options), is_scored=False):
            yield table, batch, values[start : start + len(batch.lines)]
            start += len(batch.lines)

    def kept(self, measured: Measured, limits: list[Limit], tally: Tally) -> Iterator[KeptRows]:
        for table, batch, values in measured:
            is_kept, buckets = self.choose(values, limits, tally)
            limits = [limit.after(values["rank"]) for limit in limits]
            scores = self._annotations(table, values[is_kept])
            if self.bucket is None:
                scores = {"bucket": np.array(BUCKETS)[buckets[is_kept]]} | scores
            yield KeptRows(table, batch.originals, is_kept, scores)

    def without_rows(self, table: Table, path: Path) -> Iterator[bytes]:
        """The output for a file that has only a header or a schema, or nothing at all."""
        if not (self.options.annotate and isinstance(table, ArrowTable | DelimitedTable)):
            return files.read_chunks(path)
        rows = table.schema.empty_table() if isinstance(table, ArrowTable) else []
        kept = KeptRows(
            table, rows, np.empty(0, bool), self._annotations(table, np.empty(0, VALUES))
        )
        return encoded([kept], self.output_suffix, self.options.encoding)

    def _annotations(self, table: Table, values: Array) -> dict[str, Array]:
        scores = self.scores_in(values) if self.options.annotate else {}
        has_columns = isinstance(table, PlainText | DelimitedTable)  # Scripts count on just one.
        return dict(islice(scores.items(), 1 if has_columns else None))

    def choose(self, values: Array, limits: list[Limit], tally: Tally) -> tuple[Array, Ints]:
        """Whether each row is kept, and its bucket."""
        is_record, buckets = ~np.isnan(values["rank"]), buckets_of(values["rank"], limits)
        is_kept = is_record if self.bucket is None else is_record & (buckets == self.bucket)
        tally.add(Tally(int(np.count_nonzero(is_record)), int(np.count_nonzero(is_kept))))
        return is_kept, buckets

    def scores_in(self, values: Array) -> dict[str, Array]:
        """The annotations by name. One that the user has asked for comes first."""
        ranked = {str(self.measure): self.sign * values["rank"]}
        perplexity = {} if self.models[1:] else {"perplexity": values["perplexity"]}
        is_asked_for = self.options.by or self.options.min_quality is not None
        return ranked | perplexity if is_asked_for else perplexity | ranked

    @property
    def sign(self) -> int:
        """A rank is the measure times this, so that lower is always better."""
        return -1 if self.measure == "quality" else 1

    def values_of(self, block: Block) -> tuple[Array, Tally]:
        """Each record's `VALUES`, and the counts of words."""
        scores = self.models[0].score_block(block)
        columns, values = scores.columns(), np.empty(len(scores.offsets) - 1, VALUES)
        values["rank"] = values["perplexity"] = columns["perplexity"]
        if self.measure == "quality":
            values["rank"] = -quality_of(self.models[0], scores)
        elif self.models[1:]:
            values["rank"] = _difference(scores, self.models[1].score_block(block))
        if self.selects:  # Blank records score well, and must not fill the quota.
            values["rank"][columns["tokens"] == 1] = np.nan
        words = int(columns["tokens"].sum()) - len(values)
        return values, Tally(unknown=int(columns["oov"].sum()), words=words)

    def _block_of(self, batch: RowBatch) -> Block:
        tokenizer = self.models[0].tokenizer
        if batch.columns or tokenizer.unit == "sentence":
            texts = batch.columns[0] if batch.columns else batch.originals
            return record_block(texts, tokenizer.unit, tokenizer.keeps_blank_lines)
        return Block.of_text("".join(batch.originals).removesuffix("\n").removesuffix("\r"), "line")

    def _batches(self, source: Source, is_scored: bool) -> Iterator[tuple[Table, RowBatch]]:
        for table in source.tables(is_verbatim=True):
            check_output_format(
                table, self.output_suffix, self.options.annotate or self.bucket is None
            )
            # Plain text is scored from its originals, and JSON Lines need no parsing to be copied.
            is_plain = table.format == "text" and not self.options.field
            is_needed = not is_plain and (is_scored or table.format != "jsonl")
            columns = [self.options.field or table.only_column()] if is_needed else []
            yield from ((table, batch) for batch in table.read(columns))


def _difference(in_domain: Scores, general: Scores) -> Doubles:
    """The cross-entropy difference, in which an unknown word also has the cost of its spelling."""
    first, second = TextScores.of(in_domain), TextScores.of(general)
    with np.errstate(invalid="ignore"):
        # Leave out the general model's `<unk>` scores. Otherwise a word that neither knows would
        # favour the in-domain model, whose smaller corpus makes `<unk>` likelier.
        nats = (second.total - second.unknown - first.total) / first.tokens
    return np.where(np.isnan(nats), np.inf, nats)
