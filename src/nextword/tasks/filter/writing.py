"""Writing the kept records in the format that they came in."""

import codecs
import io
import json
import math
from collections.abc import Iterable, Iterator
from itertools import chain, compress, repeat
from typing import Any, NamedTuple

import numpy as np

from nextword.core.arrays import Array
from nextword.core.errors import NextwordError
from nextword.display.as_json import to_json
from nextword.records.tables.columnar import ArrowTable, ParquetTable
from nextword.records.tables.delimited import DelimitedTable
from nextword.records.tables.dialects import NO_DELIMITER
from nextword.records.tables.lines import FileTable, PlainText
from nextword.records.tables.opening import SUFFIXES
from nextword.records.tables.table import Table
from nextword.storage import files

_ROW_GROUP_BYTES = 1 << 26


class KeptRows(NamedTuple):
    table: Table
    originals: Any
    is_kept: Array
    annotations: dict[str, Array]
    """The columns or keys to add, each with a value for each kept row."""


def check_output_format(table: Table, suffix: str, is_annotated: bool) -> None:
    """Records are copied, not converted, so the output's suffix must not promise another format."""
    fitting = {
        "text": [".txt", *[".tsv"] * is_annotated],
        "jsonl": [".jsonl", ".ndjson", ".json"],
        "json": [".json"],
        "parquet": [".parquet", ".pq", ".jsonl", ".ndjson", ".json"],
    }.get(table.format, [f".{table.format}"])
    is_as_input = isinstance(table, FileTable) and suffix == files.format_suffix(
        table.file.part.path
    )
    if suffix in SUFFIXES and suffix not in fitting and not is_as_input:
        raise NextwordError(
            f"The records of {table.name} keep their format, so the output cannot be {suffix}. "
            f"End its name with {fitting[0]}."
        )


def encoded(batches: Iterable[KeptRows], suffix: str, encoding: str) -> Iterator[bytes]:
    """The whole output. Parquet is written as JSON, unless the suffix asks for Parquet."""
    batches = _of_one_layout(batches)
    if SUFFIXES.get(suffix) == "parquet":
        return _parquet(batches)
    return codecs.iterencode(whole_lines(_texts(batches, suffix)), encoding, "backslashreplace")


def lines_of(kept: KeptRows) -> str:
    """The kept rows of one batch as text, without a header."""
    table, originals, is_kept, annotations = kept
    if isinstance(table, ArrowTable):
        lines: Iterable[str] = map(_json_line, originals.filter(is_kept).to_pylist())
    else:
        lines = compress(originals, is_kept.tolist())
        lines = map(_json_line, lines) if table.format == "json" else lines
    if isinstance(table, PlainText | DelimitedTable) and annotations:
        cells = (map(_as_text, values.tolist()) for values in annotations.values())
        return "".join(map(_delimiter_of(table).join, zip(*cells, lines, strict=True)))
    for name, values in annotations.items():
        lines = map(_with_key, lines, repeat(name), values.tolist())
    return "".join(lines)


def whole_lines(texts: Iterable[str]) -> Iterator[str]:
    """Add the missing line end after a file's last line, if more text follows."""
    is_open = False
    for text in filter(None, texts):
        yield "\n" * is_open + text
        is_open = text[-1] not in "\r\n"


def _of_one_layout(batches: Iterable[KeptRows]) -> Iterator[KeptRows]:
    first = None
    for kept in batches:
        first = first or kept.table
        if kept.table is not first and _layout_of(kept.table) != _layout_of(first):
            raise NextwordError(
                f"{first.name} and {kept.table.name} have different formats or columns, so they "
                "cannot share one output. Filter them separately."
            )
        yield kept


def _layout_of(table: Table) -> object:
    if isinstance(table, DelimitedTable):
        return table.dialect.delimiter, table.header_text.rstrip("\r\n")
    return table.schema if isinstance(table, ArrowTable) else table.format


def _texts(batches: Iterator[KeptRows], suffix: str) -> Iterator[str]:
    if (first := next(batches, None)) is None:
        return
    table, texts = first.table, map(lines_of, chain([first], batches))
    if isinstance(table, DelimitedTable) and table.header_text:
        added = (_unused(name, table.names) + _delimiter_of(table) for name in first.annotations)
        yield "".join(added) + table.header_text
    if table.format != "json" and (table.format, suffix) != ("parquet", ".json"):
        yield from texts
        return
    separator = "[\n"
    for text in filter(None, texts):
        yield separator + text.replace("\n", ",\n")[:-2] + "\n"
        separator = ","
    yield "]\n" if separator == "," else "[]\n"


def _parquet(batches: Iterator[KeptRows]) -> Iterator[bytes]:
    import pyarrow
    from pyarrow import parquet

    sink, writer, group, size = io.BytesIO(), None, [], 0
    for kept in batches:
        batch = kept.originals.filter(kept.is_kept)
        for name, values in kept.annotations.items():
            column = pyarrow.array(np.ascontiguousarray(values))
            batch = batch.append_column(_unused(name, batch.schema.names), column)
        writer = writer or parquet.ParquetWriter(
            sink, batch.schema, compression=_codec_of(kept.table)
        )
        group += pyarrow.table(batch).to_batches()
        if (size := size + batch.nbytes) >= _ROW_GROUP_BYTES:
            writer.write_table(pyarrow.Table.from_batches(group))
            yield sink.getvalue()
            group, size = [], sink.seek(0)
            sink.truncate()
    if writer is None:
        raise NextwordError("The input has no records, so there is nothing to write as Parquet.")
    writer.write_table(pyarrow.Table.from_batches(group, writer.schema))
    writer.close()
    yield sink.getvalue()


def _codec_of(table: Table) -> str:
    """The input's compression, as pyarrow's writer names it."""
    codec = table.compression if isinstance(table, ParquetTable) else None
    return {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}.get(codec or "") or codec or "SNAPPY"


def _delimiter_of(table: PlainText | DelimitedTable) -> str:
    if isinstance(table, PlainText):
        return "\t"
    return "," if table.dialect.delimiter == NO_DELIMITER else table.dialect.delimiter


def _json_line(record: Any) -> str:
    return to_json(record, default=_as_string) + "\n"


def _as_string(value: Any) -> str:
    """Dates and decimals have a usual spelling, but binary data has none."""
    if isinstance(value, bytes):
        raise NextwordError("JSON cannot hold a column of binary data. Write a .parquet file.")
    return str(value)


def _with_key(line: str, name: str, value: float | str) -> str:
    text = line.rstrip()
    if text.endswith('"'):  # The record is a bare string.
        return _with_key(f'{{"text": {text}}}\n', name, value)
    if f'"{name}"' in text:  # Do not overwrite an existing field.
        name = _unused(name, list(json.loads(text, strict=False)))
    return f'{text[:-1]}, "{name}": {_as_json(value)}}}{line[len(text) :]}'


def _as_text(value: float | str) -> str:
    """A perplexity keeps at least the two decimals that `score` prints."""
    return value if isinstance(value, str) else f"{value:.6g}" if value < 1e4 else f"{value:.2f}"


def _as_json(value: float | str) -> str:
    if isinstance(value, str):
        return json.dumps(value)
    return repr(float(_as_text(value))) if math.isfinite(value) else "null"


def _unused(name: str, names: list[str]) -> str:
    return _unused(name + "_", names) if name in names else name
