"""The options of rescoring, comparing and mixing."""

from dataclasses import dataclass

from nextword.core.options import option
from nextword.core.resources import ThreadOptions
from nextword.loading.options import OpenOptions
from nextword.records.options import EncodingOptions, ReadOptions


@dataclass(frozen=True, kw_only=True)
class RescoreOptions(ThreadOptions, EncodingOptions):
    """How to weigh a hypothesis, unless that is fitted on a development set."""

    weight: float | None = option(None, "Of the model's log-probability.", least=0)
    length_bonus: float | None = option(None, "Added for each token. Default: 0.")
    spelling_weight: float | None = option(
        None, "Of the cost of spelling unknown words. Default: the same as --weight.", least=0
    )


@dataclass(frozen=True, kw_only=True)
class CompareOptions(ReadOptions, OpenOptions):
    """How to open the models to compare, and read the text."""


@dataclass(frozen=True, kw_only=True)
class MixOptions(ReadOptions, OpenOptions):
    """How to open the models to mix, and read the held-out text."""

    merge: bool = option(
        False, "Make one n-gram model of n-gram models: quicker, and nearly the same."
    )
