import random
import textwrap

import numpy as np
import pytest

import nextword
from helpers import same_arrays
from nextword.records.sentences import sentences_in, unwrapped

PARAGRAPHS = [
    ["Dr. Smith met J. K. Rowling in the U.S. on Monday.", 'She said "Hi. Bye." and left!', "Why?"],
    ["Am 3. Mai kam z. B. Prof. Müller mit dem Zug.", "Er ging bzw. lief ca. 3 km und ist da."],
    ["La Sra. Pérez y el Dr. García llegaron.", "Es muy tarde."],
    ["यह घर है।", "वह बड़ा है।"],
    ["Open https://a.org/s?Q=1 or File.PDF now."],
    ["A heading"],
]
SENTENCES = [sentence for paragraph in PARAGRAPHS for sentence in paragraph]
LINES = list(map(" ".join, PARAGRAPHS))


def test_sentences_in_several_languages():
    assert list(map(sentences_in, LINES)) == PARAGRAPHS
    assert sentences_in("他说：“你好。再见。”然后走了！好吗？") == [
        "他说：“你好。再见。”",
        "然后走了！",
        "好吗？",
    ]


@pytest.mark.parametrize("block_bytes", [7, 1 << 19])
def test_training_cuts_paragraphs_however_they_are_laid_out(write, block_bytes, monkeypatch):
    monkeypatch.setattr("nextword.storage.files.BLOCK_BYTES", block_bytes)
    expected = nextword.train_ngram(lines=SENTENCES)
    wrapped = "\n\n".join(textwrap.fill(line, 55) for line in LINES)
    for given in (
        {"lines": LINES},
        {"lines": wrapped.split("\n")},
        {"lines": [{"text": wrapped}], "field": "text"},
        {"corpus": write("a.txt", "\n".join(LINES))},
        {"corpus": write("wrapped.txt", wrapped)},
    ):
        assert same_arrays(nextword.train_ngram(**given, unit="sentence"), expected)


def test_the_model_remembers_it_and_still_answers_each_line(write, tmp_path):
    nextword.train_ngram(lines=LINES, unit="sentence").save(tmp_path / "m.nw")
    model, plain = nextword.load(tmp_path / "m.nw"), nextword.train_ngram(lines=SENTENCES)
    assert model.evaluate(lines=LINES).sentences == len(SENTENCES)
    expected = [plain.log_probs(paragraph).sum() for paragraph in PARAGRAPHS]
    np.testing.assert_allclose(model.log_probs(LINES), expected)
    np.testing.assert_allclose(list(map(model.log_prob, LINES)), expected)
    (scores,) = model.score(write("a.txt", "\n".join(["", *LINES, ""])))
    np.testing.assert_allclose(scores.log_probs()[1:], expected)
    assert model.predict("Why? La") == plain.predict("La")
    assert [each.text for each in model.surprises("Why? Es muy\n")] == [
        "Why",
        "?",
        "",
        " Es",
        " muy",
        "\n",
    ]
    assert str(model).endswith("words, sentences")
    assert all(model.generate(seed=seed) == plain.generate(seed=seed) for seed in range(20))


def test_training_points_to_it_when_lines_hold_several_sentences(caplog):
    nextword.train_ngram(lines=SENTENCES * 30)
    nextword.train_ngram(lines=LINES * 30, unit="sentence")
    nextword.train_vectors(lines=LINES * 30, epochs=1)
    assert "--unit sentence" not in caplog.text
    for lines in (LINES, ["我们喜欢学习。他们也是。"]):
        caplog.clear()
        nextword.train_ngram(lines=lines * 30)
        assert "--unit sentence" in caplog.text


def test_separate_lines_are_not_taken_for_a_wrapped_paragraph():
    for line in (
        "Stocks rally as inflation cools in the euro zone\n",
        "so we went there and then we came back again\n",
    ):
        assert "".join(unwrapped([line * 3])) == line * 3


def test_any_text_is_cut_without_loss():
    rng = random.Random(0)
    for _ in range(3000):
        text = "".join(
            rng.choices(
                [*'aB1é字И.?。… "“”(\xa0\u2009\u3000\u0301\ud800😀', " der ", " и ", "Dr"], k=12
            )
        )
        assert "".join("".join(sentences_in(text)).split()) == "".join(text.split())


def test_unwrapping_loses_nothing_and_does_not_depend_on_the_blocks(monkeypatch):
    monkeypatch.setattr("nextword.records.sentences._MAX_WRAPPED_CHARACTERS", 200)
    rng = random.Random(0)
    for _ in range(300):
        lines = [
            rng.choice(["", "a" * 45, "a" * 45, "b" * 50 + ".", "c"]) + "\n"
            for _ in range(rng.randint(1, 20))
        ]
        whole, by_line = ("".join(unwrapped(texts)) for texts in (["".join(lines)], lines))
        assert list(filter(None, whole.split("\n"))) == list(filter(None, by_line.split("\n")))
        assert whole.split() == "".join(lines).split()
        assert whole.endswith("\n")
