"""The options for training word vectors, and for evaluating them."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from nextword.core.errors import NextwordError
from nextword.core.options import option
from nextword.records.options import TableOptions
from nextword.text.options import PhraseOptions

Method = Literal["skipgram", "cbow"]
Loss = Literal["negative", "hierarchical", "softmax"]

MAX_DIM, LONGEST_NGRAM = 10_000, 32
MAPPED_WORDS, MOST_MAPPED_WORDS = 80, 500


@dataclass(frozen=True, kw_only=True)
class QuestionOptions(TableOptions):
    """How to evaluate word vectors on a file of questions."""

    restrict_vocab: int = option(
        300_000, "For vectors: use this many of the commonest words.", least=1
    )


@dataclass(frozen=True, kw_only=True)
class VectorOptions(PhraseOptions):
    """How to train word vectors. Unset options come from `init`, or else take their defaults."""

    models_sentence_ends: ClassVar[bool] = False
    learns_spacing: ClassVar[bool] = False
    other_names: ClassVar = {
        "vector_size": "dim",
        "workers": "threads",
        "sg": "method",
        "hs": "loss",
        "alpha": "rate",
        "max_final_vocab": "max_vocab",
        "sentences": "lines",
        "min_n": "char_ngrams",
        "max_n": "char_ngrams",
    }

    min_count: int | None = option(None, "Leave out rarer words. Default: 5.", least=1)
    method: Method | None = option(
        None, "Predict the context from a word (the default), or the word from its context."
    )
    loss: Loss | None = option(
        None, "Negative sampling (the default), hierarchical softmax, or the exact softmax."
    )
    dim: int | None = option(None, "The vector size. Default: 100.", least=1, most=MAX_DIM)
    char_ngrams: tuple[int, int] | None = option(
        None,
        "Also learn character n-grams of these lengths, such as 3 6, as fastText does.",
        least=1,
        most=LONGEST_NGRAM,
    )
    window: int | None = option(
        None, "The most context words on each side. Default: 5.", least=1, most=1000
    )
    negative: int | None = option(
        None, "Negative samples for each prediction. Default: 5.", least=1, most=1000
    )
    sample: float | None = option(
        None,
        "Words above this share of the text are skipped at random; 0 keeps all. "
        "Default: 1e-4, or more for a small corpus.",
        least=0,
        most=1,
    )
    epochs: int | None = option(
        None, "Passes over the corpus. Default: 5, or more for a small one.", least=1, most=10**6
    )
    rate: float | None = option(
        None, "The initial learning rate; it falls to zero. Default: set by the method.", least=1e-9
    )
    init: Path | None = option(
        None, "Vectors to train further. New words are added to them.", stored=False, also="Model"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.char_ngrams and self.char_ngrams[0] > self.char_ngrams[1]:
            raise NextwordError("--char-ngrams takes the shorter length first, as in 3 6.")
