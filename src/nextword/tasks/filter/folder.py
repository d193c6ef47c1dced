"""Filtering into a folder, with one output for each input, so that a killed run can go on.

A hidden folder there has the run's settings, and a receipt for each finished step of each shard. A
step is skipped if its files exist and its receipt names the same input and limits.
"""

import contextlib
import json
import os
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import xxhash

from nextword.cluster.scratch import FileArray
from nextword.core.errors import NextwordError
from nextword.core.options import flag
from nextword.core.parallel import Workers
from nextword.core.progress import log, track
from nextword.lm.model import LanguageModel
from nextword.records.source import Source
from nextword.records.tables.table import SkipCount
from nextword.storage import files, outputs
from nextword.storage.files import FileRange
from nextword.storage.modelfile import array_checksum
from nextword.tasks.filter.limits import VALUES, Limit, limits_by_shard, percentile_limits
from nextword.tasks.filter.one_output import output_of
from nextword.tasks.filter.options import BUCKETS
from nextword.tasks.filter.record_filter import RecordFilter, Tally

_RECEIPTS = ".nextword-filter"


def filter_into_folder(
    workers: Workers,
    record_filter: RecordFilter,
    given: list[Path],
    folder: Path,
    limits: list[Limit],
    tally: Tally,
) -> list[Limit]:
    """Return the limits that applied. Percentiles are over all the shards together."""
    options, folder = record_filter.options, folder.absolute()
    shards = [_Shard(record_filter, path, folder, name) for name, path in _named(given, folder)]
    _claim(folder, _settings_of(record_filter), shards)
    if finished := sum(all(map(Path.exists, shard.targets)) for shard in shards):
        log.info(f"{finished:,} of {len(shards):,} shards are in {folder.name} already.")
    jobs = zip(shards, repeat(limits))
    if options.percentiles:
        for counts in track(workers.map(_Shard.measure, shards), "Measuring", len(shards)):
            tally.add(counts)
        all_values = [shard.values() for shard in shards]
        limits = percentile_limits(all_values, options.percentiles, folder / _RECEIPTS)
        jobs = zip(shards, limits_by_shard(limits, all_values), strict=True)
    for counts in track(workers.map(_write, jobs), "Filtering", len(shards)):
        tally.add(counts)
    return limits


