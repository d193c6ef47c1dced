"""The results of scoring: for the tokens of a block, for its records, and for a whole text."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nextword.core.arrays import Array, Doubles, Ids, Ints, offsets_of
from nextword.display.terminal import Printable
from nextword.jit.kernels import kernel
from nextword.records.source import Block
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokens import Tokens
from nextword.text.vocabulary import END, SPECIAL_TOKENS, UNKNOWN

_NATS_PER_BYTE = math.log(256)


@dataclass(frozen=True)
class TokenScore:
    token: str
    log_prob: float
    oov: bool


@dataclass(frozen=True)
class Scores:
    """The scores of a block of records. Logarithms are natural."""

    block: Block
    tokens: Tokens
    ids: Ids
    token_log_probs: Doubles

    @cached_property
    def offsets(self) -> Ints:
        """Return the start of each record's tokens, followed by the end of the last."""
        sentences = np.concatenate([[0], np.flatnonzero(self.ids == END) + 1])
        sizes = self.block.record_sizes
        return sentences if sizes is None else sentences[offsets_of(np.array(sizes))]

    def log_probs(self) -> Doubles:
        return self.by_record(self.token_log_probs)

    def spelling_log_probs(self) -> Doubles:
        """Return the log-probability of each unknown token's bytes and end, and 0 for others."""
        sizes = self.tokens.stops - self.tokens.starts + 1
        return np.where(self.ids == UNKNOWN, sizes * -_NATS_PER_BYTE, 0)

    def columns(self) -> dict[str, Array]:
        """Return each record's log-probability, perplexity, token count and unknown count."""
        oov = self.by_record((self.ids == UNKNOWN).astype(np.float64)).astype(np.int64)
        return score_columns(self.log_probs(), np.diff(self.offsets), oov)

    def by_token(self) -> Iterator[list[TokenScore]]:
        """Yield the token scores of each record, with the tokens as written."""
        spellings = [token or SPECIAL_TOKENS[END] for token in self.tokens.strings()]
        is_oov = (self.ids == UNKNOWN).tolist()
        scores = list(map(TokenScore, spellings, self.token_log_probs.tolist(), is_oov))
        offsets = self.offsets.tolist()
        return map(scores.__getitem__, map(slice, offsets, offsets[1:]))

    def totals(self, tokenizer: Tokenizer) -> "Totals":
        unknown = np.flatnonzero(self.ids == UNKNOWN)
        known_log_probs = self.token_log_probs.copy()
        known_log_probs[unknown] = 0
        oov_tokens = self.tokens.select(unknown)
        return Totals(
            tokens=len(self.ids),
            oov=len(unknown),
            zeros=int(np.count_nonzero(self.token_log_probs == -np.inf)),
            sentences=int(np.count_nonzero(self.ids == END)),
            text_bytes=tokenizer.scored_bytes(self.block.text),
            unknown_bytes=int((oov_tokens.stops - oov_tokens.starts).sum()),
            known_log_prob=float(known_log_probs.sum()),
            unknown_log_prob=float(self.token_log_probs[unknown].sum()),
        )

    def by_record(self, values: Doubles) -> Doubles:
        sums = np.empty(len(self.offsets) - 1)
        _sum_runs(values, self.offsets, sums)
        return sums


def score_columns(log_probs: Doubles, tokens: Ints, oov: Ints) -> dict[str, Array]:
    with np.errstate(over="ignore"):
        perplexities = np.exp(-log_probs / tokens)
    return {"log_prob": log_probs, "perplexity": perplexities, "tokens": tokens, "oov": oov}


@kernel
def _sum_runs(values: Doubles, offsets: Ints, sums: Doubles) -> None:
    """Sum left to right, unlike NumPy, so that a line scores the same alone and in a batch."""
    for run in range(len(sums)):
        total = 0.0
        for position in range(offsets[run], offsets[run + 1]):
            total += values[position]
        sums[run] = total


