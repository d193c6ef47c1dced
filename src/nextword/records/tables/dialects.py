"""Cutting lines into cells, at a delimiter and with or without CSV's quoting."""

import importlib.util
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Literal, NamedTuple

from nextword.core.errors import NextwordError
from nextword.records.options import TableOptions
from nextword.records.tables.table import SAMPLE_ROWS

Row = tuple[int, list[str] | None, str]
"""The number of a row's line, its cells (None if it is not valid CSV), and its original text."""
NumberedLines = Iterable[tuple[range, list[str]]]

NO_DELIMITER = "\ufdd0"  # This is a Unicode noncharacter, so no text has it.
MOSES_DELIMITER = " ||| "
INVALID_CSV = "this is not valid CSV. Close each quoted cell, and double the quotation marks in it."
_MAX_BATCH_ROWS = 4096
_CSV_DELIMITERS = ",;\t"
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_DOUBLED_QUOTE = re.compile(r'[^\t\n\\]""[^\t\r\n]')
_BARE_VALUE = re.compile(r"[-+.\deE]+|NA|TRUE|FALSE")


def _private_csv_module() -> Any:
    """The csv module's limit on a cell's size is global, so it is raised in a separate copy."""
    spec: Any = importlib.util.find_spec("_csv")
    module: Any = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(1 << 30)
    return module


_csv = _private_csv_module()


class Dialect(NamedTuple):
    delimiter: str
    quoting: Literal["csv", "none", "unsure"]
    """If it is unsure, quotation marks are text, unless they can only be a spreadsheet's."""
    has_escapes: bool = False
    """Whether a quotation mark in a cell may have a backslash before it, as R writes it."""


def detect_dialect(
    sample: list[str], file_format: str, options: TableOptions, name: str
) -> Dialect:
    """`sample` holds the first lines of a file whose format is csv or tsv."""
    if file_format == "csv":
        return Dialect(options.delimiter or detect_delimiter(sample, name), "csv")
    text = "".join(sample[:SAMPLE_ROWS])
    is_moses = MOSES_DELIMITER in text.lstrip().partition("\n")[0] and "\t" not in text
    delimiter = options.delimiter or (MOSES_DELIMITER if is_moses else "\t")
    if options.format == "tsv" or len(delimiter) > 1:
        return Dialect(delimiter, "none")
    if not _is_quoted(sample[:SAMPLE_ROWS], delimiter):
        return Dialect(delimiter, "unsure")
    return Dialect(delimiter, "csv", has_escapes=not _DOUBLED_QUOTE.search("".join(sample)))


def detect_delimiter(sample: list[str], name: str, min_width: int = 2) -> str:
    """The one that gives the most rows the same width. It must cut at least half of them."""
    merits = {NO_DELIMITER: (0.0, 0)}
    for delimiter in _CSV_DELIMITERS:
        rows = filter(None, _csv.reader(sample, delimiter=delimiter))
        widths = list(map(len, islice(rows, SAMPLE_ROWS)))
        cut = Counter(width for width in widths if width >= min_width)
        if cut and 2 * cut.total() >= len(widths):
            ((width, count),) = cut.most_common(1)
            merits[delimiter] = count / len(widths), width
    best, *others = (each for each, merit in merits.items() if merit == max(merits.values()))
    if others:
        raise NextwordError(
            f"The columns of {name} could be separated by {best!r} or by {others[0]!r}. "
            "Say which with --delimiter."
        )
    return best


def _is_quoted(lines: list[str], delimiter: str) -> bool:
    """R quotes every text. Excel quotes just those with a comma or a quotation mark."""
    cells = list(filter(None, map(str.strip, delimiter.join(lines).split(delimiter))))
    quoted = [cell[1:-1] for cell in cells if len(cell) > 1 and cell[0] == cell[-1] == '"']
    bare = [cell for cell in cells if not (len(cell) > 1 and cell[0] == cell[-1] == '"')]
    if len(lines) < 2 or not quoted:
        return False
    is_special = re.compile('[,"]').search
    as_in_excel = (
        len(quoted) > 1 and all(map(is_special, quoted)) and not any(map(is_special, bare))
    )
    is_valid = all(_QUOTED.fullmatch(f'"{cell}"') for cell in quoted)
    return (as_in_excel and is_valid) or all(map(_BARE_VALUE.fullmatch, bare))


def parse_rows(batches: NumberedLines, dialect: Dialect, name: str) -> Iterator[list[Row]]:
    """Yield the rows that each batch of lines completes."""
    if dialect.quoting == "csv":
        return _csv_rows(iter(batches), dialect, name)
    rows: Iterator[list[Row]] = (
        [
            (number, line.rstrip("\r\n").split(dialect.delimiter), line)
            for number, line in zip(numbers, lines, strict=True)
        ]
        for numbers, lines in batches
    )
    return rows if dialect.quoting == "none" else _unquote_cells(rows, name)


def _csv_rows(
    batches: Iterator[tuple[range, list[str]]], dialect: Dialect, name: str
) -> Iterator[list[Row]]:
    waiting: deque[tuple[int, str]] = deque()
    used: list[tuple[int, str]] = []

    def lines() -> Iterator[str]:
        for numbers, batch in batches:
            waiting.extend(zip(numbers, batch, strict=True))
            while waiting:
                used.append(waiting.popleft())
                line = used[-1][1]
                yield line.replace('\\"', '""') if dialect.has_escapes else line

    reader = _csv.reader(lines(), delimiter=dialect.delimiter, strict=True, skipinitialspace=True)
    rows: list[Row] = []
    while True:
        try:
            cells = next(reader)
        except StopIteration:
            return
        except _csv.Error:
            if len(used) > 1:  # The quote has swallowed other records, so it cannot be skipped.
                raise NextwordError(f"{name}, line {used[0][0]}: {INVALID_CSV}") from None
            cells = None
        number, original = used[0]
        rows.append((number, cells, "".join(line for _, line in used) if used[1:] else original))
        used.clear()
        if not waiting or len(rows) >= _MAX_BATCH_ROWS:
            yield rows
            rows = []


def _unquote_cells(batches: Iterator[list[Row]], name: str) -> Iterator[list[Row]]:
    """Unquote the cells that have doubled quotation marks, and refuse a cell of several lines."""
    opened_at = cells_before = width = 0
    for rows in batches:
        width = max(width, *(len(cells or ()) for _, cells, _ in rows[:SAMPLE_ROWS]))
        for number, cells, original in rows:
            if cells is None or not (opened_at or '"' in original):
                continue
            if '""' in original:
                cells[:] = map(_unquoted, cells)
            closes = opened_at and cells[0].endswith('"') and cells[0].count('"') % 2
            if closes and cells_before + len(cells) <= width:
                raise NextwordError(
                    f"{name}, line {opened_at}: a quoted cell may go on to line {number}. Give "
                    "--format csv if it does, or --format tsv if the quotation marks are text."
                )
            if len(cells) > 1 or not opened_at:
                opens = cells[-1].startswith('"') and cells[-1].count('"') % 2
                opened_at, cells_before = number if opens else 0, len(cells) - 1
        yield rows


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if '""' in cell[1:-1] and _QUOTED.fullmatch(cell) else cell
