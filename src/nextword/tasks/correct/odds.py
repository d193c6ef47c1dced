"""The log-odds that an edit is right, against the text as written: a weighted sum of evidence.

A pure noisy channel would add the log-probabilities with weights of 1 and -1. It does harm, because
every model is too sure of itself on text unlike its corpus. So the weights come from logistic
regression, with large and small models, on the texts of `benchmarks.spelling --tuning`. Some
are then adjusted on those texts, because harm is worse than a missed slip.
"""

import math

import numpy as np

from nextword.core.arrays import Array, Doubles
from nextword.tasks.correct.edits import JOIN, Edits
from nextword.tasks.correct.history import REMEMBERED_WORDS, RecentText
from nextword.tasks.correct.lexicon import ANY_CASE, NEW, Lexicon
from nextword.tasks.correct.new_words import NewWordScores
from nextword.tasks.correct.passage import Passage
from nextword.text.hash_table import keys_of

Evidence = dict[str, Array]
"""The values of some features, with one item for each edit."""

# The columns are: replace a known word, replace a new one, split a known word, split a new one,
# and join two words.
# fmt: off
WEIGHTS = {
    "bias":               ( 1.15,  8.10, -2.50,  7.30, -1.60),
    # The edit
    "prior of meant":     ( 0.74,  0.70,  1.23,  0.71,  1.04),
    "commoner half":      ( 0.00,  0.00,  0.00,  0.49,  0.00),
    "misspelling cost":   (-0.83, -0.73,  0.00,  0.00,  0.00),
    "sounds alike":       ( 0.30,  0.40,  0.00,  0.00,  0.00),
    "common homophones":  ( 0.52,  0.00,  0.00,  0.00,  0.00),
    "context":            ( 0.77,  0.54,  0.78,  0.57,  0.44),
    "extreme context":    (-0.22, -0.20,  0.00,  0.00,  0.00),
    # The chance that the written word is right
    "prior of written":   (-0.54,  0.00, -1.07,  0.00, -0.56),
    "very rare":          ( 0.56,  0.00,  0.46,  0.00,  0.00),
    "new halves":         ( 0.00,  0.00,  0.00,  0.00,  7.25),
    "character model":    ( 0.00, -0.22,  0.00, -0.28, -0.49),
    "affix model":        ( 0.00, -0.22,  0.00, -0.27,  0.00),
    "small vocabulary":   ( 0.00, -1.40, -1.80, -2.00, -3.00),
    "length":             (-0.41,  0.00,  0.00,  0.28,  0.20),
    "shortness":          (-0.94, -1.01,  0.00,  0.00,  0.00),
    "name":               (-0.98, -3.26, -1.14, -2.15,  0.00),
    "prior of name":      ( 0.00,  0.24,  0.00,  0.00,  0.00),
    "acronym":            ( 0.00, -1.34,  0.00, -1.22,  0.00),
    "first word":         (-1.05, -1.68,  0.00, -0.20,  0.00),
    "inner capital":      ( 0.00,  0.00,  0.00,  3.27,  0.00),
    "camel case":         ( 0.00,  0.00,  0.00, -2.18,  0.00),
    "apostrophe":         (-1.96,  0.00,  0.00,  0.00,  0.00),
    "hyphenated":         ( 0.00, -2.49,  0.00,  0.00,  0.00),
    "quoted":             (-4.58, -3.99,  0.00, -5.74,  0.00),
    "new neighbours":     ( 0.00, -0.59,  0.00,  0.00,  0.00),
    # The text at hand
    "rate of slips":      ( 0.80,  1.30,  0.90,  1.35,  0.90),
    "rate of new words":  ( 0.29, -0.45,  0.00,  0.00,  0.00),
    "written recurs":     (-0.39, -1.09, -0.12, -2.23,  0.00),
    "meant recurs":       ( 0.19,  0.33,  0.00,  0.00,  0.52),
    "pairs recur":        ( 0.55,  1.03,  0.00,  0.00,  0.00),
}
# fmt: on

# These are log-probabilities of words.
_COMMON, _TYPICAL, _VERY_RARE = -10.0, -11.0, -13.0
_EXTREME_GAIN, _SHORT_WORD = 5.0, 4
_USUAL_NEW_RATE, _NEW_RATE_WEIGHT = 0.02, 30
_USUAL_SLIP_RATE, _SLIP_RATE_WEIGHT, _SLIP_RATES = 0.01, 100, (0.003, 0.08)
_MOST_REPEATS = 7  # A writer may also repeat an error, so more repeats prove nothing.


