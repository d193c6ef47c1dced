"""How likely a spelling is for a word that is right, although the model has not seen it."""

from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Array, Doubles
from nextword.ngram.estimate.train import train_ngram
from nextword.tasks.correct.lexicon import NEW, Lexicon, WordCuts
from nextword.text.hash_table import TokenTable, keys_of
from nextword.text.tokens import Tokens

_TRAINING_WORDS, _ORDER, _DISCOUNT = 50_000, 5, 0.9
_SHORTEST_STEM = 3
# By Heaps' law, the share of new words falls as a power of the size of the vocabulary.
_RATE_SCALE, _RATE_POWER, _HIGHEST_RATE = 10.0, -0.5, 0.2


class NewWordScores(NamedTuple):
    """The log-probabilities of some spellings, given that they are new words."""

    by_characters: Doubles
    by_either: Doubles
    """As a string of letters, or as a known word with a prefix or suffix."""
    rate: float
    """The share of a text's words that are expected to be new."""


class NewWordModel:
    """A character model and an affix model, both learnt from the lexicon's words."""

    def __init__(self, lexicon: Lexicon) -> None:
        words = lexicon.most_frequent(_TRAINING_WORDS)
        self._lexicon = lexicon
        self._characters = train_ngram(
            lines=words, tokenizer="chars", order=_ORDER, smoothing="absolute", discount=_DISCOUNT
        )
        cuts = WordCuts.of(words)
        self._prefixes = _Affixes(cuts.heads.select(self._is_stem(cuts.tails)), len(words))
        self._suffixes = _Affixes(cuts.tails.select(self._is_stem(cuts.heads)), len(words))

    def score(self, words: list[str], cuts: WordCuts) -> NewWordScores:
        size = len(self._lexicon)
        by_characters = self._characters.log_probs(words, threads=1)
        shares = self._prefixes.shares(cuts.heads) * self._is_stem(cuts.tails)
        shares += self._suffixes.shares(cuts.tails) * self._is_stem(cuts.heads)
        with np.errstate(divide="ignore"):
            by_affixes = np.log(np.bincount(cuts.words, shares, len(words)) / size)
        rate = min(_RATE_SCALE * size**_RATE_POWER, _HIGHEST_RATE)
        return NewWordScores(by_characters, np.logaddexp(by_characters, by_affixes), rate)

    def _is_stem(self, parts: Tokens) -> Array:
        is_long = parts.stops - parts.starts >= _SHORTEST_STEM
        is_stem: Array = is_long & (self._lexicon.find(parts) != NEW)
        return is_stem


class _Affixes:
    """The share of the lexicon's words that are another word plus each affix."""

    def __init__(self, affixes: Tokens, word_count: int) -> None:
        self._table = TokenTable()
        ids, _ = self._table.add(keys_of(affixes))
        self._shares = np.append(np.bincount(ids) - 1, 0) / word_count  # One use may be chance.

    def shares(self, affixes: Tokens) -> Doubles:
        shares: Doubles = self._shares[self._table.look_up(keys_of(affixes), -1)]
        return shares
