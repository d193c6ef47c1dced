"""The options of training a translator, and of translating."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from nextword.core.errors import NextwordError
from nextword.core.options import Options, flag, option
from nextword.lm.options import DrawOptions
from nextword.neural.training.options import TrainerOptions
from nextword.records.options import PairOptions, ReadOptions, Unit
from nextword.text.options import TokenizerName

MOST_HYPOTHESES = 1000
MOST_SAMPLES = 100_000
MOST_TOKENS = 2048
"""The limit for each side of a pair. Attention's cost grows with the product of the lengths."""
PLACEHOLDERS = "".join(map(chr, range(0xFDD0, 0xFDE0)))
"""Each can stand for a span that is copied. Unicode reserves these for a program's own use."""


@dataclass(frozen=True, kw_only=True)
class Seq2seqOptions(TrainerOptions, PairOptions):
    """How to train a sequence-to-sequence model."""

    other_names: ClassVar[dict[str, str]] = {"pairs": "lines", "valid_pairs": "valid_lines"}
    default_tokenizer: ClassVar[TokenizerName] = "subword"
    pieces_per_root: ClassVar[int] = 4  # Two languages share the pieces.
    reserved_pieces: ClassVar[str] = PLACEHOLDERS
    learns_spacing: ClassVar[bool] = False  # It is learned separately, from the targets alone.
    unit: ClassVar[Unit] = "line"  # type: ignore[misc]
    may_be_wrapped: ClassVar[bool] = False

    swap: bool = option(False, "Translate from the second text to the first. `eval` remembers it.")
    max_length: int = option(
        400, "Drop a pair that has more tokens on either side.", least=1, most=MOST_TOKENS
    )
    cell: Literal["lstm", "gru"] | None = option(None, "The recurrent unit. Default: lstm.")
    hidden: int | None = option(None, "Units in a layer: a multiple of 4.", least=4, most=1 << 14)
    layers: int | None = option(None, "Layers of the decoder. Default: 2.", least=1, most=64)
    encoder_layers: int | None = option(None, "Layers of the encoder.", least=1, most=64)
    attention: bool | None = option(
        None, "Attend to the source, not just to the encoder's last state. Default: yes."
    )
    bidirectional: bool | None = option(None, "Read the source both ways. Default: yes.")
    residual: bool | None = option(None, "Add each layer's input to its output. Default: yes.")
    label_smoothing: float = option(
        0.1, "The share of each target's probability to spread over others.", least=0, most=0.9
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.hidden or 0) % 4:
            raise NextwordError(f"--hidden must be a multiple of 4, not {self.hidden}.")


@dataclass(frozen=True, kw_only=True)
class BeamOptions(Options):
    """How to search for a translation."""

    beam: int | None = option(
        None,
        "Hypotheses to keep at each step; 1 is greedy search. Default: 5.",
        least=1,
        most=MOST_HYPOTHESES,
    )
    length_penalty: float = option(
        1.0, "Rank by log-probability divided by length to this power.", least=0, most=10
    )
    max_tokens: int | None = option(
        None, "The longest translation. Default: to suit the source.", least=1, most=MOST_TOKENS
    )


@dataclass(frozen=True, kw_only=True)
class SearchOptions(DrawOptions, BeamOptions):
    """How to search for a translation, or sample one."""

    sample: bool = option(False, "Sample each token at random, instead of searching.")
    glossary: Path | None = option(
        None, "A table of source terms, and the translations to use.", also="Mapping[str, str]"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sample and self.beam:
            raise NextwordError("--sample draws translations, with no --beam. Give only one.")
        for name in self.given().keys() & {"temperature", "top_k", "top_p"}:
            if not self.sample:
                raise NextwordError(f"{flag(name)} is for sampling. Add --sample.")


@dataclass(frozen=True, kw_only=True)
class TranslateOptions(SearchOptions, ReadOptions):
    """How to read sources and translate them."""


@dataclass(frozen=True, kw_only=True)
class BleuOptions(PairOptions, BeamOptions):
    """How to read pairs, translate their sources, and compare the results with their targets."""

    lowercase: bool = option(False, "Ignore case in BLEU and chrF.")


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(SearchOptions, BleuOptions):
    """The same as `BleuOptions`, but the translations may also be sampled."""
