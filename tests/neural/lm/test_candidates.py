"""A neural model chooses the words to try in a blank from both sides."""

import random

import numpy as np
import pytest

import nextword
from nextword.lm import blanks


@pytest.fixture(scope="module")
def lines():
    rng = random.Random(0)
    common = [f"he likes the w{rng.randrange(30)} report" for _ in range(3000)]
    return rng.sample([*common, *["he likes the merrill lynch report"] * 30], 3030)


@pytest.fixture(scope="module", params=["train_rnn", "train_window"])
def neural(request, lines):
    return getattr(nextword, request.param)(lines=lines, epochs=3, hidden=32, dropout=0)


def test_a_word_that_only_the_right_side_suggests(neural, lines, monkeypatch):
    monkeypatch.setattr(blanks, "_FEWEST_TRIED", 5)
    monkeypatch.setattr(blanks, "_TOKENS_TO_SCORE_IF_SLOW", 0)
    for model in (neural, nextword.Mixture([neural, nextword.train_ngram(lines=lines)])):
        assert "merrill" not in dict(model.predict("he likes the", 5))
        assert model.predict("he likes the ___ lynch report", 1)[0][0] == "merrill"


@pytest.mark.parametrize("ahead", ["lynch", "lynch report", "w1 w1 novel"])
def test_the_estimate_is_exact_for_a_small_vocabulary(ahead, neural):
    state, ids = neural.state_after("he likes"), neural.ids_of(ahead)
    tokens = range(len(neural.vocabulary))
    expected = [neural.advance(state, np.array([token, *ids]))[0][1:].sum() for token in tokens]
    np.testing.assert_allclose(neural.estimate_after_each(state, ids), expected, atol=1e-3)
