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
from nextword.records.columns import column_values, is_table
from nextword.records.options import LabelledOptions, PairOptions, ReadOptions
from nextword.records.pairs import PairLines, Pairs, read_pairs
from nextword.records.source import Source, record_batches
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
    if isinstance(lines, Mapping):
        pairs = ((text, str(label)) for label, texts in lines.items() for text in _listed(texts))
    elif path is not None and Path(path).is_dir():
        pairs = _from_folder(Path(path), options)
    elif path is not None:
        reading = PairOptions(
            columns=options.columns or _DEFAULT_COLUMNS, encoding=options.encoding
        )
        pairs = _from_table(read_pairs(path, None, None, reading))
    else:
        pairs = _from_table(read_pairs(None, None, map(_label_as_text, lines or ()), PairOptions()))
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


def _from_folder(folder: Path, options: LabelledOptions) -> Iterator[tuple[str, str]]:
    """Label each file by its subfolder or, with no subfolders, each line by its file's name."""
    reading = ReadOptions(encoding=options.encoding)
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
    return "\n".join(chain.from_iterable(record_batches(Source(path, None, options))))


def texts_to_classify(paths: list[Path], options: ReadOptions, whole: bool) -> Iterator[list[str]]:
    """Yield batches of texts: whole files, or else lines, JSON records or table rows."""
    for path in paths:
        if whole:
            yield [_read_file(path, options)]
        elif is_table(path):
            yield from column_values(path, options.encoding, options.field or _DEFAULT_COLUMNS[0])
        else:
            yield from record_batches(Source(path, None, options))
