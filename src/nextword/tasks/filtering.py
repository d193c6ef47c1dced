"""Filtering a corpus by perplexity, or by cross-entropy difference (Moore and Lewis 2010).

Records are lines, or JSON objects on lines. Those that are kept leave exactly as they came.
"""

import codecs
import json
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from nextword.core import files
from nextword.core.arrays import Array, Doubles, MappedArray
from nextword.core.errors import NextwordError
from nextword.core.parallel import slices
from nextword.core.progress import log, track
from nextword.lm.mixture import slowest
from nextword.lm.model import LanguageModel
from nextword.lm.ranking import Judged
from nextword.loading import ModelOrPath, language_model
from nextword.tasks.options import FilterOptions
from nextword.text import jsonlines
from nextword.text.decoding import verbatim_lines
from nextword.text.source import Block, Files, Source, record_block


@dataclass
class FilterReport:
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


class _Chunk(NamedTuple):
    name: str
    first_line: int
    lines: list[str]
    """With their line ends."""


def filter_corpus(
    model: ModelOrPath,
    corpus: Files,
    output: files.PathLike | IO[bytes],
    *,
    against: ModelOrPath | None = None,
    **options: Any,
) -> FilterReport:
    """Write the records that the model finds likely, in order, to a path or a binary stream.

    With a general model to go `against`, it is those that the first model likes better than that
    one does. `FilterOptions` lists the options.
    """
    settings = FilterOptions.from_keywords(options)
    general = None if against is None else language_model(against)
    job = _Job(language_model(model), general, Source(corpus, None, settings).paths, settings)
    if isinstance(output, str | os.PathLike):
        files.check_output(Path(output), job.paths)
    files.write_to(output, codecs.iterencode(job.kept_text(), settings.encoding))
    log.info(job.report)
    return job.report


