"""Looking at a text token by token: how likely each was, and what the model would have guessed."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise, tee

from nextword.core.parallel import slices
from nextword.core.unicode import normalize
from nextword.display.html import shaded_text
from nextword.lm import generation
from nextword.lm.interface import NextTokenModel, State
from nextword.lm.options import SamplingOptions
from nextword.lm.sampling import largest
from nextword.records.source import Block
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokens import ESCAPED_MARKS
from nextword.text.vocabulary import END, SPECIAL_TOKENS, UNKNOWN

_VISIBLE = re.compile(r"\S")
_TOKENS_AT_ONCE = 32
_LEAST_ATTENTION = 0.001
_SOFT_HYPHEN = "\xad"
# A tokenizer may drop a soft hyphen and the dot of İ, and may straighten an apostrophe.
_UNIFIED = str.maketrans({_SOFT_HYPHEN: "", "\u0307": "", "’": "'"})
_MOST_SURPRISE = 12.0  # This many nats get the darkest colour.


@dataclass(frozen=True)
class Surprise:
    text: str
    """This is the token as written, with any space before it. Joining these gives the text."""
    token: str
    log_prob: float
    oov: bool
    guesses: list[tuple[str, float]]
    """These are the likeliest tokens at this position, with their probabilities."""
    attended: list[tuple[int, float]] = field(default_factory=list)
    """If the model has attention: the tokens that it most attended to, by index, with weights."""


class Surprises(list[Surprise]):
    """In a notebook, it shows as the text, coloured by surprise."""

    def _repr_html_(self) -> str:
        return shaded_text(
            (each.text, -each.log_prob / _MOST_SURPRISE, f"{math.exp(each.log_prob):.3g}")
            for each in self
        )


def read(model: NextTokenModel, text: str, top: int, is_finished: bool) -> Iterator[Surprise]:
    """A finished text ends its last sentence, and its blank lines are skipped, as in a corpus."""
    tokenizer, has_end = model.tokenizer, is_finished and text.endswith(("\n", "\r"))
    lines = text.removesuffix("\n").removesuffix("\r") if has_end else text
    tokens = tokenizer.split(Block.of_text(lines, tokenizer.unit), keep_blank=not is_finished)
    if not is_finished:
        tokens = tokens.select(slice(-1))
    ids, spellings = model.vocabulary.encode(tokens), tokens.strings()
    written = _as_written(text + "\n" * (is_finished and not has_end), spellings, tokenizer)
    state = model.start_state()
    for part in slices(len(ids), _TOKENS_AT_ONCE):
        states_before = model.states_before(state, ids[part]) if top else []
        log_probs, state = model.advance(state, ids[part])
        for offset, index in enumerate(range(part.start, part.stop)):
            yield Surprise(
                text=written[index],
                token=spellings[index] or SPECIAL_TOKENS[END],
                log_prob=float(log_probs[offset]),
                oov=bool(ids[index] == UNKNOWN),
                guesses=model.guesses(states_before[offset], top) if top else [],
                attended=_attended(model, states_before[offset], index, top) if top else [],
            )


def _attended(model: NextTokenModel, state: State, index: int, top: int) -> list[tuple[int, float]]:
    weights = model.attended(state)
    chosen = [at for at in largest(weights, top).tolist() if weights[at] >= _LEAST_ATTENTION]
    return [(index - len(weights) + at, float(weights[at])) for at in chosen]


def write(
    model: NextTokenModel,
    prompt: str,
    start: State,
    top: int | None,
    options: SamplingOptions,
    number: int,
) -> Iterator[Surprise]:
    """Yield what `generate_many` adds to text `number`, from `start`, the state after the prompt.

    If `top` is None, the tokens are not scored.
    """
    drawn, again = tee(generation.draw(model, start, [number], options))
    pieces = generation.continuation(model.tokenizer, prompt, (each.token for each in again))
    for each, piece in zip(drawn, pieces, strict=True):
        log_prob = math.nan if top is None else model.log_prob_next(each.state, each.id)
        guesses = model.guesses(each.state, top) if top else []
        yield Surprise(piece, model.vocabulary[each.id], log_prob, each.id == UNKNOWN, guesses)


def _as_written(text: str, tokens: list[str], tokenizer: Tokenizer) -> list[str]:
    """Cuts the text after each token, though the tokenizer may have changed case and accents."""
    same_length = text.replace("\r\n", _SOFT_HYPHEN + "\n").replace("\r", "\n").replace("\0", " ")
    folds = list(map(_folded, same_length))
    folded = "".join(folds)
    ends = [0, *(end for end, fold in enumerate(folds, 1) for _ in fold)]  # Indexed like `folded`.
    starts, index = [], 0
    for piece in map(_folded, _pieces(tokens, tokenizer)):
        starts.append(ends[index])
        found = folded.find(piece, index)
        # A sentence may end inside a line, where no line feed stands for its end.
        if found >= 0 and not (
            piece == "\n" and tokenizer.unit == "sentence" and _VISIBLE.search(folded, index, found)
        ):
            index = found + len(piece)
    return [text[start:stop] for start, stop in pairwise([*starts, len(text)])]


def _pieces(tokens: list[str], tokenizer: Tokenizer) -> Iterator[str]:
    for is_line, run in groupby(tokens, bool):
        if not is_line:
            yield from ("\n" for _ in run)
        elif tokenizer.splits_words:
            yield from tokenizer.render(run)
        else:
            yield from (ESCAPED_MARKS.get(token, token) for token in run)


def _folded(text: str) -> str:
    return normalize("NFD", text.casefold()).translate(_UNIFIED)
