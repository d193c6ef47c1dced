import random

import numpy as np
import pytest
from rapidfuzz.distance import OSA

import nextword
from nextword.jit.kernels import kernel
from nextword.tasks.correct.lexicon import ANY_CASE, NEW, Lexicon
from nextword.tasks.correct.misspelling import edit_cost, letters_of, replacement_costs, sounds_of
from nextword.tasks.correct.search import BEAM, MOST_CANDIDATES, CandidateSearch, SearchLimits
from nextword.text.tokens import Tokens


@kernel
def align_each(written, meant, replacements, table, costs):
    for entry in range(len(costs)):
        costs[entry] = edit_cost(written, 0, meant, entry, replacements, table, np.inf)


def edit_costs(written, meant):
    costs, letters = np.empty(len(meant)), (letters_of([written], True), letters_of(meant, False))
    align_each(*letters, replacement_costs(), np.empty((20, 20)), costs)
    return costs


def slip_cost(written, meant):
    return edit_costs(written, [meant])[0]


def test_likely_slips_cost_less():
    assert slip_cost("word", "word") == 0
    assert (
        slip_cost("leter", "letter") < slip_cost("lettr", "letter") < slip_cost("etter", "letter")
    )
    assert slip_cost("teh", "the") < slip_cost("txe", "the")
    same, doubled, inner, first = edit_costs("leter", ["leter", "letter", "letger", "bleter"])
    assert 0 == same < doubled < inner < first
    swapped, replaced = edit_costs("teh", ["the", "txh"])
    assert swapped < replaced
    accented, other = edit_costs("cafe", ["café", "cafx"])
    assert accented < other
    assert accented < slip_cost("café", "cafe")


def test_words_that_sound_alike_share_a_code():
    alike = ["their there", "nock knock", "sope soap", "wach watch", "fone phone", "a eau"]
    codes = sounds_of(Tokens.of(" ".join(alike).split())).reshape(-1, 2)
    assert (codes[:, 0] == codes[:, 1]).all()
    assert len(set(codes[:, 0])) == len(alike)


def test_no_near_word_is_overlooked():
    rng = random.Random(0)
    words = ["".join(rng.choices("aáb'hsя", k=rng.randint(1, 8))) for _ in range(1200)]
    corpus = [word for word in words[:1000] for _ in range(rng.randint(1, 9))]
    lexicon = Lexicon(nextword.train_ngram(lines=corpus, order=1, tokenizer="whitespace"))
    known, asked = list(lexicon.words), words[900:]
    limits = SearchLimits(*(np.full(len(asked), limit) for limit in (len(known), 3, 12.0, -17.0)))
    near = CandidateSearch(lexicon).near(asked, limits)
    for word, entries, scores in zip(asked, near.entries, near.scores, strict=True):
        costs = edit_costs(word, known)
        wanted = lexicon.log_priors[ANY_CASE, :-1] - costs
        is_near = np.array([0 < OSA.distance(word, other) <= 3 for other in known])
        wanted = np.sort(wanted[is_near & (costs < 12) & (wanted > -17)])[::-1][:MOST_CANDIDATES]
        wanted = wanted[wanted > wanted.max(initial=-np.inf) - BEAM]
        assert (scores[entries != NEW][: len(wanted)] >= wanted - 1e-9).all()
        assert near.costs[asked.index(word)][entries != NEW] == pytest.approx(
            costs[entries[entries != NEW]]
        )
    assert (near.entries != NEW).sum() > 1000
