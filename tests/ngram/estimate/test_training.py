import math
import random
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

import nextword
import reference
from helpers import assert_same_entries, entries_of, random_sentences, same_arrays
from nextword.ngram.estimate import counting
from nextword.ngram.trie import sorting


def assert_matches_reference(lines, order, tmp_path):
    model = nextword.train_ngram(lines=lines, order=order, tokenizer="whitespace")
    expected = reference.kneser_ney([line.split() for line in lines], order)
    assert_same_entries(entries_of(model, tmp_path), expected)
    return model


@pytest.mark.parametrize("order", [1, 2, 3, 4, 5, 6, 20])
def test_matches_the_reference_estimator(sentences, order, tmp_path):
    model = assert_matches_reference([*sentences, "w1 <unk> w2"], order, tmp_path)
    assert model.info()["discounts"][min(order, 3) - 1] != [0.5, 1, 1.5] or order == 1


@pytest.mark.parametrize("seed", range(25))
def test_tiny_corpora_match_the_reference(seed, tmp_path):
    rng = random.Random(seed)
    lines = random_sentences(seed, count=rng.randint(1, 12), words=rng.randint(1, 6))
    assert_matches_reference(lines, rng.randint(1, 9), tmp_path)


def test_hand_worked_bigrams():
    # Continuation counts: a 1, b 1, c 1, </s> 2. Half of the mass goes to five tokens alike.
    model = nextword.train_ngram(lines=["a b", "a c"], order=2)
    unigram_b = (1 - 0.5) / 5 + 0.5 / 5
    assert dict(model.predict("a"))["b"] == pytest.approx((1 - 0.5) / 2 + 0.5 * unigram_b)


@pytest.mark.parametrize("shards", [7, 500])
def test_shards_and_threads_change_nothing(model, sentences, shards, monkeypatch):
    tokens = model.info()["corpus"]["tokens"]
    monkeypatch.setattr(counting, "rows_per_shard", lambda _: tokens // shards + 1)
    monkeypatch.setattr("nextword.storage.files.BLOCK_BYTES", 300)
    monkeypatch.setattr("nextword.ngram.trie.traversal._CONTEXTS_PER_BATCH", 17)
    for threads in (1, 5):
        other = nextword.train_ngram(
            lines=sentences, order=4, tokenizer="whitespace", threads=threads
        )
        assert same_arrays(model, other)


def test_a_common_word_spreads_over_shards():
    pairs = np.stack([np.full(9000, 5), np.arange(9000) % 1000], axis=1).astype(np.int32)
    counts = np.bincount(pairs[:, 0], minlength=1000)
    shards = sorting.split_into_shards(pairs.ravel(), 2, counts, 1000, 2)
    assert max(map(len, shards)) < 1100
    assert sorted(np.concatenate(shards)) == list(range(9000))


@pytest.mark.parametrize("vocabulary_size", [3, 200, 70_000, 2**31 - 1])
@pytest.mark.parametrize("width", [1, 2, 5, 21])
def test_rows_sort_as_numpy_sorts_them(vocabulary_size, width):
    rng = np.random.default_rng(width)
    rows = rng.choice(rng.integers(vocabulary_size, size=4), (3000, width + 1)).astype(np.int32)
    expected = np.lexsort(rows[:, :width].T[::-1])
    assert np.array_equal(sorting.sorted_order(rows, width, vocabulary_size), expected)


def test_one_long_line_is_used_in_full(write):
    words = random.Random(0).choices("abcdefg", k=700_000)
    model = nextword.train_ngram(write("long.txt", " ".join(words)), order=2)
    assert model.info()["corpus"] == {"sentences": 1, "tokens": 700_001, "unknown": 0}
    share = Counter(pairwise(words))["a", "b"] / words.count("a")
    assert dict(model.predict("a"))["b"] == pytest.approx(share, rel=1e-3)


def test_penn_treebank_gives_the_published_perplexity(data):
    model = nextword.train_ngram(data / "ptb/train.txt", order=5, tokenizer="whitespace")
    result = model.evaluate(data / "ptb/test.txt")
    assert (result.tokens, result.perplexity) == (82_430, pytest.approx(141.186, rel=1e-4))


def test_wikipedia_gives_kenlms_counts_and_perplexity(data):
    model = nextword.train_ngram(data / "wiki/en-train.txt", order=5, tokenizer="whitespace")
    assert model.info()["ngrams"] == [249_058, 4_088_130, 10_336_110, 13_583_280, 14_222_854]
    result = model.evaluate(data / "wiki/en-test.txt")
    assert math.isclose(result.perplexity, 448.0331, rel_tol=1e-5)
    assert math.isclose(result.perplexity_without_oov, 388.5410, rel_tol=1e-5)
