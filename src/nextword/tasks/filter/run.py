"""Filtering a corpus by quality, perplexity or cross-entropy difference (Moore and Lewis 2010).

Kept records are written unchanged, in their order.
"""

import contextlib
import math
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Unpack, overload

import numpy as np

from nextword.cluster.client import connected
from nextword.cluster.scratch import scratch_in
from nextword.core.arrays import Array, Ints
from nextword.core.errors import NextwordError
from nextword.core.options import takes
from nextword.core.parallel import Threads
from nextword.core.progress import log
from nextword.display.terminal import Printable
from nextword.keywords import FilterKeywords
from nextword.lm.model import LanguageModel
from nextword.loading.load import ModelOrPath, load_as
from nextword.records.options import ReadOptions
from nextword.records.shards import split_files
from nextword.records.source import Files, Lines, Source, as_paths, verbatim_strings
from nextword.storage import files, outputs
from nextword.tasks.filter.folder import filter_into_folder
from nextword.tasks.filter.limits import VALUES, Limit, percentile_limits
from nextword.tasks.filter.one_output import filter_locally, filter_on_cluster
from nextword.tasks.filter.options import BUCKETS, FilterOptions, Measure
from nextword.tasks.filter.record_filter import RecordFilter, Tally

if TYPE_CHECKING:
    from distributed import Client

Output = files.PathLike | IO[bytes]


@dataclass
class FilterReport(Printable):
    records: int
    """Blank records are counted only when annotating without filtering."""
    kept: int
    skipped: int
    """The number of invalid records, which `records` does not include."""
    measure: Measure
    threshold: float | None
    """The lowest quality, or the highest perplexity or difference, that could be kept."""
    borders: list[float]
    """With buckets: the worst value in the head, and the worst in the middle."""

    def __str__(self) -> str:
        name = self.measure.replace("_", " ").replace("cross ", "cross-")
        skipped = f" Skipped {self.skipped:,} broken records." * bool(self.skipped)
        if self.borders:
            cuts = "at a {} of {:.6g} and {:.6g}".format(name, *self.borders)
            return f"Divided {self.records:,} into head, middle and tail, {cuts}.{skipped}"
        limit, side = "", "more" if self.measure == "quality" else "less"
        if self.threshold is not None and math.isfinite(self.threshold):
            limit = f", with a {name} of {self.threshold:.6g} or {side}"
        share = self.kept / max(self.records, 1)
        return f"Kept {self.kept:,} of {self.records:,} ({share:.1%}){limit}.{skipped}"


@dataclass
class FilteredTexts(FilterReport):
    texts: list[str] = field(repr=False)
    positions: Ints = field(repr=False)
    """Where each kept text was in the input, counting from zero."""
    annotations: dict[str, Array] = field(repr=False)
    """Each kept text's scores, and its `bucket` if there are buckets."""


@overload
def filter_corpus(
    model: ModelOrPath,
    corpus: Files,
    output: Output,
    *,
    against: ModelOrPath | None = None,
    scheduler: "str | Client | None" = None,
    **options: Unpack[FilterKeywords],
) -> FilterReport: ...
@overload
def filter_corpus(
    model: ModelOrPath,
    *,
    lines: Lines,
    against: ModelOrPath | None = None,
    **options: Unpack[FilterKeywords],
) -> FilteredTexts: ...
@takes(FilterOptions)
def filter_corpus(
    model: ModelOrPath,
    corpus: Files | None = None,
    output: Output | None = None,
    *,
    lines: Lines | None = None,
    against: ModelOrPath | None = None,
    scheduler: "str | Client | None" = None,
    **options: Unpack[FilterKeywords],
) -> FilterReport:
    """Write the best records, in order, to a file, a binary stream or a folder, as in "kept/".

    With `lines` in place of a corpus and an output, the result has the kept `texts`.
    With `against`, a general model, keep the records that `model` scores higher than it does.
    With `scheduler`, a Dask client or an address, that cluster does the work.
    """
    settings = FilterOptions.from_keywords(options)
    measure, threshold = settings.rule(has_two_models=against is not None)
    given = (each for each in (model, against) if each is not None)
    models = [load_as(LanguageModel, each, threads=settings.threads) for each in given]
    if not all(each.is_normalised for each in models):
        raise NextwordError("Stupid backoff has no perplexity. Use another --smoothing.")
    if measure == "quality" and getattr(models[0], "order", None) == 1:
        raise NextwordError(
            "Quality needs a model of order 2 or more. Or else give --by perplexity."
        )
    selects, tally = threshold is not None or bool(settings.percentiles), Tally()
    record_filter = RecordFilter(
        models, settings, measure, selects, bucket=None if settings.buckets else 0
    )
    limits = [] if threshold is None else [Limit(record_filter.sign * threshold)]
    if corpus is not None and output is not None and lines is None:
        limits = _filter_files(record_filter, corpus, output, scheduler, limits, tally)
        return _report(record_filter, limits, tally)
    if lines is not None and corpus is output is scheduler is None:
        return _filter_texts(record_filter, verbatim_strings(lines, settings.field), limits)
    raise NextwordError(
        "Give either files and an output, or lines=[...] alone, for which the result has the texts."
    )


