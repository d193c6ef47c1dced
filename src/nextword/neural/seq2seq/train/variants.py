"""Variants of the training pairs that teach the network to copy.

Few corpora have enough names and numbers for that. In a variant, a word and its translation both
become one made-up name or number, or are treated as a glossary's term (Dinu et al. 2019).
"""

import random
from collections import Counter
from collections.abc import Iterator
from itertools import chain, count
from typing import NamedTuple

from nextword.neural.seq2seq.copying.glossary import Glossary
from nextword.neural.seq2seq.copying.masking import Masker
from nextword.neural.seq2seq.copying.spans import format_of
from nextword.neural.seq2seq.train.links import WordLinks, distinct_words
from nextword.records.pairs import Pairs
from nextword.text.tokenizers.segmenting import is_unspaced

# These are the shares of the pairs whose variant starts with each kind of change.
_SHARES = {"name": 0.3, "number": 0.08, "term": 0.17}
_CHANGES_IN_A_PAIR = (1, 1, 1, 2, 2, 3)
_DROPS_ARTICLE = {"name": 0.7, "number": 0.7, "term": 0.3}  # An address is masked as a term is.
_NUMBER_FORMATS = (*["{}"] * 12, "{}.{}", "{},{}", "{}:{}", "-{}", "{}%")
_SAMPLED_PAIRS, _FUNCTION_WORDS = 3000, 12


class Variant(NamedTuple):
    """The texts have their placeholders."""

    original: int
    source: str
    target: str


class VariantMaker:
    def __init__(
        self, pairs: Pairs, links: WordLinks, masker: Masker, keeps_names: bool, seed: int
    ) -> None:
        self._pairs, self._links, self._masker = pairs, links, masker
        self._rng = random.Random(seed)
        is_used = {"name": keeps_names, "number": "number" in masker.rules.required, "term": True}
        self._shares = {kind: share for kind, share in _SHARES.items() if is_used[kind]}
        sample = self._rng.sample(range(len(pairs)), min(len(pairs), _SAMPLED_PAIRS))
        counts = [
            Counter(chain.from_iterable(distinct_words([side[index] for index in sample])))
            for side in (pairs.sources, pairs.targets)
        ]
        self._function_words = [dict(each.most_common(_FUNCTION_WORDS)) for each in counts]
        spaced = (word for word in chain(*counts) if word.isalpha() and not is_unspaced(word[0]))
        self._words = list(map(str.lower, spaced)) or ["name"]

    def variants(self) -> Iterator[Variant]:
        size = round(len(self._pairs) * sum(self._shares.values()))
        chosen = sorted(self._rng.sample(range(len(self._pairs)), size))
        all_words = distinct_words([self._pairs.sources[index] for index in chosen])
        return filter(None, map(self._variant, chosen, all_words))

    def _variant(self, index: int, words: list[str]) -> Variant | None:
        rng, links = self._rng, self._links
        source, target, terms = self._pairs.sources[index], self._pairs.targets[index], {}
        linked = {word: links.targets[word] for word in words if word in links.targets}
        changes = rng.choice(_CHANGES_IN_A_PAIR)
        for kind in rng.choices(list(self._shares), list(self._shares.values()), k=changes):
            if unique := [w for w in linked if source.count(w) == target.count(linked[w]) == 1]:
                # The rarer of two draws is seldom a function word, which no name would replace.
                word = min(rng.choices(unique, k=2), key=links.counts.__getitem__)
                translation = linked.pop(word)
                if rng.random() < _DROPS_ARTICLE[kind]:
                    source, target = self._without_articles((source, target), (word, translation))
                if kind == "term":
                    terms[word] = translation
                else:
                    copy = self._name() if kind == "name" else self._number()
                    source, target = source.replace(word, copy), target.replace(translation, copy)
        if not terms and source == self._pairs.sources[index]:
            return None
        masked = self._masker.mask(source, Glossary(terms) if terms else None)
        for term in terms.values():  # In Chinese, a word is not a span of its own.
            target = target.replace(term, masked.placeholders.get(term, term), 1)
        return Variant(index, masked.text, masked.mask_target(target))

    def _without_articles(self, texts: tuple[str, str], words: tuple[str, str]) -> tuple[str, str]:
        """Drop the word before the linked ones, if that is a function word on both sides."""
        shortened = []
        for text, word, common in zip(texts, words, self._function_words, strict=True):
            before, found, after = text.partition(" " + word)
            rest, space, article = before.rpartition(" ")
            if not found or article not in common:
                return texts
            shortened.append(rest + space + word + after)
        return shortened[0], shortened[1]

    def _name(self) -> str:
        return " ".join(self._made_up_word() for _ in range(self._rng.choice([1, 1, 1, 1, 2])))

    def _made_up_word(self) -> str:
        """Join fragments of words, so that the result is in the corpus's alphabet."""
        rng = self._rng
        first, *middle, last = rng.choices(self._words, k=rng.choice([2, 2, 3, 3, 4]))
        inner = (word[rng.randrange(len(word)) :][: rng.randint(1, 3)] for word in middle)
        parts = [first[: rng.randint(1, 4)], *inner, last[-rng.randint(1, 4) :]]
        return "".join(parts).capitalize()

    def _number(self) -> str:
        rng = self._rng
        numbers = (str(rng.randrange(10 ** rng.choice([2, 2, 3, 3, 4, 4, 6]))) for _ in count())
        number = next(each for each in numbers if each not in self._masker.familiar)
        formatted = rng.choice(_NUMBER_FORMATS).format(number, rng.randrange(100))
        return number if format_of(formatted) in self._masker.rules.rewritten else formatted
