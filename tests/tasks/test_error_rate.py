import random
import unicodedata

import pytest

import nextword
from nextword.tasks.error_rate import counted_words, word_errors


@pytest.mark.parametrize(
    ("reference", "hypothesis", "errors", "words"),
    [
        ("The cat sat", "the cat SAT down", 1, 3),
        ("我喜欢 Python 语言。", "我喜爱python语言。", 1, 7),
        ("わたしはまいにちパンをたべます", "わたしはまいにちペンをたべます", 1, 15),
        ("人々はコーヒーを飲む", "人々 は コーヒ を 飲む", 1, 10),
        ("ฉันกินปลา", "ฉัน กิน ปลี", 1, 9),
        ("ใช้ iPhone 15", "ใช้iphone 16", 1, 5),
        ("ກິນເຂົ້າ", "ກິນເຂົາ", 1, 8),
        ("ញ៉ាំ\u200bបាយ", "ញ៉ាំបាយ", 0, 7),
        ("ထမင်းစား", "ထမင်းစာ", 1, 8),
        ("Việt Nam CAFÉ", "vie\u0323\u0302t nam cafe\u0301", 0, 3),
        ("côte", "cote", 1, 1),
        ("나는 밥을 먹는다", unicodedata.normalize("NFD", "나는 빵을 먹는다"), 1, 3),
        ("मैं खाना खाता हूँ", "मैं खाना खाती हूँ", 1, 4),
    ],
)
def test_errors_and_words(reference, hypothesis, errors, words, model):
    result = nextword.rescore(model, {"a": [(hypothesis, 0)]}, {"a": reference}, weight=0).wer
    assert (result.before, result.words) == (pytest.approx(100 * errors / words), words)


def test_encoding_and_spacing_are_never_errors():
    rng = random.Random(0)
    for _ in range(200):
        characters = rng.choices("パがあ語กิລខမ", k=rng.randint(1, 9))
        text = "".join(characters) + " Éñ"
        respaced = "".join(each + rng.choice(["", " ", "\u200b"]) for each in characters) + " Éñ"
        assert len(counted_words(text)) == len(characters) + 1
        assert word_errors(counted_words(text), unicodedata.normalize("NFD", respaced)) == 0
