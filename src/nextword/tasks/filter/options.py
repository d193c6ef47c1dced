"""The options of corpus filtering."""

from dataclasses import dataclass

from nextword.core.errors import NextwordError
from nextword.core.options import flag, option
from nextword.core.resources import ScratchOptions
from nextword.records.options import ReadOptions


@dataclass(frozen=True, kw_only=True)
class FilterOptions(ScratchOptions, ReadOptions):
    """Which records to keep."""

    max_perplexity: float | None = option(
        None,
        "Keep records up to this perplexity, which includes spelling unknown words.",
        least=0,
    )
    max_difference: float | None = option(
        None, "With --against: keep up to this difference, in nats per token. Default: 0."
    )
    percentile: float | None = option(
        None,
        "Keep this percentage of the records, the best ones. This reads the input twice.",
        least=0,
        most=100,
    )
    annotate: bool = option(False, "Add each record's perplexity or difference to the output.")

    def __post_init__(self) -> None:
        super().__post_init__()
        rules = sorted(self.given().keys() & {"max_perplexity", "max_difference", "percentile"})
        if len(rules) > 1:
            raise NextwordError(f"Give only one of {' and '.join(map(flag, rules))}.")
