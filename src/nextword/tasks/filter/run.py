"""Filtering a corpus by perplexity, or by cross-entropy difference (Moore and Lewis 2010).

Kept records are written unchanged, in their order.
"""

import codecs
import contextlib
import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Unpack

import numpy as np

from nextword.cluster.client import Cluster, connected
from nextword.cluster.scratch import ChunkedArray, FileArray, ScratchFolder, scratch_in
from nextword.core.arrays import Doubles
from nextword.core.errors import NextwordError
from nextword.core.options import takes
from nextword.core.parallel import slices
from nextword.core.progress import log, track
from nextword.display.terminal import Printable
from nextword.keywords import FilterKeywords
from nextword.lm.model import LanguageModel
from nextword.loading.load import ModelOrPath, load_as
from nextword.records.shards import LINE_FORMATS, Shard, split_files, with_line_numbers
from nextword.records.source import Files, Source
from nextword.storage import files, outputs
from nextword.storage.growing import GrowingArray
from nextword.tasks.filter.options import FilterOptions
from nextword.tasks.filter.record_filter import Limit, Measured, RecordFilter, Tally
from nextword.tasks.filter.writing import encoded, lines_of, whole_lines

if TYPE_CHECKING:
    from distributed import Client

_BATCH_VALUES = 1 << 20


@dataclass
class FilterReport(Printable):
    records: int = 0
    """Blank records are counted only when annotating without filtering."""
    kept: int = 0
    skipped: int = 0
    """The number of invalid records, which `records` does not include."""
    threshold: float | None = None
    """The highest perplexity, or difference, that could be kept."""

    def __str__(self) -> str:
        has_limit = self.threshold is not None and math.isfinite(self.threshold)
        limit = f", at up to {self.threshold:.6g}" if has_limit else ""
        skipped = f" Skipped {self.skipped:,} broken records." * bool(self.skipped)
        share = self.kept / max(self.records, 1)
        return f"Kept {self.kept:,} of {self.records:,} ({share:.1%}){limit}.{skipped}"


@takes(FilterOptions)
def filter_corpus(
    model: ModelOrPath,
    corpus: Files,
    output: files.PathLike | IO[bytes],
    *,
    against: ModelOrPath | None = None,
    scheduler: "str | Client | None" = None,
    **options: Unpack[FilterKeywords],
) -> FilterReport:
    """Write the records that the model finds likely, in order, to a path or a binary stream.

    With `against`, a general model, keep the records that `model` scores higher than it does.
    With `scheduler`, a Dask client or an address, that cluster does the work.
    `FilterOptions` lists the options.
    """
    settings = FilterOptions.from_keywords(options)
    models = [
        load_as(LanguageModel, each, threads=settings.threads)
        for each in (model, against)
        if each is not None
    ]
    source, limit = Source(corpus, None, settings), Limit(_threshold(settings, len(models) > 1))
    selects = limit.threshold is not None or settings.percentile is not None
    is_path = isinstance(output, str | os.PathLike)
    suffix = files.format_suffix(Path(str(output))) if is_path else ""
    record_filter = RecordFilter(models, settings, selects, suffix)
    _check(record_filter, source.paths)
    inputs = [*source.paths, *(each.origin.path for each in models if each.origin)]
    if isinstance(output, str | os.PathLike):
        outputs.check_output(output, inputs, may_stream=True)
    tally, folder = Tally(), settings.scratch_folder()
    with contextlib.ExitStack() as stack:
        if scheduler is None:
            limit, chunks = _filter_locally(record_filter, source.parts, limit, tally)
        else:
            scratch = stack.enter_context(scratch_in(folder))
            cluster = stack.enter_context(connected(scheduler, inputs, scratch.folder))
            shards = split_files(source.paths, settings, "line", cluster.threads)
            limit, chunks = _filter_on_cluster(
                cluster, scratch, record_filter, shards, limit, tally
            )
        outputs.write_to(output, _checked(chunks, tally))
    models[0].warn_if_mostly_unknown(tally.unknown, tally.words)
    report = FilterReport(tally.records, tally.kept, tally.skipped.broken, limit.threshold)
    log.info(report)
    return report


def _filter_locally(
    record_filter: RecordFilter, shard: Shard, limit: Limit, tally: Tally
) -> tuple[Limit, Iterator[bytes]]:
    measured = track(record_filter.measured(shard, tally), "Filtering")
    options = record_filter.options
    if options.percentile is not None:  # Spill the values to a file, to score each record once.
        spool = GrowingArray(np.float64, max_bytes=0, folder=options.scratch_folder())
        for *_, values in measured:
            spool.extend(values)
        in_order = spool.array()
        limit = _percentile_limit([in_order], options)
        measured = record_filter.reread(shard, in_order)
    return limit, _encoded(record_filter, measured, limit, tally)


def _encoded(
    record_filter: RecordFilter, measured: Measured, limit: Limit, tally: Tally
) -> Iterator[bytes]:
    kept, encoding = record_filter.kept(measured, limit, tally), record_filter.options.encoding
    return encoded(kept, record_filter.output_suffix, record_filter.annotation, encoding)


