"""Scoring translations with sacreBLEU (Post 2018), overall and by source length."""

import re
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from nextword.core.arrays import Ints
from nextword.core.unicode import normalize
from nextword.display.terminal import Printable
from nextword.neural.seq2seq.sacrebleu_internals import subset_scorer
from nextword.text.scripts import HAN, UNSPACED_BESIDES_HAN, ZERO_WIDTH_SPACE

_BANDS = 5
_UNSPACED_SHARE = 0.2  # This is low, because Latin names and numbers take several characters each.
_FOREIGN_SHARE = 0.1  # Chinese text may quote some kana or Thai.
_WIDE_PUNCTUATION = "\u3000-\u303f\uff01-\uff60"


@dataclass(frozen=True)
class LengthBand:
    """The sentences whose sources have from `shortest` to `longest` tokens."""

    shortest: int
    longest: int
    sentences: int
    bleu: float
    chrf: float


@dataclass(frozen=True)
class TranslationEvaluation(Printable):
    bleu: float
    chrf: float
    bleu_signature: str
    chrf_signature: str
    perplexity: float
    """The perplexity of the references given their sources, including the end tokens."""
    tokens: int
    sentences: int
    by_length: list[LengthBand]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        bands = "".join(
            f"\n{f'{band.shortest} to {band.longest}':<13}{band.sentences:>11,}"
            f"{band.bleu:>8.2f}{band.chrf:>8.2f}"
            for band in self.by_length
        )
        return (
            f"BLEU        {self.bleu:.2f}  {self.bleu_signature}\n"
            f"chrF        {self.chrf:.2f}  {self.chrf_signature}\n"
            f"perplexity  {self.perplexity:,.2f}  over {self.tokens:,} tokens "
            f"in {self.sentences:,} sentences\n\n"
            f"source tokens  sentences    BLEU    chrF{bands}"
        )


def compare(
    translations: list[str],
    references: list[str],
    source_lengths: Ints,
    lowercase: bool,
    perplexity: float,
    tokens: int,
) -> TranslationEvaluation:
    translations, references = (
        [normalize("NFC", text) for text in side] for side in (translations, references)
    )
    if (tokenize := _bleu_tokenizer(references)) == "char":
        translations, references = (
            [text.replace(ZERO_WIDTH_SPACE, "") for text in side]
            for side in (translations, references)
        )
    # `force` silences advice about tokenised text, which names a flag that only sacreBLEU has.
    bleu = BLEU(lowercase=lowercase, force=True, tokenize=tokenize)
    chrf = CHRF(lowercase=lowercase)

    bleu_of, chrf_of = (subset_scorer(metric, translations, references) for metric in (bleu, chrf))

    def scores(chosen: Ints) -> tuple[float, float]:
        return bleu_of(chosen.tolist()), chrf_of(chosen.tolist())

    tops = np.quantile(source_lengths, np.arange(1, _BANDS + 1) / _BANDS, method="lower")
    bands = []
    for below, top in pairwise([-1, *np.unique(tops).tolist()]):
        chosen = np.flatnonzero((below < source_lengths) & (source_lengths <= top))
        shortest = int(source_lengths[chosen].min())
        bands.append(LengthBand(shortest, top, len(chosen), *scores(chosen)))
    overall = scores(np.arange(len(references)))
    signatures = str(bleu.get_signature()), str(chrf.get_signature())
    return TranslationEvaluation(*overall, *signatures, perplexity, tokens, len(references), bands)


def _bleu_tokenizer(references: list[str]) -> str:
    """sacreBLEU's tokenizer for this text: by words, by Chinese characters, or by characters."""
    characters = "".join(references).replace(" ", "")
    chinese, others = (
        len(re.findall(f"[{script}]", characters))
        for script in (HAN + _WIDE_PUNCTUATION, UNSPACED_BESIDES_HAN)
    )
    if chinese + others <= _UNSPACED_SHARE * len(characters):
        return "13a"
    return "zh" if others < _FOREIGN_SHARE * chinese else "char"
