"""The options of generating text."""

from dataclasses import dataclass

from nextword.core.options import Options, option


@dataclass(frozen=True, kw_only=True)
class DrawOptions(Options):
    """How to draw each next token."""

    temperature: float = option(
        1.0, "Higher is more random; 0 always takes the likeliest token.", least=0, most=100
    )
    top_k: int | None = option(None, "Draw from this many of the likeliest tokens.", least=1)
    top_p: float = option(
        1.0, "Draw from the fewest tokens that hold this much probability.", least=0, most=1
    )
    seed: int | None = option(None, "Makes the text repeatable.", least=0)


@dataclass(frozen=True, kw_only=True)
class SamplingOptions(DrawOptions):
    """How to generate text."""

    max_tokens: int = option(200, "Stop after this many tokens.", least=0)
    allow_unknown: bool = option(False, "Let <unk> be drawn.")