@dataclass(frozen=True)
class Totals:
    """Statistics that add up across blocks."""

    tokens: int = 0
    oov: int = 0
    zeros: int = 0
    sentences: int = 0
    text_bytes: int = 0
    unknown_bytes: int = 0
    known_log_prob: float = 0.0
    unknown_log_prob: float = 0.0

    @classmethod
    def sum(cls, parts: Iterable["Totals"]) -> "Totals":
        return cls(*map(sum, zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True)
class Evaluation(Printable):
    """How well a model predicts a text. Each sentence's end counts as a token."""

    perplexity: float
    perplexity_without_oov: float
    cross_entropy: float
    """The unit is nats per token."""
    bits_per_byte: float
    """Includes the spelling of unknown words, so it compares across vocabularies and tokenizers."""
    tokens: int
    oov: int
    zero_probabilities: int
    """This counts tokens of probability zero. One is enough to make perplexity infinite."""
    sentences: int
    tokenizer: str
    running_text: bool
    """Whether the model kept its state from one sentence to the next."""
    attention_window: int | None
    """For a recurrent model: how many earlier tokens it attends to. It is 0 without attention."""

    @classmethod
    def of(
        cls, totals: Totals, tokenizer: str, running_text: bool, attention_window: int | None
    ) -> "Evaluation":
        nats = -(totals.known_log_prob + totals.unknown_log_prob)
        spelling = (totals.unknown_bytes + totals.oov) * _NATS_PER_BYTE  # A word's end is a byte.
        known_tokens = totals.tokens - totals.oov
        return cls(
            perplexity=perplexity_of(nats / totals.tokens),
            perplexity_without_oov=perplexity_of(-totals.known_log_prob / known_tokens),
            cross_entropy=nats / totals.tokens,
            bits_per_byte=(nats + spelling) / math.log(2) / totals.text_bytes,
            tokens=totals.tokens,
            oov=totals.oov,
            zero_probabilities=totals.zeros,
            sentences=totals.sentences,
            tokenizer=tokenizer,
            running_text=running_text,
            attention_window=attention_window,
        )

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def __str__(self) -> str:
        zeros = f"zero probability        {self.zero_probabilities:,} tokens\n"
        return (
            f"perplexity              {self.perplexity:,.2f}\n"
            f"  without unknown words {self.perplexity_without_oov:,.2f}\n"
            f"cross-entropy           {self.cross_entropy:.4f} nats per token\n"
            f"bits per byte           {self.bits_per_byte:.4f}\n"
            f"{zeros * bool(self.zero_probabilities)}{self._text_facts()}"
        )

    def _text_facts(self) -> str:
        manner = "running text" if self.running_text else "separate sentences"
        if (window := self.attention_window) is not None:
            manner += (
                f", with attention to the last {window:,} tokens"
                if window
                else ", without attention"
            )
        return (
            f"tokens                  {self.tokens:,} in {self.sentences:,} sentences\n"
            f"unknown                 {self.oov:,} ({self.oov / self.tokens:.2%})\n"
            f"tokenizer               {self.tokenizer}\n"
            f"read as                 {manner}"
        )


@dataclass(frozen=True)
class ScoreSummary(Evaluation):
    """The result if scores are not probabilities. Metrics based on probability are NaN."""

    mean_log_score: float
    """The mean is over the known tokens."""

    @classmethod
    def instead_of(cls, result: Evaluation) -> "ScoreSummary":
        undefined = "perplexity", "perplexity_without_oov", "cross_entropy", "bits_per_byte"
        mean = -math.log(result.perplexity_without_oov)
        values: dict[str, Any] = vars(result) | dict.fromkeys(undefined, math.nan)
        return cls(**values, mean_log_score=mean)

    def __str__(self) -> str:
        return (
            "perplexity              none: this model's scores do not sum to one\n"
            f"mean log score          {self.mean_log_score:.4f} for each known token\n"
            f"zero score              {self.zero_probabilities:,} tokens\n{self._text_facts()}"
        )


def perplexity_of(nats: float) -> float:
    return math.exp(nats) if nats < 709 else math.inf