def log_odds(passage: Passage, edits: Edits, evidence: Evidence) -> Doubles:
    """Return the share of the log-odds that this evidence gives."""
    is_new = passage.entries[edits.words] == NEW
    columns = 2 * edits.kinds + (is_new & (edits.kinds != JOIN))
    terms = (np.take(WEIGHTS[name], columns) * values for name, values in evidence.items())
    return sum(terms, np.zeros(len(columns)))


def word_evidence(
    lexicon: Lexicon, passage: Passage, edits: Edits, as_new: NewWordScores
) -> Evidence:
    """Describe each edit, and the words that it would change, without their context."""
    words, spelling, spellings = edits.words, passage.spelling, passage.spellings
    is_join, is_new = edits.kinds == JOIN, passage.entries == NEW

    def over_span(values: Array) -> Array:
        """Add the value of the second word of a join to that of the first."""
        sums: Array = values[words] + values[words + is_join] * is_join.astype(float)
        return sums

    priors = lexicon.log_priors[passage.cases, passage.entries] * ~is_new
    lengths, is_mixed = spellings.lengths[spelling], spellings.is_mixed[spelling[words]]
    is_acronym = passage.is_capitalised & passage.is_capitals & (lengths > 1)
    is_name = (is_acronym | (passage.is_capitalised & ~passage.starts_sentence))[words]
    continues_line = np.diff(passage.lines) == 0
    new_neighbours = np.zeros(len(passage))
    new_neighbours[1:] += is_new[:-1] & continues_line
    new_neighbours[:-1] += is_new[1:] & continues_line
    commonness = np.maximum(np.minimum(edits.log_priors, priors[words]) - _COMMON, 0)
    smallness = math.log(as_new.rate / _USUAL_NEW_RATE)
    return {
        "bias": np.ones(len(words)),
        "prior of meant": edits.log_priors,
        "commoner half": lexicon.token_log_priors[edits.tokens].max(1),
        "misspelling cost": edits.costs,
        "sounds alike": edits.sounds_alike,
        "common homophones": edits.sounds_alike * commonness,
        "prior of written": over_span(priors),
        "very rare": np.maximum(_VERY_RARE - priors[words], 0),
        "new halves": over_span(is_new),
        "character model": over_span(as_new.by_characters[spelling] * is_new),
        "affix model": (as_new.by_either - as_new.by_characters)[spelling[words]],
        "small vocabulary": smallness * np.where(is_join, over_span(is_new), 1),
        "length": over_span(lengths),
        "shortness": np.maximum(_SHORT_WORD - lengths[words], 0),
        "name": is_name,
        "prior of name": is_name * (edits.log_priors - _TYPICAL),
        "acronym": is_acronym[words],
        "first word": passage.is_capitalised[words] & ~is_name,
        "inner capital": is_mixed,
        "camel case": is_mixed & passage.is_capitalised[words],
        "apostrophe": spellings.has_apostrophe[spelling[words]],
        "hyphenated": passage.is_hyphenated[words],
        "quoted": passage.is_quoted[words],
        "new neighbours": new_neighbours[words],
    }


def context_evidence(gains: Doubles) -> Evidence:
    return {"context": gains, "extreme context": np.maximum(gains - _EXTREME_GAIN, 0)}


def text_evidence(
    lexicon: Lexicon, passage: Passage, edits: Edits, recent: RecentText, new_rate: float
) -> Evidence:
    """Describe each edit by what the writer has done so far."""

    def surprise(counts: Array, entries: Array) -> Array:
        """Compare some counts with those that the model expects, as a cache model does."""
        expected = REMEMBERED_WORDS * np.exp(lexicon.log_priors[ANY_CASE, entries])
        ratios: Array = np.log1p(counts / np.where(entries == NEW, 1, expected))
        return ratios

    words, meant = edits.words, keys_of(lexicon.words.tokens.select(edits.entries))
    slip_rates = recent.slip_rates(_USUAL_SLIP_RATE, _SLIP_RATE_WEIGHT).clip(*_SLIP_RATES)
    usual = new_rate / 2  # The other half are names.
    repeats = np.minimum(recent.repeats()[words], _MOST_REPEATS)
    return {
        "rate of slips": np.log(slip_rates[words] / _USUAL_SLIP_RATE),
        "rate of new words": np.log(recent.new_word_rates(usual, _NEW_RATE_WEIGHT)[words] / usual),
        "written recurs": surprise(repeats, passage.entries[words]),
        "meant recurs": surprise(recent.counts(meant, words), edits.entries),
        "pairs recur": recent.pairs_seen(meant, words),
    }
