"""Training through a scratch folder gives the model that training in memory gives."""

import errno
import os
import random
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import nextword
from helpers import command, random_sentences, same_arrays
from nextword.core import memory
from nextword.ngram.estimate.memory_budget import MemoryBudget
from nextword.ngram.formats.listing import words_of
from nextword.ngram.options import Smoothing
from nextword.ngram.trie import count_codes
from nextword.ngram.trie.columns import CHILD, PROB, WORD
from nextword.ngram.trie.packed import Trie, _lay_out

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's limits")


@pytest.fixture
def spilled(monkeypatch, tmp_path):
    """Trains with tasks of so many items, and sees that the scratch folder is left empty."""

    def train(size, **options):
        with monkeypatch.context() as patch:
            patch.setattr(MemoryBudget, "holds", lambda *_: False)
            patch.setattr(MemoryBudget, "id_bytes", 4 * size)
            patch.setattr(
                "nextword.ngram.estimate.on_disk.runner.TaskRunner.task_size", lambda *_: size
            )
            return nextword.train_ngram(scratch=tmp_path, **options)

    yield train
    assert not list(tmp_path.iterdir())


def assert_same_model(first, second):
    assert first.info() == second.info()
    assert same_arrays(first, second)


@pytest.mark.parametrize("prune", [(), (0, 1), (1, 1, 2)])
@pytest.mark.parametrize("smoothing", Smoothing.__args__)
def test_every_smoothing(spilled, sentences, smoothing, prune):
    options = {"lines": sentences, "order": 4, "smoothing": smoothing, "prune": prune}
    assert_same_model(spilled(700, **options), nextword.train_ngram(**options))


@pytest.mark.parametrize("seed", range(40))
def test_sections_may_end_anywhere(spilled, seed):
    rng = random.Random(seed)
    lines = random_sentences(seed, count=rng.randint(1, 12), words=rng.randint(1, 6))
    options = {
        "lines": lines * rng.choice([1, 1, 3]) + lines[:1],
        "order": rng.randint(1, 9),
        "tokenizer": rng.choice(["whitespace", "whitespace", "chars"]),
    }
    if options["order"] > 2 and seed % 3 == 0:
        options["prune"] = [0, 0, rng.randint(1, 3)]
    assert_same_model(spilled(rng.randint(4, 40), **options), nextword.train_ngram(**options))


def test_one_line_many_times_is_shared_out_evenly(spilled, monkeypatch):
    from nextword.ngram.estimate.on_disk import counting

    sizes, sort = [], counting.sorted_order
    monkeypatch.setattr(counting, "sorted_order", lambda *a: sizes.append(len(a[0])) or sort(*a))
    options = {"lines": ["a a a a a a b"] * 3000, "order": 3}
    assert_same_model(spilled(1000, **options), nextword.train_ngram(**options))
    assert len(sizes) == 24
    assert max(sizes) < 1400


def test_positions_past_the_narrow_type(model, sentences, spilled, monkeypatch):
    """With 8 bits in place of 32, this corpus and each of its orders is past the limit."""
    pruned = model.prune(size=2000)
    monkeypatch.setattr("nextword.core.arrays.NARROW_INDEX", np.uint8)
    assert min(model.trie.sizes[1:]) > 256
    options = {"lines": sentences, "order": 4, "tokenizer": "whitespace"}
    assert_same_model(nextword.train_ngram(**options), model)
    assert_same_model(spilled(900, **options), model)
    assert_same_model(model.prune(size=2000), pruned)


@linux_only
def test_a_trie_with_more_than_two_to_the_32_ngrams(tmp_path):
    """In a sparse file, of which only the last records are written."""
    words, bigrams, trigrams = 1000, (1 << 32) + 10, (1 << 33) + 7
    sizes = [words, bigrams, trigrams]
    records = np.memmap(tmp_path / "sparse", np.uint8, "w+", shape=_lay_out(sizes, None)[1])
    trie = Trie(sizes, np.asarray(records))
    trie.write(0, WORD, 0, np.arange(words))
    trie.write(0, CHILD, words - 1, np.array([bigrams - 2, bigrams]))
    trie.write(1, WORD, bigrams - 2, np.array([5, 700]))
    trie.write(1, CHILD, bigrams - 1, np.array([trigrams - 3, trigrams]))
    trie.write(2, WORD, trigrams - 3, np.array([4, 80, 900]))
    trie.write(2, PROB, trigrams - 3, np.array([11, 22, 33]))
    bigram = trie.find(1, np.array([words - 1]), np.array([700], np.int32))
    trigram = trie.find(2, bigram, np.array([80], np.int32))
    assert (bigram[0], trigram[0]) == (bigrams - 1, trigrams - 2)
    assert trie.gather(2, PROB, trigram) == [22]
    assert words_of(trie, 2, slice(trigrams - 1, trigrams)).T.tolist() == [[words - 1, 700, 900]]
    (tmp_path / "sparse").unlink()


