"""The options of the text pipeline, which every kind of training shares."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from nextword.core.errors import NextwordError
from nextword.core.options import Options, option

TokenizerName = Literal["words", "whitespace", "chars", "subword"]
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
class ThreadOptions(Options):
    threads: int | None = option(
        None, "Threads to use. Default: all available cores.", least=1, most=1024, stored=False
    )


@dataclass(frozen=True, kw_only=True)
class ScratchOptions(Options):
    scratch: Path | None = option(
        None,
        "A folder for work in progress. A cluster's workers must share it. Default: TMPDIR, if "
        "that is set and there is no cluster; or else the output's folder.",
        stored=False,
    )

    def scratch_folder(self) -> Path | None:
        if self.scratch is not None and not Path(self.scratch).is_dir():
            raise NextwordError(
                f"--scratch {self.scratch} is not a folder. Make it first, or name another."
            )
        return None if self.scratch is None else Path(self.scratch)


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
        "In one file of pairs: the source's and the target's column, by name or by number.",
        stored=False,
    )


@dataclass(frozen=True, kw_only=True)
class TokenizerOptions(Options):
    """How to cut text into tokens."""

    tokenizer: TokenizerName | None = option(
        None,
        "How text is cut into tokens. Default: words; subword for seq2seq; whitespace for ARPA "
        "and vector files.",
        stored=False,
    )
    lowercase: bool = option(False, "Make all text lower case.", stored=False)


@dataclass(frozen=True, kw_only=True)
class CorpusOptions(ReadOptions, TokenizerOptions):
    """How to turn a corpus into ids."""

    default_tokenizer: ClassVar[TokenizerName] = "words"
    pieces_per_root: ClassVar[int] = 3
    """Subword pieces to learn, for each unit of the square root of the corpus's characters."""

    unit: Unit = option(
        "line", "What a sentence is: a line, or the lines up to a blank one.", stored=False
    )
    min_count: int | None = option(1, "Leave rarer words out of the vocabulary.", least=1)
    max_vocab: int | None = option(None, "Keep only this many of the commonest words.", least=1)
    vocab: Path | None = option(None, "Keep only the words that this file lists.", stored=False)
    subwords: int | None = option(
        None,
        "Pieces that the subword tokenizer learns. Default: to suit the corpus.",
        least=1,
        most=1_000_000,
    )
    seed: int = option(0, "Seed of the random choices, if there are any.", least=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.subwords and (self.tokenizer or self.default_tokenizer) != "subword":
            raise NextwordError("--subwords sizes the subword tokenizer. Add --tokenizer subword.")

    @property
    def may_be_wrapped(self) -> bool:
        """Whether a line might be less than a sentence, with nothing set to join the lines."""
        return self.unit == "line"


@dataclass(frozen=True, kw_only=True)
class DeviceOptions(Options):
    device: str | None = option(
        None,
        "For neural models: cpu, cuda, cuda:1 or mps. Default: the best there is.",
        stored=False,
    )


@dataclass(frozen=True, kw_only=True)
class OpenOptions(DeviceOptions, TokenizerOptions):
    """How to open a model, in commands whose --encoding is that of another file."""


@dataclass(frozen=True, kw_only=True)
class LoadOptions(ThreadOptions, EncodingOptions, OpenOptions):
    """How to open a model, with what another tool's format cannot say for itself."""

    keep_first: bool = option(False, "If a vector file repeats a word, keep its first vector.")
    escape_bytes: bool = option(False, "In a vector file, spell bytes that do not decode as \\xe9.")