@dataclass(frozen=True)
class _Shard:
    record_filter: RecordFilter
    path: Path
    folder: Path
    name: Path
    """Its output's path inside the folder, or inside each bucket's folder."""

    @property
    def targets(self) -> list[Path]:
        buckets = BUCKETS if self.record_filter.options.buckets else [""]
        return [self.folder / bucket / self.name for bucket in buckets]

    def measure(self) -> Tally:
        def work(tally: Tally) -> None:
            measured = self.record_filter.measured([FileRange(self.path)], tally)
            outputs.write(self.own_file("values"), (values.tobytes() for *_, values in measured))
            tally.skipped.refuse_if_most()

        return self._once("measured", [], [self.own_file("values")], work)

    def values(self) -> FileArray:
        path = self.own_file("values")
        return FileArray(str(path), VALUES, path.stat().st_size // VALUES.itemsize)

    def write(self, limits: list[Limit]) -> Tally:
        def work(tally: Tally) -> None:
            for bucket, output in enumerate(self.targets):
                _make_folder(output.parent)
                tally.records = 0  # Each bucket's pass counts them all.
                outputs.write(output, self._content(bucket, limits, tally))

        return self._once("written", limits, self.targets, work)

    def _content(self, bucket: int, limits: list[Limit], tally: Tally) -> Iterator[bytes]:
        options, part = self.record_filter.options, [FileRange(self.path)]
        table = next(Source.of_parts(part, options).tables(is_verbatim=True))
        is_parquet = table.format == "parquet"  # Its name may have no suffix.
        suffix = ".parquet" if is_parquet else files.format_suffix(self.path)
        record_filter = replace(self.record_filter, output_suffix=suffix, bucket=bucket)
        if options.percentiles:
            measured = record_filter.reread(part, self.values())
        else:
            measured = record_filter.measured(part, tally)
        if (first := next(measured, None)) is None:
            return record_filter.without_rows(table, self.path)
        return output_of(record_filter, chain([first], measured), limits, tally)

    def _once(
        self, step: str, limits: list[Limit], results: list[Path], work: Callable[[Tally], None]
    ) -> Tally:
        status, receipt = self.path.stat(), self.own_file(step)
        key = repr([status.st_size, status.st_mtime_ns, *map(tuple, limits)])
        saved = _json_in(receipt)
        if saved.get("key") == key and all(map(Path.exists, results)):
            return Tally(**saved["tally"] | {"skipped": SkipCount(**saved["tally"]["skipped"])})
        receipt.unlink(missing_ok=True)
        work(tally := Tally())
        outputs.write(receipt, [json.dumps({"key": key, "tally": asdict(tally)}).encode()])
        return tally

    def own_file(self, suffix: str) -> Path:
        return self.folder / _RECEIPTS / f"{xxhash.xxh3_128_hexdigest(bytes(self.name))}.{suffix}"


def _write(job: tuple[_Shard, list[Limit]]) -> Tally:
    return job[0].write(job[1])


def _named(given: list[Path], folder: Path) -> list[tuple[Path, Path]]:
    """Each input file, with its path from the deepest folder that holds all that were given."""
    if not all(map(files.can_be_reread, given)):
        raise NextwordError("An output folder gets a file for each input, so name the inputs.")
    given, target = [Path(os.path.abspath(path)) for path in given], folder.resolve()  # noqa: PTH100 (a link keeps its name)
    for path in given:
        if target.is_relative_to(path.resolve()) or path.resolve().is_relative_to(target):
            raise NextwordError(
                f"The output folder {folder} overlaps the input {path}. Choose a separate folder."
            )
    root = os.path.commonpath([path if path.is_dir() else path.parent for path in given])
    paths = dict.fromkeys(file for path in given for file in files.files_under(path))
    if not paths:
        raise NextwordError(f"There are no files in {given[0]}. Name a folder of shards.")
    return [(path.relative_to(root), path) for path in paths]


def _settings_of(record_filter: RecordFilter) -> dict[str, str]:
    """Everything that decides the outputs, apart from the inputs."""
    options = replace(record_filter.options, threads=None, scratch=None).given()
    settings = {flag(name): repr(value) for name, value in options.items()}
    return settings | {"the model": " ".join(map(_checksum_of, record_filter.models))}


def _checksum_of(model: LanguageModel) -> str:
    is_named = model.origin or model.kind == "pretrained"
    arrays = model.tokenizer.arrays() if is_named else model.to_stored().all_arrays()
    own = model.origin.checksum if model.origin else ""
    return " ".join([own, str(model.tokenizer), *map(array_checksum, arrays.values())])


def _claim(folder: Path, settings: dict[str, str], shards: list[_Shard]) -> None:
    """Refuse to replace files that this run did not write, or to mix two runs' results."""
    path = folder / _RECEIPTS / "settings.json"
    earlier = _json_in(path) or settings
    if changed := {name for name, _ in earlier.items() ^ settings.items()}:
        raise NextwordError(
            f"{folder} has the results of another run, which differed in "
            f"{' and '.join(sorted(changed))}. Choose another folder, or delete this one."
        )
    new = [shard for shard in shards if not shard.own_file("claimed").exists()]
    for output in (output for shard in new for output in shard.targets):
        if output.exists():
            raise NextwordError(f"{output} exists already. Choose another folder, or move it away.")
    _make_folder(path.parent)
    outputs.write(path, [json.dumps(settings).encode()])
    for shard in new:
        shard.own_file("claimed").touch()
    if others := sum(1 for _ in path.parent.glob("*.claimed")) - len(shards):
        log.warning(f"{folder} also has the results of {others:,} shards that are no input now.")


def _json_in(path: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError, TypeError):
        return dict(json.loads(path.read_bytes()))
    return {}


def _make_folder(path: Path) -> None:
    with files.explaining_failure(f"Cannot make the folder {path}", "Choose another with -o."):
        path.mkdir(parents=True, exist_ok=True)
