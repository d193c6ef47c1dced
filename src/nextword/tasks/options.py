"""The options of the tasks."""

from dataclasses import dataclass

from nextword.core.errors import NextwordError
from nextword.core.options import Options, flag, option
from nextword.text.options import (
    EncodingOptions,
    OpenOptions,
    ReadOptions,
    ScratchOptions,
    ThreadOptions,
    TokenizerName,
)


@dataclass(frozen=True, kw_only=True)
class FilterOptions(ScratchOptions, ReadOptions):
    """Which lines or JSON records to keep."""

    field: str | None = option(None, "The text's field in JSON Lines.", stored=False)
    max_perplexity: float | None = option(
        None,
        "Keep up to this perplexity, in which an unknown word also pays for its spelling.",
        least=0,
    )
    max_difference: float | None = option(
        None, "With --against: keep up to this difference, in nats per token. Default: 0."
    )
    percentile: float | None = option(
        None, "Keep the best so many percent. This reads the input twice.", least=0, most=100
    )
    annotate: bool = option(False, "Add each one's perplexity, or difference, to the output.")
    skip_errors: bool = option(False, "Leave out and count broken JSON records, and go on.")

    def __post_init__(self) -> None:
        super().__post_init__()
        rules = sorted(self.given().keys() & {"max_perplexity", "max_difference", "percentile"})
        if len(rules) > 1:
            raise NextwordError(f"Give only one of {' and '.join(map(flag, rules))}.")


@dataclass(frozen=True, kw_only=True)
class RescoreOptions(ThreadOptions, EncodingOptions):
    """How to weigh a hypothesis, unless that is fitted on a development set."""

    weight: float | None = option(None, "Of the model's log-probability.", least=0)
    length_bonus: float | None = option(None, "Added for each token. Default: 0.")
    spelling_weight: float | None = option(
        None, "Of the cost of spelling unknown words. Default: the same as --weight.", least=0
    )


@dataclass(frozen=True, kw_only=True)
class LabelledOptions(ThreadOptions, EncodingOptions):
    """How to read labelled texts."""

    columns: tuple[str, str] | None = option(
        None,
        "In one file: the text's and the label's column, by name or by number. "
        "Default: text and label.",
        stored=False,
    )


@dataclass(frozen=True, kw_only=True)
class ClassifierOptions(LabelledOptions):
    """How to train a classifier."""

    tokenizer: TokenizerName = option("words", "How text is cut into tokens; not subword.")
    lowercase: bool = option(True, "Make all text lower case.")
    order: int | None = option(
        None, "The longest n-gram. Default: 2, or 5 for chars.", least=1, most=32
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tokenizer == "subword":
            raise NextwordError("A classifier takes --tokenizer words, whitespace or chars.")


@dataclass(frozen=True, kw_only=True)
class CorrectOptions(Options):
    """How readily to change a word."""

    caution: float = option(
        0.0, "Nats that a change must gain beyond the usual. Below 0 changes more.", least=-50
    )
    real_words: bool = option(True, "Also mend words that the model knows, such as then for than.")


@dataclass(frozen=True, kw_only=True)
class CompareOptions(ReadOptions, OpenOptions):
    """How to open the models to compare, and read the text."""
