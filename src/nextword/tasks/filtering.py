"""Filtering a corpus by perplexity, or by cross-entropy difference (Moore and Lewis 2010).

Records are lines, or JSON objects on lines. Those that are kept leave exactly as they came.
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
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from nextword.core import files
from nextword.core.arrays import Doubles, GrowingArray
from nextword.core.cluster import Cluster, joined
from nextword.core.display import Printable
from nextword.core.errors import NextwordError
from nextword.core.parallel import slices
from nextword.core.progress import log, track
from nextword.core.scratch import Filed, Scratch, scratch_in
from nextword.loading import ModelOrPath, language_model
from nextword.tasks.options import FilterOptions
from nextword.tasks.sieve import Limit, Sieve, Tally
from nextword.text.columns import is_table
from nextword.text.parts import Share, shares_of, with_true_lines
from nextword.text.source import Files, Source

if TYPE_CHECKING:
    from distributed import Client

_VALUES_AT_ONCE = 1 << 20


@dataclass
class FilterReport(Printable):
    records: int = 0
    """Blank ones count only when all are annotated."""
    kept: int = 0
    skipped: int = 0
    """Broken records, which are not among the others."""
    threshold: float | None = None
    """The highest perplexity, or difference, that could be kept."""

    def __str__(self) -> str:
        has_limit = self.threshold is not None and math.isfinite(self.threshold)
        limit = f", at up to {self.threshold:.6g}" if has_limit else ""
        skipped = f" Skipped {self.skipped:,} broken records." * bool(self.skipped)
        share = self.kept / max(self.records, 1)
        return f"Kept {self.kept:,} of {self.records:,} ({share:.1%}){limit}.{skipped}"


def filter_corpus(
    model: ModelOrPath,
    corpus: Files,
    output: files.PathLike | IO[bytes],
    *,
    against: ModelOrPath | None = None,
    scheduler: "str | Client | None" = None,
    **options: Any,
) -> FilterReport:
    """Write the records that the model finds likely, in order, to a path or a binary stream.

    With a general model to go `against`, it is those that the first model likes better than that
    one does. With a `scheduler`, a Dask client or an address, that cluster does the work.
    `FilterOptions` lists the options.
    """
    settings = FilterOptions.from_keywords(options)
    models = [
        language_model(each, settings.threads) for each in (model, against) if each is not None
    ]
    source, limit = Source(corpus, None, settings), Limit(_threshold(settings, len(models) > 1))
    sieve = Sieve(models, settings, limit.threshold is not None or settings.percentile is not None)
    _check(sieve, source.paths)
    if isinstance(output, str | os.PathLike):
        files.check_output(Path(output), source.paths)
    tally, folder = Tally(), settings.scratch_folder()
    with contextlib.ExitStack() as stack:
        if scheduler is None:
            limit, texts = _sifted_here(sieve, source.parts, limit, tally)
        else:
            scratch = stack.enter_context(scratch_in(folder))
            mapped = [each.origin.path for each in models if each.origin]
            cluster = stack.enter_context(
                joined(scheduler, [*source.paths, *mapped], scratch.folder)
            )
            shares = shares_of(source.paths, settings.encoding, "line", cluster.threads)
            limit, texts = _sifted_on(cluster, scratch, sieve, shares, limit, tally)
        files.write_to(output, codecs.iterencode(_whole_lines(texts), settings.encoding))
    models[0].warn_if_mostly_unknown(tally.unknown, tally.words)
    report = FilterReport(tally.records, tally.kept, tally.skipped, limit.threshold)
    log.info(report)
    return report


def _sifted_here(
    sieve: Sieve, share: Share, limit: Limit, tally: Tally
) -> tuple[Limit, Iterator[str]]:
    measured = track(sieve.measured(share, tally), "Filtering")
    if sieve.options.percentile is not None:  # the values wait in a file, so none is scored twice
        spool = GrowingArray(np.float64, most_bytes=0, folder=sieve.options.scratch_folder())
        for _, values in measured:
            spool.extend(values)
        in_order = spool.array()
        limit, measured = _ranked_limit([in_order], sieve.options), sieve.again(share, in_order)
    return limit, sieve.kept(measured, limit, tally)


def _sifted_on(
    cluster: Cluster,
    scratch: Scratch,
    sieve: Sieve,
    shares: list[Share],
    limit: Limit,
    tally: Tally,
) -> tuple[Limit, Iterator[str]]:
    sieve = replace(sieve, options=replace(sieve.options, threads=1))
    orders: list[tuple[Share, Limit, Filed | None]] = [(share, limit, None) for share in shares]
    if sieve.options.percentile is not None:
        task, all_values = partial(with_true_lines, partial(_measure_share, sieve, scratch)), []
        for values, own in track(cluster.map(task, shares), "Measuring", len(shares)):
            all_values.append(values)
            tally.add(own)
        limit, orders = _ranked_limit(all_values, sieve.options), []
        ties = limit.ties
        for share, values in zip(shares, all_values, strict=True):
            orders.append((share, Limit(limit.threshold, ties), values))
            ties = max(ties - _count(limit.threshold, values), 0)

    def texts() -> Iterator[str]:
        sifted = cluster.map(partial(_sift_share, sieve, scratch), orders)
        for text, own in track(sifted, "Filtering", len(orders)):
            tally.add(own)
            chunks = (text[part].tobytes() for part in slices(len(text), files.BLOCK_BYTES))
            yield from map(bytes.decode, files.whole_units(chunks, b"\n", closes_last=False))
            text.delete()

    return limit, texts()


def _measure_share(sieve: Sieve, scratch: Scratch, share: Share) -> tuple[Filed, Tally]:
    tally = Tally()
    values = (values for _, values in sieve.measured(share, tally))
    return scratch.put_all(chain([np.empty(0)], values)), tally


def _sift_share(
    sieve: Sieve, scratch: Scratch, order: tuple[Share, Limit, Filed | None]
) -> tuple[Filed, Tally]:
    whole_share, limit, values = order

    def sift(share: Share) -> tuple[Filed, Tally]:
        tally = Tally()
        measured = sieve.measured(share, tally) if values is None else sieve.again(share, values)
        texts = chain([""], _whole_lines(sieve.kept(measured, limit, tally)))
        return scratch.put_all(np.frombuffer(text.encode(), np.uint8) for text in texts), tally

    return with_true_lines(sift, whole_share)


def _whole_lines(texts: Iterable[str]) -> Iterator[str]:
    """A file's last line may have had no end. It gets one if more follows."""
    is_open = False
    for text in filter(None, texts):
        yield "\n" * is_open + text
        is_open = text[-1] not in "\r\n"