def _checked(chunks: Iterator[bytes], tally: Tally) -> Iterator[bytes]:
    """An error at the end of the chunks keeps the old output from being replaced."""
    yield from chunks
    tally.skipped.refuse_if_most()


def _filter_on_cluster(
    cluster: Cluster,
    scratch: ScratchFolder,
    record_filter: RecordFilter,
    shards: list[Shard],
    limit: Limit,
    tally: Tally,
) -> tuple[Limit, Iterator[bytes]]:
    record_filter = replace(record_filter, options=replace(record_filter.options, threads=1))
    jobs: list[tuple[Shard, Limit, FileArray | None]] = [(shard, limit, None) for shard in shards]
    options = record_filter.options
    parts = list(chain.from_iterable(shards))
    starts = Source.of_parts([part for part in parts if not part.start], options)
    formats = {table.format for table in starts.tables()}
    is_by_line = len(formats) == 1 and formats <= set(LINE_FORMATS)
    if options.percentile is not None or not is_by_line:
        task = partial(with_line_numbers, partial(_measure_shard, record_filter, scratch))
        all_values = []
        for values, counts in track(cluster.map(task, shards), "Measuring", len(shards)):
            all_values.append(values)
            tally.add(counts)
        limit = limit if options.percentile is None else _percentile_limit(all_values, options)
        if not is_by_line:  # The output has one header or schema, so this machine writes it all.
            measured = record_filter.reread(parts, ChunkedArray(all_values, np.float64))
            return limit, _encoded(record_filter, measured, limit, tally)
        jobs, ties = [], limit.ties
        for shard, values in zip(shards, all_values, strict=True):
            jobs.append((shard, Limit(limit.threshold, ties), values))
            ties = max(ties - _count(limit.threshold, values), 0)

    def texts() -> Iterator[str]:
        results = cluster.map(partial(_filter_shard, record_filter, scratch), jobs)
        for text, counts in track(results, "Filtering", len(jobs)):
            tally.add(counts)
            chunks = (text[part].tobytes() for part in slices(len(text), files.BLOCK_BYTES))
            yield from map(bytes.decode, files.cut_at(chunks, b"\n", closes_last=False))
            text.delete()

    return limit, codecs.iterencode(whole_lines(texts()), options.encoding)


def _measure_shard(
    record_filter: RecordFilter, scratch: ScratchFolder, shard: Shard
) -> tuple[FileArray, Tally]:
    tally = Tally()
    values = (values for *_, values in record_filter.measured(shard, tally))
    return scratch.put_all(chain([np.empty(0)], values)), tally


def _filter_shard(
    record_filter: RecordFilter,
    scratch: ScratchFolder,
    job: tuple[Shard, Limit, FileArray | None],
) -> tuple[FileArray, Tally]:
    whole_shard, limit, values = job

    def run(shard: Shard) -> tuple[FileArray, Tally]:
        tally = Tally()
        if values is None:
            measured = record_filter.measured(shard, tally)
        else:
            measured = record_filter.reread(shard, values)
        kept = record_filter.kept(measured, limit, tally)
        texts = chain([""], whole_lines(lines_of(each, record_filter.annotation) for each in kept))
        return scratch.put_all(np.frombuffer(text.encode(), np.uint8) for text in texts), tally

    return with_line_numbers(run, whole_shard)


def _percentile_limit(all_values: Iterable[Doubles | FileArray], options: FilterOptions) -> Limit:
    spool = GrowingArray(np.float64, max_bytes=0, folder=options.scratch_folder())
    spool.extend(np.array([-np.inf]))  # This threshold keeps nothing.
    for values in all_values:
        for part in slices(len(values), _BATCH_VALUES):
            spool.extend((some := values[part])[~np.isnan(some)])
    ranked = spool.array()
    count = round((len(ranked) - 1) * (options.percentile or 0) / 100)
    ranked.partition(count)
    threshold = float(ranked[count])
    return Limit(threshold, _count(threshold, ranked[: count + 1]) - (threshold == -np.inf))


def _count(wanted: float | None, values: Doubles | FileArray) -> int:
    parts = slices(len(values), _BATCH_VALUES)
    return sum(int(np.count_nonzero(values[part] == wanted)) for part in parts)


def _check(record_filter: RecordFilter, paths: list[Path]) -> None:
    if not all(each.is_normalised for each in record_filter.models):
        raise NextwordError("Stupid backoff has no perplexity. Use another --smoothing.")
    if record_filter.options.percentile is not None and not all(map(files.can_be_reread, paths)):
        raise NextwordError("--percentile reads the input twice, so name its file.")


def _threshold(options: FilterOptions, has_two_models: bool) -> float | None:
    if options.max_perplexity is not None and has_two_models:
        raise NextwordError("With --against, give --max-difference or --percentile.")
    if options.max_difference is not None and not has_two_models:
        raise NextwordError(
            "--max-difference compares two models. Name the general one with --against."
        )
    given = options.max_difference if has_two_models else options.max_perplexity
    if given is not None or options.percentile is not None or options.annotate:
        return given
    if has_two_models:
        return 0.0
    raise NextwordError("Say what to do: --max-perplexity, --percentile, --against or --annotate.")
