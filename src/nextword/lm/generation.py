"""Writing text with a language model, a token at a time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from nextword.core.errors import NextwordError, excerpt
from nextword.lm.interface import NextTokenModel, State
from nextword.lm.options import SamplingOptions
from nextword.lm.sampling import random_generators, sample
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.vocabulary import END


class Drawn(NamedTuple):
    text: int
    """This is the index of the token's text."""
    id: int
    token: str
    state: State
    """The token was sampled from this state."""


def draw(
    model: NextTokenModel, start: State, texts: Iterable[int], options: SamplingOptions
) -> Iterator[Drawn]:
    """Sample several texts in one batch, each with a separate random generator."""
    randoms = random_generators(options.seed, texts)
    states = dict.fromkeys(randoms, start)
    for _ in range(options.max_tokens):
        ids = {
            text: _sample(model, model.for_sampling(state), options, randoms[text])
            for text, state in states.items()
        }
        if not model.tokenizer.is_character_level:
            ids = {text: token for text, token in ids.items() if token != END}
        if not ids:
            return
        for text, token in ids.items():
            string = "\n" if token == END else model.vocabulary[token]
            yield Drawn(text, token, string, states[text])
        after = model.step([states[text] for text in ids], list(ids.values()))
        states = dict(zip(ids, after, strict=True))


def continuation(tokenizer: Tokenizer, prompt: str, tokens: Iterable[str]) -> Iterator[str]:
    """Yield the text that each token adds after the prompt."""
    if not isinstance(prompt, str):
        raise NextwordError(f"A prompt must be a string, not {excerpt(prompt)}.")
    return tokenizer.render(tokens, after=prompt)


def _sample(
    model: NextTokenModel, state: State, options: SamplingOptions, random: np.random.Generator
) -> int:
    """If nothing but `<unk>` can follow, as without smoothing, the sentence ends."""
    if top := 1 if options.temperature == 0 else options.top_k:
        ids, weights = model.best_next(state, top, options.allow_unknown)
        return int(ids[sample(weights, options, random)]) if len(ids) else END
    weights = model.allowed_probabilities(state, options.allow_unknown)
    return sample(weights, options, random) if weights[END] or weights.any() else END
