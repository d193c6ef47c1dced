import random
import signal

import numpy as np
import pytest

import nextword
from helpers import same_arrays
from nextword.vectors.train import word2vec

QUICK = {"dim": 16, "epochs": 3, "sample": 0, "threads": 1}


def topical(topics, count=1500):
    rng = random.Random(0)
    return [
        " ".join(f"{t}{rng.randrange(8)}" for _ in range(8)) for t in rng.choices(topics, k=count)
    ]


LINES = topical("abcd")


def knows_topics(vectors, topics):
    return all(
        word[0] == topic
        for topic in topics
        for word, _ in vectors.most_similar(f"{topic}0", topn=7)
    )


@pytest.mark.parametrize("method", ["skipgram", "cbow"])
@pytest.mark.parametrize("loss", ["negative", "hierarchical", "softmax"])
def test_every_method_learns_and_its_loss_holds_under_threads(method, loss):
    alone = nextword.train_vectors(lines=iter(LINES), method=method, loss=loss, **QUICK)
    shared = nextword.train_vectors(lines=LINES, method=method, loss=loss, **QUICK | {"threads": 3})
    assert knows_topics(alone, "abcd")
    assert knows_topics(shared, "abcd")
    assert len(alone.losses) == 3
    assert alone.losses[-1] < alone.losses[0]
    assert shared.losses[-1] == pytest.approx(alone.losses[-1], rel=0.03)
    if loss != "negative":  # the best possible: one of eight words
        assert alone.losses[-1] == pytest.approx(np.log(8), rel=0.03)


def test_a_seed_gives_identical_bytes(tmp_path):
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        nextword.train_vectors(lines=LINES, seed=seed, **QUICK).save(tmp_path / name)
    a, b, c = ((tmp_path / name).read_bytes() for name in "abc")
    assert a == b != c


def test_the_end_of_a_long_line_is_learned():
    assert knows_topics(
        nextword.train_vectors(lines=[" ".join(LINES + topical("yz"))], **QUICK), "yz"
    )


@pytest.mark.parametrize(
    ("name", "loss"), [("old.nw", "negative"), ("old.nw", "hierarchical"), ("old.vec", "negative")]
)
def test_continuing_adds_words_and_keeps_the_old(name, loss, tmp_path):
    old = nextword.train_vectors(lines=LINES, loss=loss, **QUICK)
    old.save(tmp_path / name)
    new = nextword.train_vectors(lines=topical("dxy"), init=tmp_path / name, sample=0, epochs=15)
    assert (len(new), new.vector_size, new.info()["options"]["loss"]) == (48, 16, loss)
    assert knows_topics(new, "dxy")
    assert np.array_equal(new["a1"], old["a1"])
    assert not np.array_equal(new["d1"], old["d1"])


def test_continuing_vectors_that_have_special_tokens():
    words = ["a0", "</s>", "zz", "<unk>", "a1"]
    old = nextword.WordVectors(words, np.random.default_rng(0).normal(size=(5, 4)))
    new = nextword.train_vectors(lines=LINES, init=old, rate=1e-9, epochs=1)
    np.testing.assert_allclose(new[words], old.vectors, atol=1e-5)


def test_a_little_new_text_moves_the_old_vectors_little():
    old = nextword.train_vectors(lines=LINES, window=2, **QUICK)
    new = nextword.train_vectors(lines=["a0 b0 c0 d0 a0 c0"] * 2, init=old)
    assert (
        min(old.get_vector(word, norm=True) @ new.get_vector(word, norm=True) for word in old) > 0.8
    )
    assert new.info()["options"]["window"] == 2


def test_a_checkpoint_never_overwrites_another_file(write):
    corpus = write("corpus.txt", "\n".join(LINES))
    with pytest.raises(nextword.NextwordError, match="exists already"):
        nextword.train_vectors(corpus, checkpoint=corpus)


def test_a_wide_window_trains():
    assert np.isfinite(
        nextword.train_vectors(lines=[" ".join(LINES)], window=200, **QUICK).vectors
    ).all()


def test_continuing_starts_from_the_old_loss():
    old = nextword.train_vectors(lines=LINES, **QUICK)
    again = nextword.train_vectors(lines=LINES, init=old, rate=1e-3, **QUICK)
    assert again.losses[0] == pytest.approx(old.losses[-1], rel=0.03)
    assert again.counts.sum() == 2 * old.counts.sum()
    with pytest.raises(nextword.NextwordError, match="have 16 dimensions"):
        nextword.train_vectors(lines=LINES, init=old, dim=32)
    pieces = nextword.train_vectors(lines=LINES, tokenizer="subword", **QUICK)
    with pytest.raises(nextword.NextwordError, match="Leave out --subwords"):
        nextword.train_vectors(lines=LINES, init=pieces, tokenizer="subword", subwords=400)


@pytest.mark.parametrize("own", [{}, {"loss": "hierarchical"}, {"char_ngrams": (2, 3)}])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, None])
def test_a_resumed_run_equals_an_unbroken_one(stop, own, tmp_path, monkeypatch):
    unbroken = nextword.train_vectors(lines=LINES, **own, **QUICK)
    calls, train_pieces = iter(range(10**6)), word2vec.train_pieces

    def train_then_stop(*arguments):
        if next(calls) == 25:
            if stop is None:  # as kill -9 would, with no chance to save
                raise KeyboardInterrupt
            signal.raise_signal(stop)
        return train_pieces(*arguments)

    monkeypatch.setattr(word2vec, "train_pieces", train_then_stop)
    if stop is None:
        monkeypatch.setattr("nextword.storage.checkpoints.SECONDS_BETWEEN", 0)
    options = QUICK | own | {"checkpoint": tmp_path / "run.nw"}
    with pytest.raises(KeyboardInterrupt):
        nextword.train_vectors(lines=LINES, **options)
    assert len(nextword.load(tmp_path / "run.nw")) == 32

    with pytest.raises(nextword.NextwordError, match="--window was 5 and is now 2"):
        nextword.train_vectors(lines=LINES, resume=True, window=2, **options)
    with pytest.raises(nextword.NextwordError, match="the corpus is different"):
        nextword.train_vectors(lines=LINES[1:], resume=True, **options)
    resumed = nextword.train_vectors(lines=LINES, resume=True, **options)
    assert same_arrays(resumed, unbroken)
    assert resumed.losses == unbroken.losses


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        (["a b a"], {}, "No word reaches --min-count 5.*highest count is 2"),
        (["a a a a a b"], {}, "Fewer than two words"),
        (["a", "b"] * 5, {}, "No word had a neighbour"),
        (LINES, {"rate": 50, "sample": 0}, "diverged.*--rate"),
        (LINES, {"rate": 1e30, "loss": "softmax", "sample": 0}, "diverged"),
        (LINES, {"vector_size": 9}, "called 'dim'"),
        (LINES, {"resume": True}, "needs checkpoint"),
        ([" ".join(map(str, range(20_001)))], {"loss": "softmax", "min_count": 1}, "20,000 words"),
    ],
)
def test_what_cannot_be_trained(lines, options, message):
    with pytest.raises(nextword.NextwordError, match=message):
        nextword.train_vectors(lines=lines, **options)


def test_raw_chinese(data):
    vectors = nextword.train_vectors(data / "wiki/zh.raw.txt", threads=1)  # so that it repeats
    assert "上海" in dict(vectors.most_similar("北京"))
    assert vectors.evaluate(data / "wordeval/zh-wordsim-240.txt").spearman > 0.3
