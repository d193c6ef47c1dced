"""The options for reading input files."""

from dataclasses import dataclass
from typing import Literal

from nextword.core.errors import NextwordError
from nextword.core.options import Options, option
from nextword.core.resources import ThreadOptions

Unit = Literal["line", "paragraph"]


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
class ReadOptions(ThreadOptions, EncodingOptions):
    """How to read input files."""

    field: str | None = option(
        None, "The text's field in JSON Lines, or its column in CSV or TSV.", stored=False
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
class LabelledOptions(ThreadOptions, EncodingOptions):
    """How to read labelled texts."""

    columns: tuple[str, str] | None = option(
        None,
        "The text and label columns of a file, by name or number. Default: text and label.",
        stored=False,
    )
