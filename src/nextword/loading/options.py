"""The options for opening a model."""

from dataclasses import dataclass

from nextword.core.options import option
from nextword.core.resources import DeviceOptions, ThreadOptions
from nextword.records.options import EncodingOptions
from nextword.text.options import TokenizerOptions


@dataclass(frozen=True, kw_only=True)
class OpenOptions(DeviceOptions, TokenizerOptions):
    """How to open a model, in commands whose --encoding is that of another file."""


@dataclass(frozen=True, kw_only=True)
class LoadOptions(ThreadOptions, EncodingOptions, OpenOptions):
    """How to open a model, with what another tool's format cannot say for itself."""

    keep_first: bool = option(False, "If a vector file repeats a word, keep its first vector.")
    escape_bytes: bool = option(False, "In a vector file, spell bytes that do not decode as \\xe9.")
