"""Filling a blank: ranking words by the probability of the whole sentence."""

import re

import numpy as np

from nextword.core.arrays import Doubles
from nextword.core.errors import NextwordError
from nextword.core.parallel import slices
from nextword.core.progress import log
from nextword.lm.completion import Completions, search_pieces
from nextword.lm.interface import NextTokenModel
from nextword.lm.sampling import largest
from nextword.lm.scores import Scores
from nextword.records.source import record_block
from nextword.text.vocabulary import END, UNKNOWN

# A blank may not touch a letter or digit, except in Chinese, which has no spaces.
BLANK = re.compile(r"(?<![^\W\u2e80-\u9fff])[_＿]{3,}(?![^\W\u2e80-\u9fff])")

_TOKENS_TO_SCORE, _TOKENS_TO_SCORE_IF_SLOW = 1 << 23, 1 << 13
_FEWEST_TRIED, _SEARCHED_WORDS, _TOKENS_PER_BATCH = 200, 100, 1 << 17


def fill(model: NextTokenModel, text: str, top: int) -> Completions:
    """Rank words for the blank. If there are too many, try those likeliest after its left side."""
    before, after, *others = BLANK.split(" ".join(text.splitlines()))
    if others:
        raise NextwordError(f"The text has {len(others) + 1} blanks. Leave one at a time.")
    if model.tokenizer.splits_words:
        words = _candidate_words(model, before, after, max(top, _SEARCHED_WORDS))
        texts = [before + word + after for word in words]
        blocks = [record_block(texts, "line", keep_blank=True)] if texts else []
        scores = model.map_blocks(model.score_block, blocks, None, True)
        log_probs = np.concatenate([np.empty(0), *map(Scores.log_probs, scores)])
        return [(words[at], share) for at, share in _best(log_probs, top)]

    left, right = map(model.ids_of, (before, after))
    sentence = np.concatenate([left, [END], right, [END]]).astype(np.int32)
    model.warn_if_mostly_unknown(int(np.count_nonzero(sentence == UNKNOWN)), len(sentence) - 2)
    following = model.next_probabilities(model.state_after(before))[END + 1 :]
    affordable = (_TOKENS_TO_SCORE_IF_SLOW if model.is_slow else _TOKENS_TO_SCORE) // len(sentence)
    ids = END + 1 + largest(following, max(top, _FEWEST_TRIED, affordable))

    def score(part: slice) -> Doubles:
        sentences = np.tile(sentence, (len(ids[part]), 1))
        sentences[:, len(left)] = ids[part]
        totals: Doubles = model.score_sentences(sentences.ravel()).reshape(sentences.shape).sum(1)
        return totals

    parts = slices(len(ids), _TOKENS_PER_BATCH // len(sentence) + 1)
    log_probs = np.concatenate([np.empty(0), *model.map_blocks(score, parts, None, True)])
    return [(model.vocabulary[ids[at]], share) for at, share in _best(log_probs, top)]


def _candidate_words(model: NextTokenModel, before: str, after: str, count: int) -> list[str]:
    """Return whole words, or single tokens if nothing marks a word's end, as in Chinese."""
    if not (before[-1:].isalnum() or after[:1].isalnum()):
        return [word for word, _ in search_pieces(model, model.tokenizer.normalise(before), count)]
    ids, _ = model.best_next(model.state_after(before), 10 * count, allow_unknown=False)
    tokens = (model.vocabulary[token] for token in ids if token > END)
    words = ("".join(model.tokenizer.render([token])) for token in tokens)
    return list(dict.fromkeys(filter(str.isalnum, words)))


def _best(log_probs: Doubles, top: int) -> list[tuple[int, float]]:
    if not np.isfinite(log_probs).any():
        log.warning("The model gives this sentence no probability, whatever the word.")
        return []
    shares = np.exp(log_probs - np.logaddexp.reduce(log_probs))
    return [(at, float(shares[at])) for at in largest(shares, top).tolist() if shares[at]]