def _filter_files(
    record_filter: RecordFilter,
    corpus: Files,
    output: Output,
    scheduler: "str | Client | None",
    limits: list[Limit],
    tally: Tally,
) -> list[Limit]:
    options, folder = record_filter.options, None
    source = Source(corpus, None, options)
    if options.percentiles and not all(map(files.can_be_reread, source.paths)):
        raise NextwordError("--percentile and --buckets read the input twice, so name its file.")
    inputs = [*source.paths, *(each.origin.path for each in record_filter.models if each.origin)]
    if isinstance(output, str | os.PathLike) and outputs.names_folder(output):
        folder = Path(output)
    elif isinstance(output, str | os.PathLike):
        outputs.check_output(output, inputs, may_stream=True)
        record_filter = replace(record_filter, output_suffix=files.format_suffix(Path(output)))
    with contextlib.ExitStack() as stack:
        cluster = None
        if scheduler is not None:
            scratch = stack.enter_context(scratch_in(options.scratch_folder()))
            cluster = stack.enter_context(connected(scheduler, inputs, scratch.folder))
            record_filter = replace(record_filter, options=replace(options, threads=1))
        if folder:
            workers = cluster or Threads(1)  # Here each shard uses all the threads in its turn.
            return filter_into_folder(
                workers, record_filter, as_paths(corpus), folder, limits, tally
            )
        if cluster:
            shards = split_files(source.paths, options, "line", cluster.threads)
            limits, chunks = filter_on_cluster(
                cluster, scratch, record_filter, shards, limits, tally
            )
        else:
            limits, chunks = filter_locally(record_filter, source.parts, limits, tally)
        outputs.write_to(output, chunks)
    return limits


def _filter_texts(
    record_filter: RecordFilter, texts: list[str], limits: list[Limit]
) -> FilteredTexts:
    options, tally, parts = record_filter.options, Tally(), [np.empty(0, VALUES)]
    tokenizer = record_filter.models[0].tokenizer
    blocks = Source(None, texts, ReadOptions()).records(tokenizer.unit, tokenizer.keeps_blank_lines)
    for some, counts in record_filter.map(record_filter.values_of, blocks):
        parts.append(some)
        tally.add(counts)
    values = np.concatenate(parts)
    if options.percentiles:
        limits = percentile_limits([values], options.percentiles, options.scratch_folder())
    is_kept, buckets = record_filter.choose(values, limits, tally)
    positions, annotations = np.flatnonzero(is_kept), record_filter.scores_in(values[is_kept])
    annotations |= {"bucket": np.array(BUCKETS)[buckets[is_kept]]} if options.buckets else {}
    kept = list(map(texts.__getitem__, positions.tolist()))
    report = vars(_report(record_filter, limits, tally))
    return FilteredTexts(**report, texts=kept, positions=positions, annotations=annotations)


def _report(record_filter: RecordFilter, limits: list[Limit], tally: Tally) -> FilterReport:
    record_filter.models[0].warn_if_mostly_unknown(tally.unknown, tally.words)
    values = [record_filter.sign * limit.threshold for limit in limits]
    threshold, borders = (values[0], []) if len(values) == 1 else (None, values)
    counts = tally.records, tally.kept, tally.skipped.broken
    log.info(report := FilterReport(*counts, record_filter.measure, threshold, borders))
    return report
