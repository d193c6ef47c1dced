import random

import numpy as np
import pytest
from rapidfuzz.distance import OSA

import nextword
from nextword import NextwordError
from nextword.tasks.correct.lexicon import MOST_CANDIDATES, WORD, Lexicon
from nextword.tasks.correct.misspelling import edit_costs
from nextword.text.vocabulary import Vocabulary

TEXT = [
    "We ate a piece of cake.",
    "They hope for peace and quiet.",
    "It is better than that, and then we left.",
    "Don't read the letter.",
] * 200


@pytest.fixture(scope="module")
def english():
    return nextword.train_ngram(lines=TEXT, order=3)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("  We ate a peice  of\tcake!\r\n", "  We ate a piece  of\tcake!\r\n"),
        ("They hope for peice and quiet.", "They hope for peace and quiet."),
        ("It is better then that, and then we left.", "It is better than that, and then we left."),
        ("Dont read teh (leter).", "Don't read the (letter)."),
        ("Tehy hope", "They hope"),
    ],
)
def test_context_decides_and_the_rest_is_kept(english, written, meant):
    assert nextword.correct(english, ["", written, meant]) == ["", meant, meant]


def test_what_is_not_prose_is_left_alone(english):
    lines = [
        "read teh@leter.org, http://teh/leter, teh_leter and 3teh",
        "the letter的 你好 😀",
        "Zzyzx!",
        "we're the lEter",
    ]
    assert nextword.correct(english, lines) == lines


def test_options(english, caplog):
    line = ["It is better then taht"]
    assert nextword.correct(english, line, real_words=False) == ["It is better then that"]
    assert nextword.correct(english, line, caution=99) == line
    assert nextword.Corrector(english).changes(["read teh letter"]) == [[(5, 8, "teh", "the")]]
    nextword.correct(english, ["ganz andere Wörter"])
    assert "Most of these words are unknown" in caplog.text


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


def test_no_near_word_is_overlooked():
    rng = random.Random(0)
    spelled = ("".join(rng.choices("aáb'cя", k=rng.randint(1, 9))) for _ in range(400))
    words = [word for word in dict.fromkeys(spelled) if WORD.fullmatch(word)]
    known = words[:150]
    lexicon = Lexicon(Vocabulary.of(known), np.ones(len(known), np.float32))
    compared = 0
    for word in words:
        reach = 1 + (len(word) >= 5) if word in known else 2 + (len(word) >= 7)
        near = {other for other in known if 0 < OSA.distance(word, other) <= reach}
        found = set(lexicon.candidates(word).words)
        assert found <= near
        assert len(found) == min(len(near), MOST_CANDIDATES)
        compared += 0 < len(near) < MOST_CANDIDATES
    assert compared > 50


def test_mistakes_are_refused(english):
    with pytest.raises(NextwordError, match="in a list"):
        nextword.correct(english, "a line")
    with pytest.raises(NextwordError, match="list of words"):
        nextword.correct(nextword.train_ngram(lines=TEXT, tokenizer="chars"), ["a"])
