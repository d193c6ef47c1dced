"""Looking at a text token by token: how likely each was, and what the model would have guessed."""

import math
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, tee
from typing import TYPE_CHECKING

import numpy as np

from nextword.core import display
from nextword.lm import generation
from nextword.lm.options import SamplingOptions
from nextword.text.source import Block
from nextword.text.tokenizers import Tokenizer
from nextword.text.vocabulary import END, SPECIAL_TOKENS, UNKNOWN

if TYPE_CHECKING:
    from nextword.lm.model import LanguageModel, State

_RESPELLED = {"<_s>": "<s>", "</_s>": "</s>"}
_MOST_SURPRISE = 12.0  # nats, for the deepest colour


@dataclass(frozen=True)
class Surprise:
    text: str
    """As it was written, with any space before it. Joined, these are the text."""
    token: str
    log_prob: float
    oov: bool
    guesses: list[tuple[str, float]]
    """The likeliest tokens for this place, with their probabilities."""


class Surprises(list[Surprise]):
    """In a notebook, it shows as the text, coloured by surprise."""

    def _repr_html_(self) -> str:
        return display.shaded_text(
            (each.text, -each.log_prob / _MOST_SURPRISE, f"{math.exp(each.log_prob):.3g}")
            for each in self
        )


def read(model: "LanguageModel", text: str, top: int, is_finished: bool) -> Iterator[Surprise]:
    """A finished text ends its last sentence, and its blank lines are skipped, as in a corpus."""
    block = Block.of_text(text.removesuffix("\n") if is_finished else text, model.tokenizer.unit)
    tokens = model.tokenizer.split(block, keep_blank=not is_finished)
    if not is_finished:
        tokens = tokens.select(slice(-1))
    ids, spellings = model.vocabulary.encode(tokens), tokens.strings()
    written = _as_written(
        block.text if is_finished else block.text[:-1], spellings, model.tokenizer
    )
    state = model.start_state()
    for own_text, spelling, own in zip(written, spellings, ids.tolist(), strict=True):
        surprise, state = _surprise(model, state, own, own_text, spelling, top)
        yield surprise


def write(
    model: "LanguageModel", prompt: str, top: int | None, options: SamplingOptions, number: int = 0
) -> Iterator[Surprise]:
    """What `generate_many` adds to the text of that number. Without `top`, nothing is measured."""
    drawn, again = tee(generation.draw(model, model.state_after(prompt), [number], options))
    pieces = generation.continuation(model.tokenizer, prompt, (each.token for each in again))
    for each, piece in zip(drawn, pieces, strict=True):
        if top is None:
            yield Surprise(piece, each.token, math.nan, each.id == UNKNOWN, [])
        else:
            yield _surprise(model, each.state, each.id, piece, model.vocabulary[each.id], top)[0]


def _surprise(
    model: "LanguageModel", state: "State", own: int, text: str, token: str, top: int
) -> tuple[Surprise, "State"]:
    guesses = model.guesses(state, top) if top else []
    (log_prob,), state = model.advance(state, np.array([own], np.int32))
    return Surprise(
        text, token or SPECIAL_TOKENS[END], float(log_prob), own == UNKNOWN, guesses
    ), state


def _as_written(text: str, tokens: list[str], tokenizer: Tokenizer) -> list[str]:
    """Cuts the text after each token, though the tokenizer may have changed case and accents."""
    folds = list(map(_folded, text))
    folded, stops = "".join(folds), np.repeat(np.arange(len(text)) + 1, list(map(len, folds)))
    cuts, place = [0], 0
    for piece in map(_folded, _pieces(tokens, tokenizer)):
        if piece and (found := folded.find(piece, place)) >= 0:
            place = found + len(piece)
        cuts.append(int(stops[place - 1]) if place else 0)
    return [text[start:stop] for start, stop in zip(cuts, [*cuts[1:-1], None], strict=False)][
        : len(tokens)
    ]


def _pieces(tokens: list[str], tokenizer: Tokenizer) -> Iterator[str]:
    for is_line, run in groupby(tokens, bool):
        if not is_line:
            yield from ("\n" for _ in run)
        elif tokenizer.splits_words:
            yield from tokenizer.render(run)
        else:
            yield from (_RESPELLED.get(token, token) for token in run)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFD", text.casefold()).replace("\xad", "")
