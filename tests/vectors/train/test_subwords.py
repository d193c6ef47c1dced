import random

import numpy as np
import pytest

import nextword
from nextword.text.tokens import Tokens
from nextword.vectors.subwords import Lengths
from nextword.vectors.train.composition import parts_of

QUICK = {"dim": 16, "epochs": 5, "sample": 0, "threads": 1, "char_ngrams": (3, 6)}


def inflected(stems, endings=("", "s", "ed", "er")):
    rng = random.Random(0)
    return [
        " ".join(stem + ending for ending in rng.choices(endings, k=8))
        for stem in rng.choices(stems, k=900)
    ]


def fnv(text):
    state = 2166136261
    for byte in text.encode():
        state = (state ^ (byte | 0xFFFFFF00 * (byte > 127))) * 16777619 % 2**32
    return state


def ngrams_of(word, least, most):
    marked = f"<{word}>"
    spans = [(at, at + n) for at in range(len(marked)) for n in range(least, most + 1)]
    return [marked[a:b] for a, b in spans if b <= len(marked) and marked[a:b] not in "<>"]


@pytest.mark.parametrize(("least", "most"), [(1, 2), (3, 6), (5, 5)])
def test_hashes_follow_the_formula(least, most):
    words = ["a", "where", "café", "电脑", "🙂ok"]
    hashes, bounds = Lengths(least, most, False).hashes_of(Tokens.of(words))
    for word, own in zip(words, np.split(hashes, bounds[1:-1]), strict=True):
        assert own.tolist() == list(map(fnv, ngrams_of(word, least, most)))


def test_parts_that_share_a_row_belong_to_the_same_words():
    rng = random.Random(0)
    words = list({"".join(rng.choices("abc", k=rng.randint(1, 7))): 0 for _ in range(200)})
    parts, hashes, rows = parts_of(Tokens.of(words), Lengths(2, 4, False))
    owners = {row: [row] for row in range(len(words))}
    for ngram_hash, row in zip(hashes.tolist(), rows.tolist(), strict=True):
        counts = (list(map(fnv, ngrams_of(word, 2, 4))).count(ngram_hash) for word in words)
        own = [at for at, count in enumerate(counts) for _ in range(count)]
        assert owners.setdefault(row, own) == own
    np.testing.assert_allclose(np.add.reduceat(parts.shares, parts.bounds[:-1]), 1, rtol=1e-5)


@pytest.mark.parametrize("method", ["skipgram", "cbow"])
@pytest.mark.parametrize("loss", ["negative", "hierarchical"])
def test_an_unseen_form_is_near_its_stem(method, loss, tmp_path):
    lines = inflected(["walk", "paint", "climb"])
    nextword.train_vectors(lines=lines, method=method, loss=loss, **QUICK).save(tmp_path / "v.nw")
    vectors = nextword.load(tmp_path / "v.nw")
    assert all(word.startswith("paint") for word, _ in vectors.most_similar("painting", topn=4))
    pairs = ["walking walks 9", "climbing climber 8", "walking painting 1"]
    assert vectors.evaluate(lines=pairs).coverage == 1


def test_one_chinese_character_is_enough():
    lines = [line + " 。" for line in inflected("电河", ("水", "流", "力"))]
    vectors = nextword.train_vectors(lines=lines, tokenizer="whitespace", **QUICK)
    assert {word[0] for word, _ in vectors.most_similar("电脑", topn=3)} == {"电"}


@pytest.mark.parametrize("had_subwords", [True, False])
def test_init_starts_from_the_same_vectors(had_subwords):
    own = {} if had_subwords else {"char_ngrams": None}
    base = nextword.train_vectors(lines=inflected(["walk", "paint"]), **QUICK | own)
    further = nextword.train_vectors(lines=inflected(["climb"]), init=base, rate=1e-9, **QUICK)
    np.testing.assert_allclose(further[base.index_to_key], base.vectors, atol=1e-4)
    assert "climbing" in further


@pytest.mark.parametrize("method", ["skipgram", "cbow"])
@pytest.mark.parametrize("threads", [1, 8])
def test_words_that_share_most_of_their_ngrams_do_not_diverge(method, threads):
    rng = random.Random(0)
    starts = rng.choices(range(0, 2000, 20), k=4000)
    lines = [
        " ".join(f"product_item_{at + rng.randrange(20):06}" for _ in range(9)) for at in starts
    ]
    own = {"method": method, "threads": threads, "tokenizer": "whitespace"}
    vectors = nextword.train_vectors(lines=lines, **QUICK | own)
    assert vectors.losses[-1] < 0.7 * 6 * np.log(2)  # Untrained, each of six targets costs log 2.