def test_large_counts_do_not_wrap():
    counts = np.array([0, 1, 2**29 - 1, 2**29, 2**32 + 5, 10**11, count_codes.LARGEST_COUNT])
    trie = Trie([len(counts)])
    trie.write(0, PROB, 0, count_codes.codes_of(counts))
    found = count_codes.counts_of(trie.read(0, PROB, 0, len(counts)))
    assert found[:4].tolist() == counts[:4].tolist()
    np.testing.assert_allclose(found, counts, rtol=4e-6)


def test_a_corpus_past_the_limit_is_refused(sentences, monkeypatch):
    monkeypatch.setattr("nextword.ngram.estimate.train.LARGEST_COUNT", 1000)
    with pytest.raises(nextword.NextwordError, match="up to 1,000 tokens"):
        nextword.train_ngram(lines=sentences)


def test_too_small_a_cap_names_one_that_works(model, sentences):
    def unread():
        raise AssertionError
        yield

    with pytest.raises(nextword.NextwordError, match="--memory is 10M") as refusal:
        nextword.train_ngram(lines=unread(), memory="10M")
    least = re.search(r"at least --memory (\w+)", str(refusal.value))[1]
    other = nextword.train_ngram(lines=sentences, order=4, tokenizer="whitespace", memory=least)
    assert_same_model(other, model)


@pytest.mark.parametrize(("length", "count"), [(1, 10**9), (1000, 30_000)])
def test_a_vocabulary_past_the_cap_is_refused(length, count):
    with pytest.raises(nextword.NextwordError, match="too little for the vocabulary"):
        nextword.train_ngram(lines=(f"{n:0{length}}" for n in range(count)), memory="210M")


@pytest.mark.parametrize("size", ["", "big", "400", "-1G", "1e3M", -5, float("nan")])
def test_a_size_that_cannot_be_read(size):
    with pytest.raises(nextword.NextwordError, match="such as 400M"):
        nextword.train_ngram(lines=["a"], memory=size)


def test_sizes_as_people_write_them():
    sizes = ["1.5G", "1536M", "1536 MiB", "1.5gb", 1536 << 20]
    assert set(map(memory.bytes_of, sizes)) == {1536 << 20}
    assert memory.bytes_of("50%") == memory.usable() // 2


@pytest.mark.parametrize(
    ("membership", "limited"),
    [("0::/jobs/one", "jobs/memory.max"), ("4:memory:/host/a", "memory/memory.limit_in_bytes")],
)
def test_a_container_limit_counts(membership, limited, write, tmp_path, monkeypatch):
    write("groups/jobs/one/memory.max", "max\n")
    write(f"groups/{limited}", "300000000\n")
    monkeypatch.setattr(memory, "_MEMBERSHIP", write("cgroup", f"7:cpu:/\n{membership}\n"))
    monkeypatch.setattr(memory, "_GROUPS", tmp_path / "groups")
    assert MemoryBudget.of(nextword.NgramOptions()).cap == 225_000_000


@pytest.mark.parametrize("files_before", [0, 3, 40, 150])
def test_a_full_disk_is_named_and_nothing_is_left(spilled, sentences, files_before, monkeypatch):
    opened, real_open = [], Path.open

    def open_until_full(path, *arguments, **keywords):
        if arguments == ("xb",) and (opened.append(path) or len(opened) > files_before):
            raise OSError(errno.ENOSPC, "No space left on device")
        return real_open(path, *arguments, **keywords)

    monkeypatch.setattr(Path, "open", open_until_full)
    with pytest.raises(
        nextword.NextwordError, match=r"scratch files in .* No space left.*--scratch"
    ):
        spilled(500, lines=sentences)


@linux_only
@pytest.mark.slow
def test_a_model_larger_than_the_memory_allowed(data, tmp_path):
    """The system refuses these processes any more private memory than the model's file has."""
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))

    path, corpus = tmp_path / "wiki.nw", data / "wiki/en-train.txt"
    small = ["--tokenizer", "whitespace", "--threads", 2]
    limited = {"preexec_fn": limit, "env": os.environ | {"OPENBLAS_NUM_THREADS": "1"}}
    trained = command("train", "ngram", corpus, "-o", path, *small, **limited)
    assert "To stay within 300M" in trained.stderr
    assert list(tmp_path.iterdir()) == [path]
    assert path.stat().st_size > 400 << 20
    assert (
        "448.03" in command("eval", path, data / "wiki/en-test.txt", *small[2:], **limited).stdout
    )
    assert same_arrays(nextword.load(path), nextword.train_ngram(corpus, tokenizer="whitespace"))
