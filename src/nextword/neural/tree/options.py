"""The options of training a recursive network."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from nextword.core.options import option
from nextword.neural.training.options import TrainerOptions


@dataclass(frozen=True, kw_only=True)
class TreeOptions(TrainerOptions):
    """How to train a recursive network."""

    lowercase: bool = option(True, "Make all text lower case.", stored=False)
    valid: Path | None = option(
        None, "Trees to pick the best weights on. Default: hold some out.", stored=False
    )
    cell: Literal["lstm", "plain"] | None = option(
        None, "A Tree-LSTM (the default), or the textbook's tanh(W [a; b] + c)."
    )
    hidden: int | None = option(None, "The size of a phrase's vector.", least=4, most=1 << 12)
    vectors: Path | None = option(None, "Word vectors to start from.", stored=False, also="Model")

    def __post_init__(self) -> None:
        super().__post_init__()
        unused = "tokenizer", "tokenizer_rules", "unit", "vocab"
        self.refuse_given(unused, "The words of a tree are taken as they are.")
