"""Filling a blank: ranking words by the probability of the whole text."""

import re
import unicodedata
from itertools import takewhile

import numpy as np

from nextword.core.arrays import Doubles, Ids
from nextword.core.errors import NextwordError
from nextword.core.parallel import slices
from nextword.core.progress import log
from nextword.lm.completion import Completions, search_pieces
from nextword.lm.interface import NextTokenModel, State
from nextword.lm.sampling import largest
from nextword.records.source import Block, record_block
from nextword.text.scripts import UNSPACED
from nextword.text.vocabulary import END, SPECIAL_TOKENS, UNKNOWN

# A blank may not touch a letter or digit, except in a script without spaces. The pattern is slow
# to compile, so it is compiled on first use.
_LETTER = rf"[^\W{UNSPACED}]"
_BLANK = rf"(?<!{_LETTER})[_＿](?:[ \xa0\u3000]?[_＿]){{2,}}(?!{_LETTER})"

_TOKENS_TO_SCORE, _TOKENS_TO_SCORE_IF_SLOW = 1 << 23, 1 << 12
_FEWEST_TRIED, _SEARCHED_WORDS, _TOKENS_PER_BATCH = 100, 100, 1 << 17
_TOKENS_AHEAD = 2  # This many tokens after the blank help to choose the candidates.


def has_blank(text: str) -> bool:
    return ("_" in text or "＿" in text) and bool(re.search(_BLANK, text))


def fill(model: NextTokenModel, text: str, top: int) -> Completions:
    """Rank words for the blank. The end of the sentence is scored only if the text is finished."""
    before, after, *others = re.split(_BLANK, " ".join(text.splitlines()))
    if others:
        raise NextwordError(f"The text has {len(others) + 1} blanks. Leave one at a time.")
    after, is_finished = _ending(model, after.rstrip())
    rank = _rank_words if model.tokenizer.splits_words else _rank_tokens
    return rank(model, before, after, is_finished, top)


def _ending(model: NextTokenModel, after: str) -> tuple[str, bool]:
    """Return the text to score after the blank, and whether the sentence ends there."""
    if after.endswith(end := SPECIAL_TOKENS[END]):
        return after.removesuffix(end).rstrip(), True
    marks = _closing_marks(after)
    if marks and not any(marks[-1] in model.vocabulary[last] for last in model.ids_of(after)[-1:]):
        # In a corpus without punctuation, the end of the sentence stands for its closing marks.
        characters = (token for token in model.vocabulary if len(token) == 1)
        if not any(map(_closing_marks, characters)):
            after = after.removesuffix(marks)
    return after, bool(marks)


def _closing_marks(text: str) -> str:
    """Return the punctuation at the end of a text, if Unicode's rules end a sentence there."""
    marks = "".join(takewhile(lambda each: unicodedata.category(each)[0] in "PZ", reversed(text)))
    if not marks:
        return ""
    from icu4py.breakers import SentenceBreaker

    sentences = list(SentenceBreaker(f"A{marks[::-1]} A", ""))
    return marks[::-1] if len(sentences) > 1 else ""


