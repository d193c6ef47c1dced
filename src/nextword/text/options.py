"""The options of the text pipeline, which every kind of training shares."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from nextword.core.errors import NextwordError
from nextword.core.options import Options, option
from nextword.records.options import ReadOptions, Unit

TokenizerName = Literal["words", "whitespace", "chars", "subword"]
Normalizer = Literal["ccnet", "datatrove"]


@dataclass(frozen=True, kw_only=True)
class TokenizerOptions(Options):
    """How to cut text into tokens."""

    tokenizer: TokenizerName | Path | None = option(
        None,
        "How text is cut into tokens: words, whitespace, chars, subword, or a SentencePiece .model "
        "file. Default: words; subword for seq2seq; whitespace for other tools' files.",
        stored=False,
    )
    normalize: Normalizer | None = option(
        None, "With a SentencePiece file: first normalise text as this tool does.", stored=False
    )
    lowercase: bool = option(False, "Make all text lower case.", stored=False)
    tokenizer_rules: int | None = option(
        None,
        "Give 1 to match a model that has the first version of the tokenizers' rules. Default: 2.",
        least=1,
        most=2,
        stored=False,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.normalize and not isinstance(self.tokenizer, Path):
            raise NextwordError(
                "--normalize prepares text for a SentencePiece model. Name that too, as in "
                "--tokenizer en.sp.model."
            )


@dataclass(frozen=True, kw_only=True)
class CorpusOptions(ReadOptions, TokenizerOptions):
    """How to turn a corpus into ids."""

    default_tokenizer: ClassVar[TokenizerName] = "words"
    pieces_per_root: ClassVar[int] = 3
    """By default, learn this many pieces times the square root of the number of characters."""
    reserved_pieces: ClassVar[str] = ""
    """Characters that are each a piece of their own, whether or not the text has them."""
    models_sentence_ends: ClassVar[bool] = True
    """Whether the model predicts where a sentence ends, so that the choice of unit matters."""
    learns_spacing: ClassVar[bool] = True
    """Whether the model will write text like its corpus, and so needs the corpus's spacing."""

    unit: Unit = option(
        "line",
        "What the model takes as a sentence: a line; a paragraph, up to a blank line; a sentence, "
        "cut from paragraphs; or a document, which is a table's whole cell.",
        stored=False,
    )
    min_count: int | None = option(1, "Leave rarer words out of the vocabulary.", least=1)
    max_vocab: int | None = option(None, "Keep only this many of the commonest words.", least=1)
    vocab: Path | None = option(
        None, "Keep only the words that this file lists.", stored=False, also="Iterable[str]"
    )
    subwords: int | None = option(
        None, "Subword pieces to learn. Default: depends on corpus size.", least=1, most=1_000_000
    )
    seed: int = option(0, "Seed for random numbers, if any are used.", least=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.subwords and (self.tokenizer or self.default_tokenizer) != "subword":
            raise NextwordError("--subwords sizes the subword tokenizer. Add --tokenizer subword.")

    @property
    def may_be_wrapped(self) -> bool:
        """Whether to warn about hard-wrapped text, because no option joins the lines."""
        return self.unit == "line" and not self.normalize


@dataclass(frozen=True, kw_only=True)
class PhraseOptions(CorpusOptions):
    """How to find phrases, such as new_york. The defaults are gensim's."""

    phrases: bool = option(
        False, "Find pairs of words that belong together, such as new_york.", stored=False
    )
    phrase_threshold: float = option(
        10.0, "The score that such a pair must exceed.", least=0, stored=False
    )
    phrase_min_count: int = option(
        5, "The count that is taken off a pair's own.", least=1, stored=False
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.phrases:
            self.refuse_given(["phrase_threshold", "phrase_min_count"], "There is no --phrases.")
        elif self.tokenizer not in (None, "words", "whitespace"):
            raise NextwordError(
                "--phrases joins words, so --tokenizer must be words or whitespace."
            )
