"""What a label adds to a hypothesis's score: the model, the length bonus and the hotwords.

An unfinished word is scored as the likeliest word that starts like it, or else as an unknown word.
That estimate is replaced by the model's score when the word ends.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nextword.core.arrays import Array, Ints
from nextword.jit.hashing import mix
from nextword.jit.intrinsics import signed, unsigned
from nextword.jit.kernels import helper
from nextword.ngram.lookup import Tables, advance_by_word
from nextword.ngram.trie.columns import ABSENT
from nextword.tasks.decode.hotwords import Automaton, next_state
from nextword.tasks.decode.lexicon import (
    IS_IN_PIECE,
    NEW_WORD_LOG_PROB,
    SPACE,
    STANDS_ALONE,
    SpellingTree,
    find_prefix,
    spelled_with,
)
from nextword.text.vocabulary import END, UNKNOWN

Record = Any
"""One item of a structured array. Changing it changes the array."""

HYPOTHESIS = np.dtype(
    [
        # The probability of the paths that end in a blank, and in a label. Both include `added`.
        ("after_blank", np.float64),
        ("after_label", np.float64),
        ("added", np.float64),  # This is the score apart from the recogniser's.
        ("estimate", np.float64),  # This is the part of `added` that is for the unfinished word.
        ("log_prob", np.float64),  # This is the model's, for the finished tokens.
        (
            "text",
            np.int64,
        ),  # These three are hashes: of the text, its last tokens, and its last word.
        ("recent", np.int64),
        ("spelling", np.int64),
        ("word", np.int32),
        ("letters", np.int32),
        ("state", np.int32),
        ("hotword_state", np.int32),
        ("label", np.int32),
        ("node", np.int32),
        ("is_listed", np.bool_),  # This tells whether a known word starts like the unfinished one.
        ("follows_space", np.bool_),
    ],
    align=True,
)
TRANSITION = np.dtype(
    [("key", np.int64), ("log_prob", np.float64), ("state", np.int64)], align=True
)

_LEAST_LOG_PROB, _LEAST_WEIGHTED = (
    -300.0,
    -40.0,
)  # No token is impossible, so the beam never empties.
_SPACE = ord(" ")


class Scorer(NamedTuple):
    tables: Tables
    lexicon: SpellingTree
    hotwords: Automaton
    weight: float
    length_bonus: float
    unknown_cost: float
    letter_cost: float
    hotword_bonus: float


class ModelStates(NamedTuple):
    """The model's contexts that the search has reached, and a cache of the steps between them."""

    contexts: Ints
    """A row ends with a hash of the rest."""
    used: Ints
    transitions: Array
    forgetting: int
    """Hypotheses are kept apart until they have had 64 / `forgetting` tokens in common."""


@helper
def add_label(scorer: Scorer, states: ModelStates, hypothesis: Record, label: int) -> None:
    lexicon = scorer.lexicon
    if lexicon.pieces[label] != ABSENT:
        hypothesis["text"] = spelled_with(hypothesis["text"], -label)
        _add_token(scorer, states, hypothesis, lexicon.pieces[label], scorer.length_bonus)
    for at in range(lexicon.bounds[label], lexicon.bounds[label + 1]):
        letter, role = lexicon.letters[at], lexicon.roles[at]
        if role == SPACE:
            _end_word(scorer, states, hypothesis)
            add_space(scorer, hypothesis)
            continue
        if role == STANDS_ALONE:
            _end_word(scorer, states, hypothesis)
        # A space counts only between two words, so paths that differ in other spaces are merged.
        if hypothesis["follows_space"] and hypothesis["text"]:
            hypothesis["text"] = spelled_with(hypothesis["text"], _SPACE)
            if lexicon.space != ABSENT:
                _add_token(scorer, states, hypothesis, lexicon.space, scorer.length_bonus)
        hypothesis["text"], hypothesis["follows_space"] = (
            spelled_with(hypothesis["text"], letter),
            False,
        )
        _match_hotwords(scorer, hypothesis, letter)
        if role != IS_IN_PIECE:
            _add_letter(scorer, hypothesis, letter)
        if role == STANDS_ALONE:
            _end_word(scorer, states, hypothesis)


@helper
def end_text(scorer: Scorer, states: ModelStates, hypothesis: Record) -> None:
    _end_word(scorer, states, hypothesis)
    add_space(scorer, hypothesis)
    hypothesis["added"] -= (
        scorer.hotword_bonus * scorer.hotwords.advanced[hypothesis["hotword_state"]]
    )
    _add_token(scorer, states, hypothesis, signed(END), 0.0)