def _rank_tokens(
    model: NextTokenModel, before: str, after: str, is_finished: bool, top: int
) -> Completions:
    """Fill the blank with one token."""
    left, right = map(model.ids_of, (before, after))
    known = np.concatenate([left, right])
    model.warn_if_mostly_unknown(int(np.count_nonzero(known == UNKNOWN)), len(known))
    if (reach := model.reach) is not None:  # Tokens further away score the same for every word.
        is_finished &= len(right) < reach
        left, right = left[max(len(left) - reach, 0) :], right[:reach]
    sentence = np.concatenate([left, [END], right, [END]]).astype(np.int32)
    scored = slice(len(left), None if is_finished else -1)
    affordable = (_TOKENS_TO_SCORE_IF_SLOW if model.is_slow else _TOKENS_TO_SCORE) // len(sentence)
    count = max(top, _FEWEST_TRIED, affordable)
    # A quick model can try so many tokens that the left side alone is enough to choose them.
    ahead = sentence[scored][1:] if model.is_slow else right[:0]
    ids = END + 1 + largest(_fits(model, model.state_after(before), ahead)[END + 1 :], count)

    def score(part: slice) -> Doubles:
        sentences = np.tile(sentence, (len(ids[part]), 1))
        sentences[:, len(left)] = ids[part]
        log_probs = model.score_sentences(sentences.ravel()).reshape(sentences.shape)
        totals: Doubles = log_probs[:, scored].sum(1)
        return totals

    parts = slices(len(ids), _TOKENS_PER_BATCH // len(sentence) + 1)
    log_probs = np.concatenate([np.empty(0), *model.map_blocks(score, parts, None, True)])
    return [(model.vocabulary[ids[at]], share) for at, share in _best(log_probs, top)]


def _fits(model: NextTokenModel, state: State, ahead: Ids) -> Doubles:
    """Estimate the log-probability of each token together with the first few that follow it."""
    with np.errstate(divide="ignore"):
        log_probs: Doubles = np.log(model.next_probabilities(state), dtype=np.float64)
    if len(ahead):
        log_probs += model.estimate_after_each(state, ahead[:_TOKENS_AHEAD])
    return log_probs


def _rank_words(
    model: NextTokenModel, before: str, after: str, is_finished: bool, top: int
) -> Completions:
    """Fill the blank with a word of one or more characters or subwords."""
    count = max(top, _SEARCHED_WORDS)
    if _is_word(before[-1:]) or _is_word(after[:1]):
        words = _single_pieces(model, before, after, 10 * count)  # Nothing marks a word's end.
    elif after or is_finished:
        # Single subwords are most of the common words, so a slow model needs fewer others.
        has_few = model.is_slow and not model.tokenizer.is_character_level
        searched = max(top, count // 4) if has_few else count
        found = search_pieces(model, model.tokenizer.normalise(before), searched)
        words = [word for word, _ in found] + _single_pieces(model, before, after, count // 4)
    else:  # Nothing follows to mark the word's end, but the search allows for that.
        return search_pieces(model, model.tokenizer.normalise(before), top)

    def score(block: Block) -> Doubles:
        scores = model.score_block(block)
        is_scored = (scores.ids != END) | is_finished
        return scores.by_record(np.where(is_scored, scores.token_log_probs, 0))

    words = list(dict.fromkeys(words))
    texts = [before + word + after for word in words]
    blocks = [record_block(texts, "line", keep_blank=True)] if texts else []
    log_probs = np.concatenate([np.empty(0), *model.map_blocks(score, blocks, None, True)])
    return [(words[at], share) for at, share in _best(log_probs, top)]


def _single_pieces(model: NextTokenModel, before: str, after: str, count: int) -> list[str]:
    """Return the words among the `count` pieces that best fit between both sides."""
    if before[-1:] == " " and not model.tokenizer.is_character_level:
        before = before[:-1]  # A subword carries the space before it.
    ahead = model.ids_of("a" + after)[len(model.ids_of("a")) :]
    ids = largest(_fits(model, model.state_after(before), ahead), count)
    words = (model.pieces.spellings[token].strip() for token in ids if token > END)
    return [word for word in words if _is_word(word)]


def _is_word(text: str) -> bool:
    return bool(text) and all(unicodedata.category(each)[0] in "LMN" for each in text)


def _best(log_probs: Doubles, top: int) -> list[tuple[int, float]]:
    if not np.isfinite(log_probs).any():
        log.warning("The model gives this sentence no probability, whatever the word.")
        return []
    shares = np.exp(log_probs - np.logaddexp.reduce(log_probs))
    return [(at, float(shares[at])) for at in largest(shares, top).tolist() if shares[at]]
