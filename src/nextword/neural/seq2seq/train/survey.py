"""Telling from a sample of the pairs what kind of task they are."""

import random
import re
from dataclasses import dataclass

import numpy as np

from nextword.neural.seq2seq.copying.spans import has_letters
from nextword.neural.seq2seq.train.links import WordLinks, distinct_words
from nextword.records.pairs import Pairs
from nextword.records.sentences import sentences_in

_LINKED_PAIRS, _SPLIT_SOURCES = 30_000, 1000
_LEAST_COVERAGE, _LEAST_CORRELATION, _LEAST_LENGTH_RATIO = 0.2, 0.6, 0.5
_SINGLE_SENTENCES, _MOST_WORDLESS, _MOST_CODE = 0.85, 0.01, 0.3
_CODE = re.compile(r"[=_*{}\[\]]|\w\(")
_FEWEST_PAIRS, _FEWEST_LINKS = 200, 10


@dataclass(frozen=True)
class PairSurvey:
    links: WordLinks
    is_translation: bool
    """Whether a target says all that its source does, unlike a summary or a reply."""
    has_single_sentences: bool
    can_teach_copying: bool
    """Whether it is a translation, and enough of its words are linked to make variants."""


def survey_pairs(pairs: Pairs, seed: int) -> PairSurvey:
    chosen = random.Random(seed).sample(range(len(pairs)), min(len(pairs), _LINKED_PAIRS))
    texts = [[side[index] for index in chosen] for side in (pairs.sources, pairs.targets)]
    source_words, target_words = map(distinct_words, texts)
    links = WordLinks.of(source_words, target_words)
    lengths = np.array([list(map(len, side)) for side in texts], float)
    # One test is enough, because a small corpus has few links and some have texts of one length.
    has_range = lengths.std(1).all()
    is_related = links.coverage >= _LEAST_COVERAGE or (
        has_range and np.corrcoef(lengths)[0, 1] >= _LEAST_CORRELATION
    )
    is_whole = sum(map(len, target_words)) >= _LEAST_LENGTH_RATIO * sum(map(len, source_words))
    is_translation = bool(is_related and is_whole)
    sample = [[text.strip() for text in side[:_SPLIT_SOURCES]] for side in texts]
    is_large = len(pairs) >= _FEWEST_PAIRS and len(links.targets) >= _FEWEST_LINKS
    return PairSurvey(links, is_translation, _are_sentences(*sample), is_translation and is_large)


def _are_sentences(sources: list[str], targets: list[str]) -> bool:
    """Whether the sources are single sentences, and neither side is mostly numbers or code."""
    singles = sum("\n" not in source and len(sentences_in(source)) == 1 for source in sources)
    pairs = zip(sources, targets, strict=True)
    wordless = sum(source != target and not has_letters(source) for source, target in pairs)
    code = sum(bool(_CODE.search(target)) for target in targets)
    count = len(sources)
    is_prose = wordless <= _MOST_WORDLESS * count and code <= _MOST_CODE * count
    return is_prose and singles >= _SINGLE_SENTENCES * count
