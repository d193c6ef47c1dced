"""The options for reading input files."""

import re
from dataclasses import dataclass
from typing import Literal

from nextword.core.errors import NextwordError
from nextword.core.options import Options, option
from nextword.core.resources import ThreadOptions

Unit = Literal["line", "paragraph", "sentence", "document"]
TableFormat = Literal["text", "csv", "tsv", "jsonl", "json", "parquet"]


@dataclass(frozen=True, kw_only=True)
class EncodingOptions(Options):
    encoding: str = option("utf-8", "The input's text encoding.", stored=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            "a".encode(self.encoding)
        except (LookupError, ValueError):
            raise NextwordError(
                f"--encoding {self.encoding!r} is not a text encoding. "
                "Try utf-8, utf-16, cp1252, latin-1, gb18030 or big5."
            ) from None


@dataclass(frozen=True, kw_only=True)
class TableOptions(EncodingOptions):
    """How an input is laid out, where its name and content leave a doubt."""

    format: TableFormat | None = option(
        None, "The input's format. Default: by its suffix, or else its content.", stored=False
    )
    delimiter: str | None = option(
        None, "What separates the columns, such as ';' or tab. Default: detected.", stored=False
    )
    header: bool | None = option(
        None, "Whether a table's first row names its columns. Default: detected.", stored=False
    )
    skip_errors: bool = option(
        False,
        "Skip broken records and lines that do not decode, unless most are broken.",
        stored=False,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.delimiter in ("tab", "\\t"):
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and not re.fullmatch(r'[^"\r\n\0]+', self.delimiter):
            raise NextwordError(f"--delimiter cannot be {self.delimiter!r}. Try ',', ';' or tab.")
        if self.delimiter and self.format not in (None, "csv", "tsv"):
            raise NextwordError(f"--delimiter does not apply to --format {self.format}.")
        if self.format == "csv" and len(self.delimiter or "") > 1:
            raise NextwordError("A CSV file's --delimiter is one character. Use --format tsv.")


@dataclass(frozen=True, kw_only=True)
class ReadOptions(ThreadOptions, TableOptions):
    """How to read input files."""

    field: str | None = option(
        None, "The text's column in a table, or its key in JSON, such as page.text.", stored=False
    )


@dataclass(frozen=True, kw_only=True)
class PairOptions(ReadOptions):
    """How to read pairs of texts."""

    columns: tuple[str, str] | None = option(
        None,
        "The source and target columns of a file of pairs, by name or number.",
        stored=False,
    )


@dataclass(frozen=True, kw_only=True)
class LabelledOptions(ThreadOptions, TableOptions):
    """How to read labelled texts."""

    columns: tuple[str, str] | None = option(
        None,
        "The text and label columns of a file, by name or number. Default: text and label.",
        stored=False,
    )


@dataclass(frozen=True, kw_only=True)
class NbestOptions(TableOptions):
    """How to read n-best lists."""

    acoustic_scale: float = option(
        0.1, "For Kaldi's lists: the weight of the acoustic cost. Chain models use 1.", least=0
    )
