"""Filtering into one file or stream, on this machine or on a cluster."""

import codecs
from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np

from nextword.cluster.client import Cluster
from nextword.cluster.scratch import ChunkedArray, FileArray, ScratchFolder
from nextword.core.parallel import slices
from nextword.core.progress import track
from nextword.records.shards import LINE_FORMATS, Shard, with_line_numbers
from nextword.records.source import Source
from nextword.storage import files
from nextword.storage.growing import GrowingArray
from nextword.tasks.filter.limits import VALUES, Limit, limits_by_shard, percentile_limits
from nextword.tasks.filter.record_filter import Measured, RecordFilter, Tally
from nextword.tasks.filter.writing import encoded, lines_of, whole_lines

_Job = tuple[Shard, list[Limit], FileArray | None]


def filter_locally(
    record_filter: RecordFilter, shard: Shard, limits: list[Limit], tally: Tally
) -> tuple[list[Limit], Iterator[bytes]]:
    """Return the limits that apply, and the output. The tally is complete once that is read."""
    measured = track(record_filter.measured(shard, tally), "Filtering")
    options = record_filter.options
    if options.percentiles:  # Spill the values to a file, to score each record once.
        spool = GrowingArray(VALUES, max_bytes=0, folder=options.scratch_folder())
        for *_, values in measured:
            spool.extend(values)
        in_order = spool.array()
        limits = percentile_limits([in_order], options.percentiles, options.scratch_folder())
        measured = record_filter.reread(shard, in_order)
    return limits, output_of(record_filter, measured, limits, tally)


def output_of(
    record_filter: RecordFilter, measured: Measured, limits: list[Limit], tally: Tally
) -> Iterator[bytes]:
    """An error at the end of the chunks keeps the old output from being replaced."""
    kept = record_filter.kept(measured, limits, tally)
    yield from encoded(kept, record_filter.output_suffix, record_filter.options.encoding)
    tally.skipped.refuse_if_most()


def filter_on_cluster(
    cluster: Cluster,
    scratch: ScratchFolder,
    record_filter: RecordFilter,
    shards: list[Shard],
    limits: list[Limit],
    tally: Tally,
) -> tuple[list[Limit], Iterator[bytes]]:
    jobs: list[_Job] = [(shard, limits, None) for shard in shards]
    options, parts = record_filter.options, list(chain.from_iterable(shards))
    starts = Source.of_parts([part for part in parts if not part.start], options)
    formats = {table.format for table in starts.tables()}
    is_by_line = len(formats) == 1 and formats <= set(LINE_FORMATS)
    if options.percentiles or not is_by_line:
        task = partial(with_line_numbers, partial(_measure_shard, record_filter, scratch))
        all_values = []
        for values, counts in track(cluster.map(task, shards), "Measuring", len(shards)):
            all_values.append(values)
            tally.add(counts)
        if options.percentiles:
            limits = percentile_limits(all_values, options.percentiles, scratch.folder)
        if not is_by_line:  # The output has one header or schema, so this machine writes it all.
            measured = record_filter.reread(parts, ChunkedArray(all_values, VALUES))
            return limits, output_of(record_filter, measured, limits, tally)
        jobs = list(zip(shards, limits_by_shard(limits, all_values), all_values, strict=True))

    def texts() -> Iterator[str]:
        results = cluster.map(partial(_filter_shard, record_filter, scratch), jobs)
        for text, counts in track(results, "Filtering", len(jobs)):
            tally.add(counts)
            chunks = (text[part].tobytes() for part in slices(len(text), files.BLOCK_BYTES))
            yield from map(bytes.decode, files.cut_at(chunks, b"\n", closes_last=False))
            text.delete()
        tally.skipped.refuse_if_most()

    return limits, codecs.iterencode(whole_lines(texts()), options.encoding)


def _measure_shard(
    record_filter: RecordFilter, scratch: ScratchFolder, shard: Shard
) -> tuple[FileArray, Tally]:
    tally = Tally()
    values = (values for *_, values in record_filter.measured(shard, tally))
    return scratch.put_all(chain([np.empty(0, VALUES)], values)), tally


def _filter_shard(
    record_filter: RecordFilter, scratch: ScratchFolder, job: _Job
) -> tuple[FileArray, Tally]:
    whole_shard, limits, values = job

    def run(shard: Shard) -> tuple[FileArray, Tally]:
        tally = Tally()
        if values is None:
            measured = record_filter.measured(shard, tally)
        else:
            measured = record_filter.reread(shard, values)
        texts = chain([""], whole_lines(map(lines_of, record_filter.kept(measured, limits, tally))))
        return scratch.put_all(np.frombuffer(text.encode(), np.uint8) for text in texts), tally

    return with_line_numbers(run, whole_shard)
