import numpy as np
import pytest

import nextword
from nextword import NextwordError


@pytest.mark.parametrize("order", [1, 2, 4])
@pytest.mark.parametrize("left", ["", "w3", "w0 w2 w1 w0 w3"])
@pytest.mark.parametrize("right", ["", "w0 w1", "w0 w1 w0", "w0 w1 w0 w2 w5"])
def test_words_rank_by_the_whole_sentence(sentences, order, left, right):
    parts = [nextword.train_ngram(lines=sentences, order=each) for each in (order, 1)]
    model = parts[0] if left else nextword.mix(parts, [0.9, 0.1])
    words = list(model.vocabulary)[3:]
    probabilities = np.exp(model.log_probs([f"{left} {word} {right}" for word in words]))
    expected = dict(zip(words, probabilities / probabilities.sum(), strict=True))
    found = model.predict(f"{left} ___ {right} </s>", top=5)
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


@pytest.mark.parametrize("blank", ["_ _ _", "_ _ _ _ _", "__ __", "＿＿＿", "＿\u3000＿\u3000＿"])
def test_other_ways_to_write_a_blank(blank, model):
    assert model.predict(f"w3 {blank} w0") == model.predict("w3 ___ w0")


@pytest.mark.parametrize("text", ["w0 _ _", "w0 a_ _ _b", "w0 __init__ __"])
def test_what_is_no_blank(text, model):
    assert model.predict(text) == model.guesses(model.state_after(text), 10)


@pytest.mark.parametrize(
    ("text", "word"), [("わたしは___べます", "た"), ("ฉันกิน___ลา", "ป"), ("ฉันกิ___ปลา", "น")]
)
def test_a_blank_may_touch_any_script_without_spaces(text, word):
    lines = ["わたしはたべます", "ฉันกินปลา", *["わたしはのみます", "ฉันกินข้าว"] * 3]
    assert nextword.train_ngram(lines=lines, tokenizer="chars").predict(text)[0][0] == word


@pytest.mark.parametrize("tokenizer", ["words", "chars", "subword"])
@pytest.mark.parametrize("mark", [".", "?”", " ।", "。", "؟"])
def test_only_closing_punctuation_finishes_a_text(mark, tokenizer):
    lines = [f"they opened their books today{mark}"] * 9 + [f"they opened their minds{mark}"] * 3
    model = nextword.train_ngram(lines=lines, order=12, tokenizer=tokenizer)
    assert model.predict("they opened their ___")[0][0] == "books"
    assert model.predict("they opened ___ books")[0][0] == "their"
    assert model.predict(f"they opened their ___{mark} ")[0][0] == "minds"


@pytest.mark.parametrize("tokenizer", ["whitespace", "words", "chars", "subword"])
@pytest.mark.parametrize("ending", [".", " !", " </s>"])
def test_a_corpus_without_punctuation(ending, tokenizer):
    lines = ["they opened their books today"] * 9 + ["they opened their minds"] * 3
    model = nextword.train_ngram(lines=lines, order=12, tokenizer=tokenizer)
    assert model.predict("they opened their ___")[0][0] == "books"
    assert model.predict(f"they opened their ___{ending}")[0][0] == "minds"
    assert model.predict(f"they opened ___ minds{ending}") == model.predict(
        "they opened ___ minds </s>"
    )


@pytest.mark.parametrize("mark", [",", ")", "、"])
def test_other_punctuation_leaves_a_text_unfinished(mark):
    lines = [f"we saw books{mark} too"] * 9 + [f"we saw minds{mark}"] * 3
    assert nextword.train_ngram(lines=lines).predict(f"we saw ___{mark}")[0][0] == "books"


def test_an_abbreviation_keeps_its_full_stop():
    lines = ["he joined acme corp."] * 2 + ["he joined the army"] * 5
    model = nextword.train_ngram(lines=lines, tokenizer="whitespace")
    assert model.predict("he joined ___ corp.")[0][0] == "acme"


def test_a_blank_at_the_end_is_the_next_word(model, sentences):
    for line in sentences[:20]:
        found = [word for word, _ in model.predict(f"{line} ___", 3)]
        following = dict(model.predict(line, len(model.vocabulary)))
        expected = sorted((p for word, p in following.items() if word != "</s>"), reverse=True)
        assert [following[word] for word in found] == pytest.approx(expected[:3])
