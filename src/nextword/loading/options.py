"""The options for opening a model."""

from dataclasses import dataclass
from pathlib import Path

from nextword.core.options import option
from nextword.core.resources import DeviceOptions, ThreadOptions
from nextword.records.options import EncodingOptions
from nextword.text.options import TokenizerOptions


@dataclass(frozen=True, kw_only=True)
class OpenOptions(DeviceOptions, TokenizerOptions):
    """Options for opening a model, in commands whose --encoding applies to another file."""


@dataclass(frozen=True, kw_only=True)
class LoadOptions(ThreadOptions, EncodingOptions, OpenOptions):
    """Options for opening a model, including the settings that other tools' formats lack."""

    words: Path | None = option(
        None, "For a KenLM file without its words: a word list or a corpus that has them all."
    )
    keep_first: bool = option(False, "Do not warn if a vector file repeats a word.")
    escape_bytes: bool = option(False, "In a vector file, write undecodable bytes like \\xe9.")
