"""Labelled texts, from a folder, from a file with columns, or from Python."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from numbers import Integral
from pathlib import Path

import numpy as np

from nextword.core.errors import NextwordError, excerpt
from nextword.core.progress import log
from nextword.core.unicode import normalize
from nextword.records.options import LabelledOptions, PairOptions, ReadOptions
from nextword.records.pairs import PairLines, Pairs, pairs_in, read_pairs
from nextword.records.source import Lines, Source, record_batches
from nextword.records.tables.opening import open_table, table_or_items
from nextword.records.tables.table import SkipCount, Table
from nextword.storage import files

LabelledLines = PairLines | Mapping[str, Iterable[str]]

_DEFAULT_COLUMNS = "text", "label"


def read_labelled(
    path: files.PathLike | None, lines: LabelledLines | None, options: LabelledOptions
) -> dict[str, list[str]]:
    """Read the texts, grouped by label."""
    if (path is None) == (lines is None):
        raise NextwordError("Give either a folder or a file, or lines=[(text, label), ...].")
    pairs: Iterable[tuple[str, str]]
    skipped = SkipCount()
    if isinstance(lines, Mapping):
        pairs = ((text, str(label)) for label, texts in lines.items() for text in _listed(texts))
    elif path is not None and Path(path).is_dir():
        pairs = _from_folder(Path(path), ReadOptions.taken_from(options))
    else:
        given = (
            table_or_items(lines, options, skipped)
            if path is None
            else open_table(Path(path), options, skipped, has_columns=True)
        )
        if isinstance(given, Table):
            pairs = _from_table(pairs_in(given, options.columns or _DEFAULT_COLUMNS))
        else:
            pairs = _from_table(read_pairs(None, None, map(_label_as_text, given), PairOptions()))
        skipped.report()
    by_label, blank = defaultdict(list), 0
    for text, label in pairs:
        if text.strip():
            by_label[normalize("NFC", label.strip())].append(text)
        else:
            blank += bool(label.strip())
    if blank:
        log.warning(f"Left out {blank:,} blank texts.")
    _refuse_similar_labels(by_label)
    return dict(sorted(by_label.items()))


def _refuse_similar_labels(labels: Iterable[str]) -> None:
    spellings: dict[str, str] = {}
    for label in labels:
        key = normalize("NFKC", label).casefold().rstrip(".")
        if (first := spellings.setdefault(key, label)) != label:
            raise NextwordError(
                f"The labels {first!r} and {label!r} look like one. Spell them alike, or tell them "
                "apart by more than case."
            )


def _label_as_text(pair: object) -> tuple[str, str]:
    match pair.tolist() if isinstance(pair, np.ndarray) else pair:
        case [str(text), str() | Integral() | np.bool_() as label]:
            return text, str(label)
    raise NextwordError(f"Each of the lines must be (text, label), not {excerpt(pair)}.")


def _from_table(table: Pairs) -> Iterator[tuple[str, str]]:
    for line, text, label in zip(table.lines, table.sources, table.targets, strict=True):
        if text.strip() and not label.strip():
            raise NextwordError(f"{table.name}, line {line}: the label is missing. Fix the line.")
        yield text, label


def _listed(texts: Iterable[str]) -> Iterator[str]:
    for batch in record_batches(Source(None, texts, ReadOptions())):
        yield from batch


def _from_folder(folder: Path, reading: ReadOptions) -> Iterator[tuple[str, str]]:
    """Label each file by its subfolder or, with no subfolders, each line by its file's name."""
    paths = Source(folder, None, reading).paths
    if inner := [path for path in paths if path.parent != folder]:
        if len(inner) < len(paths):
            log.warning(f"Left out {len(paths) - len(inner):,} files that are in no subfolder.")
        yield from (
            (_read_file(path, reading), path.relative_to(folder).parts[0]) for path in inner
        )
        return
    for path in paths:
        label = (path.with_suffix("") if files.is_compressed(path) else path).stem
        yield from ((line, label) for line in _read_file(path, reading).split("\n") if line.strip())


def _read_file(path: Path, options: ReadOptions) -> str:
    return "\n".join(chain.from_iterable(record_batches(texts_in(path, None, options))))


def texts_to_classify(paths: list[Path], options: ReadOptions, whole: bool) -> Iterator[list[str]]:
    """Yield batches of texts: whole files, or else lines, JSON records or table rows."""
    for path in paths:
        if whole:
            yield [_read_file(path, options)]
        else:
            yield from record_batches(texts_in(path, None, options))


def texts_in(path: Path | None, lines: Lines | None, options: ReadOptions) -> Source:
    """The texts to classify. In a table, they are by default in the column that training used."""
    return Source(path, lines, options, default_field=_DEFAULT_COLUMNS[0])
