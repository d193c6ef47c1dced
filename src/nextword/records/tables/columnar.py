"""Tables that are stored by column: Parquet, Arrow, data frames and Hugging Face data sets."""

import contextlib
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from nextword.core.errors import NextwordError
from nextword.core.extras import require_extra
from nextword.core.parallel import slices
from nextword.records.options import TableOptions
from nextword.records.tables.objects import MISSING, nested_value, text_of
from nextword.records.tables.table import (
    BrokenRecordError,
    RowBatch,
    SkipCount,
    Table,
    position_by_number,
    position_of,
)
from nextword.storage import files

Cells = tuple[int, list[list[Any]], Any]
"""A batch: its number of rows, the values of some columns, and the library's own batch."""

_BATCH_ROWS = 1024


class ColumnarTable(Table):
    format, row_word = "frame", "row"
    _top_names: list[str]
    """The columns themselves. A column of structures has nested names too."""

    @abstractmethod
    def _cells(self, positions: list[int]) -> Iterator[Cells]: ...

    @property
    def names(self) -> list[str]:
        return self._top_names

    def has(self, column: str) -> bool:
        return self._locate(column) is not None

    def _batches(self, columns: Sequence[str]) -> Iterator[RowBatch]:
        located = [self._locate(column) or self._refuse(column) for column in columns]

        def cells_of(values: Sequence[Any]) -> list[str]:
            cells = []
            for column, (_, path), value in zip(columns, located, values, strict=True):
                if path and value is not None and (value := nested_value(value, path)) is MISSING:
                    raise BrokenRecordError(f"there is no field {column!r}.")
                cells.append(text_of(value, column))
            return cells

        first, is_flat = 1, not any(path for _, path in located)
        for size, values, originals in self._cells([position for position, _ in located]):
            rows, first = range(first, first + size), first + size
            if is_flat and all(set(map(type, column)) <= {str} for column in values):
                yield RowBatch(rows, values, originals)
            else:
                texts, broken = self._row_by_row(
                    rows, zip(*values, strict=True), cells_of, len(values)
                )
                yield RowBatch(rows, texts, originals, broken)

    def _locate(self, column: str) -> tuple[int, str] | None:
        """The position of a column, and the path to follow inside its values."""
        if position_of(column, self.names) is None:
            number = position_by_number(column, len(self.names))
            column = column if number is None else self.names[number]
        for end in [len(column), *(dot.start() for dot in re.finditer(r"\.", column))]:
            if (position := position_of(column[:end], self._top_names)) is not None:
                return position, column[end + 1 :]
        return None

    def _refuse(self, column: str) -> NoReturn:
        raise NextwordError(
            f"{self.name} has no column {column!r}. Choose one of: {self.shown_names()}."
        )


class ArrowTable(ColumnarTable):
    """An Arrow table, a record batch, or a reader of them."""

    def __init__(self, data: Any, name: str, options: TableOptions, skipped: SkipCount) -> None:
        super().__init__(name, options, skipped)
        self._data, self.schema = data, getattr(data, "schema_arrow", None) or data.schema
        self._top_names = self.schema.names

    @property
    def names(self) -> list[str]:
        fields = list(self.schema)
        while (flat := [inner for each in fields for inner in each.flatten()]) != fields:
            fields = flat
        return [each.name for each in fields]

    def _cells(self, positions: list[int]) -> Iterator[Cells]:
        for whole in self._record_batches([self._top_names[each] for each in positions]):
            for part in slices(len(whole), _BATCH_ROWS):
                batch = whole[part]
                yield (
                    len(batch),
                    [batch[self._top_names[each]].to_pylist() for each in positions],
                    batch,
                )

    def _record_batches(self, names: list[str]) -> Iterator[Any]:
        import pyarrow

        yield from pyarrow.RecordBatchReader.from_stream(self._data)


