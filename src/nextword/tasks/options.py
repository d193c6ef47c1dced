"""The options of rescoring, comparing and mixing."""

from dataclasses import dataclass

from nextword.core.options import option
from nextword.core.resources import ThreadOptions
from nextword.loading.options import OpenOptions
from nextword.records.options import NbestOptions, ReadOptions


@dataclass(frozen=True, kw_only=True)
class RescoreOptions(ThreadOptions, NbestOptions):
    """The rescoring weights, unless they are fitted on a development set."""

    weight: float | None = option(None, "The weight of the model's log-probability.", least=0)
    length_bonus: float | None = option(None, "The bonus for each token. Default: 0.")
    spelling_weight: float | None = option(
        None, "The weight of unknown words' spelling cost. Default: --weight.", least=0
    )


@dataclass(frozen=True, kw_only=True)
class CompareOptions(ReadOptions, OpenOptions):
    """How to open the models to compare, and read the text."""


@dataclass(frozen=True, kw_only=True)
class MixOptions(ReadOptions, OpenOptions):
    """How to open the models to mix, and read the held-out text."""

    merge: bool = option(
        False, "Merge n-gram models into one, which is faster and scores nearly the same."
    )
