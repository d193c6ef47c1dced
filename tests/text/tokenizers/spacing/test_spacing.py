import random

import pytest

import nextword
from benchmarks.spacing import sentences_of, surviving
from helpers import same_arrays
from nextword.text.tokenizers.fitting import with_spacing_of
from nextword.text.tokenizers.spacing import sample
from nextword.text.tokenizers.words import WordTokenizer
from nextword.web.suggestions import suggestions

LINES = [
    "AT&T paid the U.S. Army $3.50 for it, e.g. in C++ or C#.",
    "Write to me@example.org or see https://example.org/a?b=1 today.",
    "At -5 °C, f(x) takes .5 s.",
    "वह घर जाती है।",
    "该电影于2015年8月上映，导演是约翰·史密斯。",
    "Il dit\xa0: «\u202fc’est l’été\u202f»\u202f!",
    '“I don’t,” she said; "I can\'t" - a-b -c d- e.',
    "    x  = y[0]\t# use <s> here",
    "ฉันกินข้าว ทุกวัน 図書館で食べる。",
]
PIECES = [*"ab.,'’\"“”()-&+/:1", "don’t", "it's", "U.S.", "我们", "。", "กิน", "है", "🇧🇷", "א"]
GAPS = ["", "", "", " ", " ", "  ", "\xa0", "\u202f", "\t", "\u200b", "\u200f "]


def joined(tokenizer, text):
    return "".join(tokenizer.render(tokenizer.tokenize(text)))


@pytest.mark.parametrize("line", LINES)
def test_a_model_of_one_line_writes_it_back(line, tmp_path):
    nextword.train_ngram(lines=[line]).save(tmp_path / "model.nw")
    model = nextword.load(tmp_path / "model.nw")
    assert model.generate(temperature=0) == line
    pieces = list(model.stream(temperature=0))
    for count in range(1, len(pieces)):
        assert model.generate("".join(pieces[:count]), temperature=0) == line


def test_any_random_line_is_written_back():
    rng = random.Random(0)
    for _ in range(400):
        line = "".join(rng.choice(GAPS) + rng.choice(PIECES) for _ in range(rng.randint(1, 60)))
        assert joined(with_spacing_of(WordTokenizer(), [line]), line) == line


@pytest.mark.parametrize(
    ("corpus", "new"),
    [
        (["Oui\xa0! C’est «\xa0bon\xa0».", "Non\xa0?"], "L’eau est «\xa0froide\xa0»\xa0!"),
        (['He said "yes" to it.', 'A "b", c.'], 'They wrote "no" and "never", too.'),
        (["a , b ( c ) d ."], "e ( f ) g , h ."),
        (["我们 喜欢 学习 。"], "他们 学习 中文 。"),
        (["a,b,c,d"], "e,f g"),
        (["<b>so</b><i>very</i><br>nice day"], "<i>one</i><br>two more words"),
    ],
)
def test_spacing_carries_over_to_new_words(corpus, new):
    assert joined(with_spacing_of(WordTokenizer(), corpus), new) == new


@pytest.mark.parametrize(
    "text",
    [
        "“Wait,” she said (twice): 'it costs $5, or 10%!' Why?",
        "वह घर जाती है। ठीक है।",
        "他在2015年读了《史记》，很喜欢。",
        "ฉันกินปลาทุกวัน",
    ],
)
def test_a_model_without_learned_spacing_writes_the_usual_way(text):
    assert joined(WordTokenizer(), text) == text


def test_the_sample_is_bounded_and_depends_only_on_the_corpus(monkeypatch, write):
    rng = random.Random(0)
    lines = [
        "".join(rng.choice(PIECES) + rng.choice(GAPS) for _ in range(rng.randint(1, 40)))
        for _ in range(1500)
    ]
    path = write("corpus.txt", "\n".join(lines))
    unbounded = nextword.train_ngram(path, order=2)
    monkeypatch.setattr(sample, "MOST_BYTES", 5000)
    whole = nextword.train_ngram(path, order=2, threads=1)
    assert len(whole.tokenizer.spacing.rules) < min(5000, len(unbounded.tokenizer.spacing.rules))
    assert same_arrays(nextword.train_ngram(lines=lines, order=2), whole)
    monkeypatch.setattr("nextword.storage.files.BLOCK_BYTES", 700)
    assert same_arrays(nextword.train_ngram(path, order=2, threads=3), whole)
    backwards = nextword.train_ngram(lines=lines[::-1], order=2)
    assert backwards.tokenizer.spacing == whole.tokenizer.spacing


def test_a_mixture_knows_the_spacing_of_every_part():
    models = [nextword.train_ngram(lines=[line]) for line in (LINES[0], LINES[4])]
    tokenizer = nextword.mix(models, [0.5, 0.5]).tokenizer
    assert [joined(tokenizer, line) for line in (LINES[0], LINES[4])] == [LINES[0], LINES[4]]


def test_a_translator_is_spaced_as_its_targets():
    pytest.importorskip("torch")
    pairs = [("Yes! No! Well!", "Oui\xa0!")] * 4
    model = nextword.train_seq2seq(lines=pairs, tokenizer="words", epochs=1, hidden=8, threads=1)
    assert joined(model.tokenizer, "Yes!") == "Yes\xa0!"


@pytest.mark.parametrize(
    ("line", "typed", "result"),
    [
        (0, "AT ", "AT&"),
        (1, "Write to me@exa", "Write to me@example.org "),
        (3, "वह घर जा", "वह घर जाती "),
        (4, "该电影于", "该电影于2015"),
        (5, "Il dit ", "Il dit\xa0: "),
        (6, "“I do", "“I don’t "),
        (6, "“I don’", "“I don’t "),
        (8, "ฉันกิน", "ฉันกินข้าว"),
        (8, "ฉันกินข้", "ฉันกินข้าว"),
    ],
)
def test_suggestions_are_spaced_as_the_corpus(line, typed, result):
    best = suggestions(nextword.train_ngram(lines=[LINES[line]]), typed, 1)[0]
    assert (typed[: len(typed) - best.delete] + best.insert).rstrip() == result.rstrip()


@pytest.mark.parametrize("tokenizer", ["words", "chars"])
def test_completion_keeps_a_word_with_vowel_signs_whole(tokenizer):
    model = nextword.train_ngram(lines=[LINES[3]] * 5, tokenizer=tokenizer)
    assert model.predict("वह घर जा", complete=True)[0][0] == "जाती"


def test_surprises_show_the_text_as_typed():
    model = nextword.train_ngram(lines=["iyi don't"], lowercase=True)
    assert [each.text for each in model.surprises("İyi don’t x")] == ["İyi", " don’t", " x", "\n"]


@pytest.mark.slow
def test_learned_spacing_beats_the_usual_one_on_held_out_wikipedia(data):
    with (data / "wiki/en-train.raw.txt").open(encoding="utf-8") as file:
        lines = file.readlines(5_000_000)
    learned = nextword.train_ngram(lines=lines[1000:], order=1).tokenizer
    sentences = sentences_of(lines[:1000], "en")
    assert surviving(learned, sentences)[0] > surviving(WordTokenizer(), sentences)[0] > 0.9