class ParquetTable(ArrowTable):
    """It is read one row group at a time, and only the columns that are needed are read."""

    format = "parquet"

    def __init__(
        self, path: Path, options: TableOptions, skipped: SkipCount, reads_all_columns: bool
    ) -> None:
        if not files.can_be_reread(path) or files.is_compressed(path):
            raise NextwordError(
                f"Parquet is read from its end, so {files.name_of(path)} must be a plain file. "
                "Save it, uncompressed, and give that name."
            )
        require_extra("parquet", "pyarrow")
        from pyarrow import parquet

        self.name, self._reads_all_columns = str(path), reads_all_columns
        with self._explaining_damage():
            super().__init__(parquet.ParquetFile(path), str(path), options, skipped)
            facts = self._data.metadata
            has_data = facts.num_row_groups and facts.num_columns
            self.compression: str | None = (
                facts.row_group(0).column(0).compression if has_data else None
            )

    def _cells(self, positions: list[int]) -> Iterator[Cells]:
        with self._explaining_damage(), self._data:
            yield from super()._cells(positions)

    def _record_batches(self, names: list[str]) -> Iterator[Any]:
        wanted = None if self._reads_all_columns else list(dict.fromkeys(names))
        for group in range(self._data.num_row_groups):
            yield from self._data.iter_batches(_BATCH_ROWS, [group], wanted, use_threads=False)

    @contextlib.contextmanager
    def _explaining_damage(self) -> Iterator[None]:
        import pyarrow

        try:
            yield
        except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
            raise NextwordError(
                f"Cannot read {self.name} as Parquet ({error}). Get a whole copy."
            ) from error


class FrameTable(ColumnarTable):
    """A frame of pandas or Polars, or of any other library that Narwhals supports."""

    def __init__(self, frame: Any, options: TableOptions, skipped: SkipCount) -> None:
        import narwhals

        super().__init__("The frame given", options, skipped)
        try:
            self._frame: Any = narwhals.from_native(frame)
        except (TypeError, ValueError) as error:
            raise NextwordError(f"Cannot read this frame: {error}") from error
        self._labels = self._frame.collect_schema().names()
        self._top_names = list(map(str, self._labels))

    def _cells(self, positions: list[int]) -> Iterator[Cells]:
        labels, frame = [self._labels[each] for each in positions], self._frame
        if hasattr(frame, "collect"):
            frame = frame.select(list(dict.fromkeys(labels))).collect()
        columns = list(map(frame.get_column, labels))
        for part in slices(len(frame), 8 * _BATCH_ROWS):
            yield part.stop - part.start, [_values(column[part]) for column in columns], None


def _values(series: Any) -> list[Any]:
    """Each library has its own null, and pandas has several."""
    values: list[Any] = series.to_list()
    if series.null_count():
        return [
            None if is_null else value
            for value, is_null in zip(values, series.is_null().to_list(), strict=True)
        ]
    return values


class DatasetTable(ColumnarTable):
    """A Hugging Face data set. Its other columns, such as audio, are never decoded."""

    def __init__(self, dataset: Any, options: TableOptions, skipped: SkipCount) -> None:
        super().__init__("The data set given", options, skipped)
        self._dataset, self._top_names = dataset, list(dataset.column_names)

    @property
    def names(self) -> list[str]:
        return [name for each in self._top_names for name in self._names_in(each)]

    def _names_in(self, column: str) -> list[str]:
        """A translation data set has one column, with a key for each language."""
        feature = self._dataset.features[column]
        keys = feature if isinstance(feature, Mapping) else getattr(feature, "languages", None)
        return [f"{column}.{key}" for key in keys] if keys else [column]

    def _cells(self, positions: list[int]) -> Iterator[Cells]:
        names = [self._top_names[each] for each in positions]
        chosen = self._dataset.select_columns(list(dict.fromkeys(names))).with_format(None)
        for batch in chosen.iter(batch_size=_BATCH_ROWS):
            yield len(batch[names[0]]), [batch[name] for name in names], None