class _Job:
    def __init__(
        self,
        model: LanguageModel,
        against: LanguageModel | None,
        paths: list[Path],
        options: FilterOptions,
    ) -> None:
        self._models = [model] if against is None else [model, against]
        self.paths, self._options = paths, options
        self._name = "perplexity" if against is None else "cross_entropy_difference"
        self.report = FilterReport(threshold=_threshold(options, against is not None))
        self._selects = self.report.threshold is not None or options.percentile is not None
        for path in paths:
            if files.format_suffix(path) == ".csv":
                raise NextwordError(
                    f"{path} is CSV, whose header and quoted cells would be cut apart. "
                    "Give plain text, or JSON Lines with --field."
                )
        if not all(each.is_normalised for each in self._models):
            raise NextwordError("Stupid backoff has no perplexity. Use another --smoothing.")
        if options.percentile is not None and not all(map(files.can_be_reread, paths)):
            raise NextwordError("--percentile reads the input twice, so name its file.")

    def kept_text(self) -> Iterator[str]:
        report, ties, is_open = self.report, math.inf, False
        measured = self._measured()
        if self._options.percentile is not None:
            measured, report.threshold, ties = self._by_percentile(self._options.percentile)
        for lines, values in measured:  # NaN marks a line that is no record
            is_kept = values <= (math.inf if report.threshold is None else report.threshold)
            if self._selects:
                is_kept &= values < math.inf
            if ties < math.inf:  # as many as the percentile needs, and the first of them
                tied = np.flatnonzero(values == report.threshold)
                is_kept[tied[int(ties) :]], ties = False, max(ties - len(tied), 0)
            report.records += int(np.count_nonzero(~np.isnan(values)))
            report.kept += int(np.count_nonzero(is_kept))
            kept: Iterator[str] = compress(lines, is_kept.tolist())
            if self._options.annotate:
                kept = map(self._annotated, kept, values[is_kept].tolist())
            if text := "".join(kept):
                yield "\n" * is_open + text  # a file's last line may have had no end
                is_open = text[-1] not in "\r\n"

    def _chunks(self) -> Iterator[_Chunk]:
        for path in self.paths:
            name, first_line = files.name_of(path), 1
            for lines in verbatim_lines(path, self._options.encoding):
                if first_line == 1 and self._options.field is None:
                    jsonlines.refuse_records("".join(lines[:9]), name)
                yield _Chunk(name, first_line, lines)
                first_line += len(lines)

    def _measured(self) -> Iterator[tuple[list[str], Doubles]]:
        threads, unknown, words = self._options.threads, 0, 0
        is_awaited = self._options.annotate and any(map(files.is_streamed, self.paths))
        results = slowest(self._models).map_blocks(
            self._measure, self._chunks(), threads, not is_awaited
        )
        for lines, values, judged, skipped in track(results, "Filtering"):
            unknown, words = unknown + int(judged.oov.sum()), words + judged.words
            self.report.skipped += skipped
            yield lines, values
        self._models[0].warn_if_mostly_unknown(unknown, words)

    def _measure(self, chunk: _Chunk) -> tuple[list[str], Doubles, Judged, int]:
        is_record: slice | list[int] = slice(None)
        skipped, tokenizer = 0, self._models[0].tokenizer
        if self._options.field:
            texts, skipped = self._fields(chunk, self._options.field)
            is_record = list(texts)
            block = record_block(list(texts.values()), tokenizer.unit, tokenizer.keeps_text_whole)
        else:
            block = Block.of_text(
                "".join(chunk.lines).removesuffix("\n").removesuffix("\r"), "line"
            )
        first, *others = (Judged.of(model.score_block(block)) for model in self._models)
        values = np.full(len(chunk.lines), np.nan)
        with np.errstate(invalid="ignore", over="ignore"):
            # The general model is spared its `<unk>`. Else a word that neither knows would count
            # for the domain, whose smaller corpus makes unknown words less of a surprise.
            general = sum(other.whole - other.unknown for other in others)
            nats = (general - first.whole) / first.tokens
            own = nats if others else np.exp(nats)
        own[np.isnan(own)] = np.inf
        if self._selects:  # a blank is likely enough to fill the quota, but it is no text
            own[first.tokens == 1] = np.nan
        values[is_record] = own
        return chunk.lines, values, first, skipped

    def _fields(self, chunk: _Chunk, field: str) -> tuple[dict[int, str], int]:
        texts, skipped = {}, 0
        for index, line in enumerate(chunk.lines):
            try:
                if line.strip():
                    texts[index] = jsonlines.value_of(
                        line, field, chunk.name, chunk.first_line + index
                    )
            except NextwordError as error:
                if not self._options.skip_errors:
                    raise NextwordError(f"{error} Or add --skip-errors.") from None
                skipped += 1
        return texts, skipped

    def _by_percentile(
        self, percentile: float
    ) -> tuple[Iterator[tuple[list[str], Doubles]], float | None, float]:
        """The second pass, the threshold, and how many records that equal it may stay.

        The values wait in temporary files, so that nothing is scored twice.
        """
        in_order, to_rank = MappedArray(np.float64), MappedArray(np.float64)
        for spool in (in_order, to_rank):
            spool.extend(np.array([-np.inf]))  # an empty file cannot be mapped
        for _, values in self._measured():
            in_order.extend(values)
            to_rank.extend(values[~np.isnan(values)])
        ranked = to_rank.array()
        count = round((len(ranked) - 1) * percentile / 100)
        ranked.partition(count)
        threshold = float(ranked[count])
        ties = sum(
            np.count_nonzero(ranked[part] == threshold) for part in slices(count + 1, 1 << 20)
        )

        def again(values: Array) -> Iterator[tuple[list[str], Doubles]]:
            for chunk in self._chunks():
                yield chunk.lines, values[: len(chunk.lines)]
                values = values[len(chunk.lines) :]

        return again(in_order.array()[1:]), threshold, float(ties - (threshold == -np.inf))

    def _annotated(self, line: str, value: float) -> str:
        if not self._options.field:
            return f"{value:.6g}\t{line}"
        text, number = line.rstrip(), float(f"{value:.6g}") if math.isfinite(value) else None
        name = self._name
        while f'"{name}":' in text:  # a field that is there already stays
            name += "_"
        return f'{text[:-1]}, "{name}": {json.dumps(number)}}}{line[len(text) :]}'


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
