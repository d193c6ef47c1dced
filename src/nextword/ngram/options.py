"""The options of n-gram counting, training and pruning."""

from dataclasses import dataclass
from typing import Literal

from nextword.core.errors import NextwordError
from nextword.core.memory import bytes_of
from nextword.core.options import flag, option
from nextword.core.resources import ScratchOptions, ThreadOptions
from nextword.text.options import CorpusOptions

MAX_ORDER = 255
Smoothing = Literal[
    "kneser-ney", "witten-bell", "katz", "absolute", "additive", "stupid-backoff", "none"
]
MISS_RULES = "backoff", "additive", "stupid-backoff"
BACKS_OFF, IS_FLAT, IS_STUPID = range(len(MISS_RULES))
"""How a model scores an n-gram that it does not list. See `queries.py`."""


def require_backoff_rule(miss_rule: int, purpose: str) -> None:
    if miss_rule != BACKS_OFF:
        raise NextwordError(
            f"A model with --smoothing {MISS_RULES[miss_rule]} cannot be {purpose}, because it "
            "has no backoff weights. Keep it as it is, in a .nw file, or choose another smoothing."
        )


@dataclass(frozen=True, kw_only=True)
class CountOptions(CorpusOptions):
    """How to count n-grams."""

    order: int = option(
        5, "The maximum n-gram length. For characters, try 10 to 20.", least=1, most=MAX_ORDER
    )


@dataclass(frozen=True, kw_only=True)
class NgramOptions(ScratchOptions, CountOptions):
    """How to train an n-gram model."""

    smoothing: Smoothing = option("kneser-ney", "How to give probability to unseen n-grams.")
    delta: float | None = option(
        None, "For additive smoothing: add this to every count. Default: 1.", least=1e-9, most=1e6
    )
    discount: float | None = option(
        None, "The absolute discount. Default: estimated for each order.", least=1e-6, most=1
    )
    prune: tuple[int, ...] = option(
        (),
        "Drop n-grams with at most this count: one per order, as in 0 1 1. The last value repeats.",
        least=0,
    )
    memory: str | float | None = option(
        None,
        "The memory limit (per worker on a cluster), such as 400M, 2G or 50%. Larger jobs spill "
        "to --scratch. Default: 75% of what the process may use.",
        stored=False,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.memory is not None:
            bytes_of(self.memory)
        for name, smoothing in {"delta": "additive", "discount": "absolute"}.items():
            if getattr(self, name) is not None and self.smoothing != smoothing:
                raise NextwordError(f"{flag(name)} is for --smoothing {smoothing}. Add that.")
        if len(self.prune) > self.order:
            raise NextwordError(
                f"--prune has {len(self.prune)} thresholds, but the order is {self.order}. "
                "Give at most one for each order."
            )
        if list(self.prune) != sorted(self.prune):
            raise NextwordError(
                f"--prune {' '.join(map(str, self.prune))} decreases, which would keep an n-gram "
                "and drop a part of it. Give thresholds that never fall, such as 0 1 1."
            )

    @property
    def miss_rule(self) -> int:
        return MISS_RULES.index(self.smoothing) if self.smoothing in MISS_RULES else BACKS_OFF

    @property
    def thresholds(self) -> list[int]:
        given = list(self.prune or [0])
        return given + given[-1:] * (self.order - len(given))


@dataclass(frozen=True, kw_only=True)
class PruneOptions(ThreadOptions):
    """How far to prune a model by relative entropy."""

    threshold: float | None = option(
        None,
        "Drop each n-gram whose removal raises the model's perplexity by less than this fraction, "
        "such as 1e-8.",
        least=0,
    )
    size: int | None = option(None, "Keep at most this many n-grams, words included.", least=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.threshold is None) == (self.size is None):
            raise NextwordError("Give either --threshold, such as 1e-8, or --size in n-grams.")
