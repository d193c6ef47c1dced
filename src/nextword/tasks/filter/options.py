"""The options of corpus filtering."""

from dataclasses import dataclass
from typing import Literal

from nextword.core.errors import NextwordError
from nextword.core.options import flag, option
from nextword.core.resources import ScratchOptions
from nextword.records.options import ReadOptions

Measure = Literal["quality", "perplexity", "cross_entropy_difference"]
BUCKETS = "head", "middle", "tail"

_LIMITS: dict[str, Measure] = {
    "min_quality": "quality",
    "max_perplexity": "perplexity",
    "max_difference": "cross_entropy_difference",
}


@dataclass(frozen=True, kw_only=True)
class FilterOptions(ScratchOptions, ReadOptions):
    """Which records to keep."""

    percentile: float | None = option(
        None,
        "Keep this percentage of the records, the best ones. This reads the input twice.",
        least=0,
        most=100,
    )
    buckets: tuple[float, float] | None = option(
        None,
        "Sort the records into head, middle and tail at these percentiles, such as 30 60.",
        least=0,
        most=100,
    )
    by: Literal["quality", "perplexity"] | None = option(
        None, "What --percentile and --buckets rank by. Default: quality."
    )
    min_quality: float | None = option(
        None, "Keep records from this quality up. Prose has about 2 or 3, and junk 0 or less."
    )
    max_perplexity: float | None = option(
        None, "Keep records up to this perplexity, as `score` prints it.", least=0
    )
    max_difference: float | None = option(
        None, "With --against: keep up to this difference, in nats per token. Default: 0."
    )
    annotate: bool = option(False, "Add each record's scores to the output.")

    def __post_init__(self) -> None:
        super().__post_init__()
        rules = sorted(self.given().keys() & {*_LIMITS, "percentile", "buckets"})
        if len(rules) > 1:
            raise NextwordError(f"Give only one of {' and '.join(map(flag, rules))}.")
        if self.buckets and self.buckets[0] > self.buckets[1]:
            raise NextwordError("--buckets takes the lower percentile first, as in 30 60.")

    @property
    def percentiles(self) -> list[float]:
        return list(self.buckets or [] if self.percentile is None else [self.percentile])

    def rule(self, has_two_models: bool) -> tuple[Measure, float | None]:
        """What the records are ranked by, and the fixed limit on that, if there is one."""
        name, limit = next(((k, v) for k, v in self.given().items() if k in _LIMITS), ("", None))
        only_annotates = limit is None and not self.percentiles
        if has_two_models:
            self.refuse_given(
                ["by", "min_quality", "max_perplexity"],
                "With --against, give --max-difference, --percentile or --buckets.",
            )
            return _LIMITS["max_difference"], 0.0 if only_annotates and not self.annotate else limit
        if name == "max_difference":
            raise NextwordError(
                "--max-difference compares two models. Name the general one with --against."
            )
        if only_annotates and not self.annotate:
            raise NextwordError(
                "Say what to do: --percentile, --buckets, --min-quality, --max-perplexity, "
                "--against or --annotate."
            )
        if name and self.by not in (None, _LIMITS[name]):
            raise NextwordError(f"{flag(name)} is a limit on {_LIMITS[name]}. Leave out --by.")
        return _LIMITS.get(name) or self.by or (
            "perplexity" if only_annotates else "quality"
        ), limit
