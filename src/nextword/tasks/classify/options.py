"""The options for training a classifier."""

from dataclasses import dataclass

from nextword.core.errors import NextwordError
from nextword.core.options import option
from nextword.records.options import LabelledOptions
from nextword.text.options import TokenizerName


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
