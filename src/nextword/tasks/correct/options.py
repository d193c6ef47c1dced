"""The options of spelling correction."""

from dataclasses import dataclass

from nextword.core.options import Options, option


@dataclass(frozen=True, kw_only=True)
class CorrectOptions(Options):
    """How readily to change a word."""

    caution: float = option(
        0.0, "Nats that a change must gain beyond the usual. Below 0 changes more.", least=-50
    )
    real_words: bool = option(True, "Also mend words that the model knows, such as then for than.")
