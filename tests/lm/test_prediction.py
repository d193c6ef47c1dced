import math
import random
from collections import Counter

import numpy as np
import pytest

import nextword
from nextword.lm.options import SamplingOptions
from nextword.lm.sampling import largest, sample

STORY = [
    "The students opened their books, and read.",
    "The students opened their books, and read.",
    "The students opened their bottles.",
    "They don't open their minds (ever).",
]


def contexts(sentences):
    rng = random.Random(0)
    for sentence in rng.sample(sentences, 30):
        words = sentence.split()
        yield " ".join(words[: rng.randint(0, len(words))])
        yield " ".join(rng.choices([*words, "novel"], k=3))


def test_probabilities_sum_to_one(model, sentences):
    for context in contexts(sentences):
        predictions = dict(model.predict(context, top=10_000, allow_unknown=True))
        assert predictions.keys() == set(model.vocabulary) - {"<s>"}
        assert sum(predictions.values()) == pytest.approx(1, abs=1e-5)


def test_the_quick_list_is_the_top_of_the_distribution(model, sentences):
    for context in contexts(sentences):
        whole, quick = model.predict(context, top=10_000), model.predict(context, top=25)
        assert [p for _, p in quick] == pytest.approx([p for _, p in whole[:25]], rel=1e-5)
        assert len(dict(quick)) == 25
        for token, probability in quick[::6]:
            line = context if token == "</s>" else f"{context} {token}"
            scored = model.token_log_probs(line)[len(context.split())]
            assert math.log(probability) == pytest.approx(scored.log_prob)


def test_unknown_is_offered_only_on_request():
    model = nextword.train_ngram(lines=["a <unk> b"] * 9 + ["a c"], order=2)
    assert model.predict("a", top=1, allow_unknown=True)[0][0] == "<unk>"
    assert {token for token, _ in model.predict("a")} == {"a", "b", "c", "</s>"}
    assert not any("<" in model.generate(seed=seed, temperature=3) for seed in range(40))
    assert model.generate("a", temperature=0, allow_unknown=True) == "a <unk> b"


@pytest.mark.parametrize("tokenizer", ["words", "chars", "subword"])
def test_completing_a_word(tokenizer):
    model = nextword.train_ngram(lines=STORY * 5, tokenizer=tokenizer, order=8, lowercase=True)
    words, shares = zip(*model.predict("The students opened their Bo", complete=True), strict=True)
    assert words[:2] == ("books", "bottles")
    assert all(word.startswith("bo") for word in words)
    assert 0.9 < sum(shares) < 1 + 1e-6
    assert model.predict("their bo\nThe st", complete=True)[0][0] == "students"
    assert model.predict("They don'", complete=True)[0][0] == "don't"
    assert model.predict("The students ", complete=True)[0][0] == "opened"


def test_nothing_completes_an_unseen_start(model):
    assert model.predict("w0 zz", complete=True) == []


@pytest.mark.parametrize("tokenizer", ["words", "whitespace", "subword"])
def test_generated_text_reads_naturally(tokenizer):
    model = nextword.train_ngram(lines=STORY * 5, tokenizer=tokenizer, order=8)
    for prompt in ("", "The students", "The students "):
        assert model.generate(prompt, temperature=0) == STORY[0]
    assert model.generate("They", top_k=1) == STORY[3]
    assert model.generate("The Martians", max_tokens=0) == "The Martians"


def test_chinese_is_generated_without_spaces():
    model = nextword.train_ngram(lines=["我们喜欢学习中文，他们也喜欢。"] * 5)
    assert model.predict("我们", top=1)[0][0] == "喜欢"
    assert model.generate("我们", temperature=0) == "我们喜欢学习中文，他们也喜欢。"


def test_characters_go_on_past_a_line_end():
    model = nextword.train_ngram(lines=["a b"] * 5, tokenizer="chars")
    assert model.generate(temperature=0, max_tokens=9) == "a b\na b\na"


def test_a_seed_repeats_a_text(model):
    texts = [model.generate(seed=seed) for seed in (1, 1, 2, 3, 4)]
    assert texts[0] == texts[1]
    assert len(set(texts)) > 2


@pytest.mark.parametrize("levels", [1, 3, 50, 10**6])
def test_the_largest_are_those_of_a_stable_sort(levels):
    rng = np.random.default_rng(levels)
    for size in (0, 1, 40, 511, 513, 5000):
        values = rng.integers(0, levels, size).astype(np.float32) ** 4
        values[-1:] *= 2
        for count in (1, 2, 12, 200, 6000):
            expected = np.argsort(-values, kind="stable")[:count]
            assert largest(values, count).tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [0.2, 0.5, 0.2, 0.1]),
        ({"temperature": 0.5}, [4 / 34, 25 / 34, 4 / 34, 1 / 34]),
        ({"temperature": 1e-30}, [0, 1, 0, 0]),
        ({"top_p": 0.85}, [2 / 9, 5 / 9, 2 / 9, 0]),
        ({"top_p": 0.6}, [2 / 7, 5 / 7, 0, 0]),
        ({"top_p": 0}, [0, 1, 0, 0]),
    ],
)
def test_sampling_follows_the_weights(options, expected):
    places, weights = [0, 511, 512, 1999], np.zeros(2000, np.float32)
    weights[places] = 0.2, 0.5, 0.2, 0.1
    rng, settings = np.random.default_rng(0), SamplingOptions(**options)
    drawn = Counter(sample(weights, settings, rng) for _ in range(4000))
    assert drawn.keys() <= set(places)
    assert [drawn[place] / 4000 for place in places] == pytest.approx(expected, abs=0.025)


def test_streams_can_be_read_in_any_order(model):
    streams = list(model.stream_many(140, "w0", seed=4))
    backwards = ["w0" + "".join(pieces) for pieces in reversed(streams)]
    assert backwards[::-1] == model.generate_many(140, "w0", seed=4)
    # A text that may never end is drawn alone, and is the same.
    limited, unlimited = (
        model.generate_many(5, seed=4, temperature=0.9, max_tokens=most) for most in (1000, 10**9)
    )
    assert limited == unlimited