def _ranked_limit(all_values: Iterable[Doubles | Filed], options: FilterOptions) -> Limit:
    spool = GrowingArray(np.float64, most_bytes=0, folder=options.scratch_folder())
    spool.extend(np.array([-np.inf]))  # the threshold that keeps nothing
    for values in all_values:
        for part in slices(len(values), _VALUES_AT_ONCE):
            spool.extend((some := values[part])[~np.isnan(some)])
    ranked = spool.array()
    count = round((len(ranked) - 1) * (options.percentile or 0) / 100)
    ranked.partition(count)
    threshold = float(ranked[count])
    return Limit(threshold, _count(threshold, ranked[: count + 1]) - (threshold == -np.inf))


def _count(wanted: float | None, values: Doubles | Filed) -> int:
    parts = slices(len(values), _VALUES_AT_ONCE)
    return sum(int(np.count_nonzero(values[part] == wanted)) for part in parts)


def _check(sieve: Sieve, paths: list[Path]) -> None:
    for path in paths:
        if files.format_suffix(path) == ".csv":
            raise NextwordError(
                f"{path} is CSV, whose header and quoted cells would be cut apart. "
                "Give plain text, or JSON Lines with --field."
            )
        if sieve.options.field and is_table(path):
            raise NextwordError(f"Here --field is only for JSON Lines, but {path} is a table.")
    if not all(each.is_normalised for each in sieve.models):
        raise NextwordError("Stupid backoff has no perplexity. Use another --smoothing.")
    if sieve.options.percentile is not None and not all(map(files.can_be_reread, paths)):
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