@helper
def future_of(states: ModelStates, hypothesis: Record) -> int:
    """A hash of all that the rest of a hypothesis's score depends on."""
    spelling = (
        hypothesis["spelling"]
        if hypothesis["is_listed"] or states.forgetting < 64
        else signed(hypothesis["letters"])
    )
    small = (signed(hypothesis["hotword_state"]) << 32) | (hypothesis["label"] + 1)
    return mix(
        states.contexts[hypothesis["state"], -1] ^ hypothesis["recent"] ^ mix(spelling ^ mix(small))
    )


@helper
def add_space(scorer: Scorer, hypothesis: Record) -> None:
    if not hypothesis["follows_space"]:
        hypothesis["follows_space"] = True
        _match_hotwords(scorer, hypothesis, _SPACE)


@helper
def _match_hotwords(scorer: Scorer, hypothesis: Record, letter: int) -> None:
    automaton, before = scorer.hotwords, signed(hypothesis["hotword_state"])
    if len(automaton.letters) > 1:
        after = hypothesis["hotword_state"] = next_state(automaton, before, letter)
        words = automaton.earned[after] + automaton.advanced[after] - automaton.advanced[before]
        hypothesis["added"] += scorer.hotword_bonus * words


@helper
def _add_letter(scorer: Scorer, hypothesis: Record, letter: int) -> None:
    hypothesis["spelling"], hypothesis["word"] = (
        spelled_with(hypothesis["spelling"], letter),
        ABSENT,
    )
    hypothesis["letters"] += 1
    log_prob, prefixes = _spelling_log_prob(scorer, hypothesis), scorer.lexicon.prefixes
    if hypothesis["is_listed"]:
        entry = prefixes[find_prefix(prefixes, hypothesis["spelling"])]
        hypothesis["is_listed"] = entry["key"] != 0
        if entry["key"]:
            log_prob, hypothesis["word"] = max(log_prob, entry["best"]), entry["word"]
    estimate = scorer.weight * log_prob + scorer.length_bonus
    hypothesis["added"] += estimate - hypothesis["estimate"]
    hypothesis["estimate"] = estimate


@helper
def _spelling_log_prob(scorer: Scorer, hypothesis: Record) -> float:
    return float(-scorer.unknown_cost - scorer.letter_cost * hypothesis["letters"])


@helper
def _end_word(scorer: Scorer, states: ModelStates, hypothesis: Record) -> None:
    """Of words that differ only in case, take the one that fits the context best."""
    if not hypothesis["letters"]:
        return
    chosen, word, best = signed(UNKNOWN), signed(hypothesis["word"]), -math.inf
    extra = scorer.length_bonus - hypothesis["estimate"]
    if word <= UNKNOWN:
        log_prob = NEW_WORD_LOG_PROB if word == UNKNOWN else _spelling_log_prob(scorer, hypothesis)
        extra += scorer.weight * (log_prob + scorer.unknown_cost)
    while word > UNKNOWN:
        log_prob = _transition(scorer, states, hypothesis["state"], word)["log_prob"]
        if log_prob >= best:
            chosen, best = word, log_prob
        word = signed(scorer.lexicon.variants[word])
    _add_token(scorer, states, hypothesis, chosen, extra)
    hypothesis["spelling"] = hypothesis["letters"] = hypothesis["estimate"] = 0
    hypothesis["is_listed"] = True


@helper
def _add_token(
    scorer: Scorer, states: ModelStates, hypothesis: Record, token: int, extra: float
) -> None:
    """Models give `<unk>` anything from 0 to 10%, so only its context's effect on it is used."""
    transition = _transition(scorer, states, hypothesis["state"], signed(token))
    log_prob = max(transition["log_prob"], _LEAST_WEIGHTED)
    if token == UNKNOWN:
        effect = max(transition["log_prob"], _LEAST_LOG_PROB) - scorer.lexicon.unknown_log_prob
        log_prob = min(max(effect, _LEAST_WEIGHTED), 0.0) - scorer.unknown_cost
    hypothesis["added"] += scorer.weight * log_prob + extra
    hypothesis["log_prob"] += transition["log_prob"]
    hypothesis["state"] = transition["state"]
    if states.forgetting < 64:
        kept = unsigned(hypothesis["recent"]) << unsigned(states.forgetting)
        hypothesis["recent"] = signed(kept) ^ mix(hypothesis["spelling"] ^ token)


@helper
def _transition(scorer: Scorer, states: ModelStates, state: int, token: int) -> Record:
    before = states.contexts[state]
    key = mix(before[-1] ^ token) | 1
    transition = states.transitions[(key >> 1) & (len(states.transitions) - 1)]
    if transition["key"] != key:
        after = states.contexts[states.used[0]]
        for at in range(len(after)):
            after[at] = before[at]
        transition["log_prob"] = advance_by_word(scorer.tables, after, token)[0]
        transition["key"], transition["state"] = key, states.used[0]
        digest = 0
        for at in range(len(after) - 1):
            digest = mix(digest ^ after[at])
        after[-1] = digest
        states.used[0] += 1
    return transition
