"""The options of spelling correction."""

from dataclasses import dataclass

from nextword.core.options import Options, option


@dataclass(frozen=True, kw_only=True)
class CorrectOptions(Options):
    """How readily to change a word."""

    caution: float = option(
        0.0, "The extra nats that a change must gain. Negative values change more words.", least=-50
    )
    real_words: bool = option(True, "Also correct known words, such as 'then' for 'than'.")
