import numpy as np
import pytest

import nextword
from nextword import NextwordError


def test_words_rank_by_the_whole_sentence(model):
    words = list(model.vocabulary)[3:]
    probabilities = np.exp(model.log_probs([f"w3 {word} w0 w1" for word in words]))
    expected = dict(zip(words, probabilities / probabilities.sum(), strict=True))
    found = model.predict("w3 ___ w0 w1", top=5)
    assert [share for _, share in found] == pytest.approx(sorted(expected.values())[::-1][:5])
    assert all(share == pytest.approx(expected[word]) for word, share in found)


@pytest.mark.parametrize("tokenizer", ["words", "chars", "subword"])
def test_what_follows_decides(tokenizer):
    lines = ["I put my fork down."] * 3 + ["I put a spoon up.", "I put_____it"] * 9
    model = nextword.train_ngram(lines=lines, order=8, tokenizer=tokenizer)
    assert model.predict("I put ___ fork down.")[0][0] == "my"
    assert model.predict("I put ____ spoon up.")[0][0] == "a"
    with pytest.raises(NextwordError, match="2 blanks"):
        model.predict("___ put ___")


def test_chinese_needs_no_spaces():
    model = nextword.train_ngram(lines=["我喜欢学习", "我讨厌下雨", "我讨厌考试"])
    assert model.predict("我___学习")[0][0] == "喜欢"
    model = nextword.train_ngram(lines=["我爱学习", "我怕下雨", "我怕考试"], tokenizer="chars")
    assert model.predict("我___学习")[0][0] == "爱"
