"""The options of CTC decoding. Scores and margins are in nats."""

from dataclasses import dataclass
from pathlib import Path

from nextword.core.options import option
from nextword.core.resources import ThreadOptions


@dataclass(frozen=True, kw_only=True)
class DecodeOptions(ThreadOptions):
    """How to score and search."""

    weight: float = option(
        0.4, "The weight of the model's log-probability (alpha).", least=0, most=10
    )
    length_bonus: float = option(
        0.2, "The bonus for each of its tokens (beta).", least=-20, most=20
    )
    unknown_cost: float = option(
        12.0,
        "The negative log-probability of an unknown word, before its letters.",
        least=0,
        most=100,
    )
    letter_cost: float = option(2.0, "The same for each of its letters.", least=0, most=20)
    hotwords: Path | None = option(
        None, "Words or phrases to favour, one on each line.", also="Iterable[str]"
    )
    hotword_bonus: float = option(5.0, "The bonus for each word of a hotword.", least=0, most=50)
    beam: int = option(32, "The most hypotheses to keep.", least=1, most=100_000)
    beam_margin: float = option(
        7.0, "Drop a hypothesis that scores this much below the best.", least=0, most=300
    )
    label_margin: float = option(
        6.0, "In each frame, skip the labels that score this much below the best.", least=0, most=80
    )
    blank: int | None = option(None, "The blank's column, from 0. Default: detected.", least=0)
