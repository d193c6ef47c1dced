import math
import random

import pytest

import nextword

PARTS = [
    "The",
    "ΟΔΟΣ",
    "İstanbul",
    "cafe\u0301",
    "café",
    "don't",
    "学生打开",
    "<s>",
    "</s>",
    "<unk>",
    "Straße",
    "so\xadft",
    "😀",
    "$x$",
    ",",
]
GAPS = [" ", " ", " ", "", "  ", "\t", "\xa0", "\n", "\n\n", " \n ", "\r\n", "\r"]


def random_text(seed):
    rng = random.Random(seed)
    return "".join(rng.choice(PARTS) + rng.choice(GAPS) for _ in range(rng.randint(1, 15))) + "end"


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize("tokenizer", ["words", "whitespace", "chars", "subword"])
def test_surprises_spell_the_text_and_add_up_to_its_score(tokenizer, lowercase):
    lines = list(map(random_text, range(5)))
    model = nextword.train_ngram(lines=lines, order=3, tokenizer=tokenizer, lowercase=lowercase)
    for text in map(random_text, range(40)):
        found = model.surprises(text)
        assert "".join(each.text for each in found) == text + "\n"
        mean = math.fsum(each.log_prob for each in found) / len(found)
        assert -mean == pytest.approx(model.evaluate(lines=[text]).cross_entropy)
        assert found[-1].text == "\n"
        assert found[-2].text.endswith("d")


def test_each_token_keeps_its_own_spelling_and_has_guesses():
    model = nextword.train_ngram(lines=["the café opened"], lowercase=True)
    found = model.surprises("THE  Cafe\u0301 shut!", top=2)
    assert [each.text for each in found] == ["THE", "  Cafe\u0301", " shut", "!", "\n"]
    assert [each.oov for each in found] == [False, False, True, True, False]
    assert found[2].guesses == model.predict("the café", top=2)
    assert model.surprises("") == []


@pytest.mark.parametrize("weights", [[1, 0], [0.5, 0.5]])
def test_a_neural_models_guesses_come_in_batches_but_are_the_same(model, sentences, weights):
    pytest.importorskip("torch")
    neural = nextword.train_rnn(lines=sentences, tokenizer="whitespace", epochs=1, hidden=16)
    reader = nextword.mix([neural, model], weights) if weights[1] else neural
    words = " ".join(sentences[:12]).split()
    for place, each in enumerate(reader.surprises(" ".join(words), top=3)):
        assert dict(each.guesses) == pytest.approx(dict(reader.predict(words[:place], 3)), rel=1e-4)
    assert place > 32
