import numpy as np
import pytest

import nextword
import reference
from helpers import (
    assert_normalised,
    assert_same_entries,
    entries_of,
    random_sentences,
    same_arrays,
)
from nextword import NextwordError


@pytest.mark.parametrize("prune", [[0, 1], [0, 0, 1, 3], [2]])
def test_count_pruning_matches_the_reference(sentences, prune, tmp_path, monkeypatch):
    monkeypatch.setattr("nextword.ngram.estimate.counting.rows_per_shard", lambda _: 300)
    monkeypatch.setattr("nextword.ngram.trie.subset._NODES_PER_RUN", 37)
    model = nextword.train_ngram(lines=sentences, order=4, prune=prune)
    expected = reference.kneser_ney(
        [line.split() for line in sentences], 4, lambda gram, n: n > prune[: len(gram)][-1]
    )
    assert_same_entries(entries_of(model, tmp_path), expected)


@pytest.mark.parametrize("smoothing", ["kneser-ney", "katz"])
@pytest.mark.parametrize("threshold", [1e-5, 1e-3])
def test_entropy_pruning_matches_the_reference(smoothing, threshold, tmp_path, monkeypatch):
    monkeypatch.setattr("nextword.ngram.transform.frequencies._ROUNDS_PAST_THE_ORDER", 100)
    lines = random_sentences(2, 80, 25)
    model = nextword.train_ngram(lines=lines, order=4, smoothing=smoothing)
    whole, pruned = entries_of(model, tmp_path), model.prune(threshold=threshold)
    expected = reference.entropy_pruned(whole, 4, threshold)
    assert len(expected) < len(whole)
    assert_same_entries(entries_of(pruned, tmp_path), expected, 1e-3)
    assert_normalised(pruned, lines)


@pytest.mark.parametrize("smoothing", ["kneser-ney", "witten-bell", "none"])
def test_pruning_to_a_size(sentences, smoothing, tmp_path):
    model = nextword.train_ngram(lines=sentences, order=5, smoothing=smoothing)
    for size in (400, 2000):
        pruned = model.prune(size=size)
        assert 0.95 * size <= sum(pruned.info()["ngrams"]) <= size
        assert_normalised(pruned, sentences)
        grams = entries_of(pruned, tmp_path).keys()
        assert all({gram[1:], gram[:-1]} <= grams for gram in grams if len(gram) > 1)
    assert same_arrays(pruned, model.prune(size=2000, threads=1))
    whole = model.prune(size=10**9)
    assert whole.log_probs(sentences) == pytest.approx(model.log_probs(sentences))


@pytest.mark.parametrize("name", ["cmu-cambridge-100", "mitlm-small", "quicklm-turtle"])
def test_other_tools_files_keep_their_scores_when_nothing_is_lost(data, name):
    model = nextword.load(data / "arpa" / f"{name}.arpa")
    lines = np.random.default_rng(0).choice(list(model.vocabulary)[3:], (50, 4)).tolist()
    merged = nextword.mix([model, model], [0.5, 0.5], merge=True)
    for same in (model.quantize(16), model.prune(threshold=0), merged):
        assert same.log_probs(lines) == pytest.approx(model.log_probs(lines), rel=0.02)


def test_entropy_pruning_beats_count_pruning_at_equal_size(data):
    train, test = data / "ptb/train.txt", data / "ptb/valid.txt"
    by_count = nextword.train_ngram(train, tokenizer="whitespace", prune=[0, 2])
    pruned = nextword.train_ngram(train, tokenizer="whitespace").prune(
        size=sum(by_count.trie.sizes)
    )
    assert pruned.evaluate(test).perplexity < by_count.evaluate(test).perplexity


def test_a_bigram_that_ends_in_the_start_symbol_upsets_no_weight(write):
    lines = [
        "-99 <s> 0",
        "-0.30103 </s> 0",
        "-0.30103 a 0",
        "\\2-grams:",
        "-99 <s> <s>",
        "-0.30103 <s> a",
    ]
    arpa = "\n".join(["\\data\\", "ngram 1=3", "ngram 2=2", "\\1-grams:", *lines, "\\end\\\n"])
    model = nextword.load(write("model.arpa", arpa))
    for same in (model.prune(threshold=0), nextword.mix([model, model], [0.5, 0.5], merge=True)):
        assert same.log_prob("") == pytest.approx(np.log(0.5))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either"),
        ({"size": 9, "threshold": 0.1}, "either"),
        ({"size": 9}, "no n-gram but single words"),
        ({"threshold": 10}, "no n-gram but single words"),
        ({"threshold": -1}, "from 0 up"),
    ],
)
def test_a_pruning_that_leaves_nothing_is_refused(model, options, message):
    with pytest.raises(NextwordError, match=message):
        model.prune(**options)


@pytest.mark.parametrize("smoothing", ["kneser-ney", "katz", "additive", "none"])
@pytest.mark.parametrize(("bits", "tolerance"), [(5, 0.03), (8, 0.002), (16, 1e-9)])
def test_a_quantised_model_is_close(sentences, smoothing, bits, tolerance, tmp_path, monkeypatch):
    monkeypatch.setattr("nextword.ngram.transform.quantizing._NODES_PER_PART", 40)
    model = nextword.train_ngram(lines=sentences[:500], order=4, smoothing=smoothing)
    model.quantize(bits).save(tmp_path / "small.nw")
    small = nextword.load(tmp_path / "small.nw")
    assert small.info()["quantized_bits"] == bits
    assert np.array_equal(
        np.isinf(small.log_probs(sentences)), np.isinf(model.log_probs(sentences))
    )
    lines = sentences[:500] if smoothing == "none" else sentences
    expected = model.evaluate(lines=lines).perplexity
    assert small.evaluate(lines=lines).perplexity == pytest.approx(expected, rel=tolerance)
    word, probability = small.predict("w0 w1", top=1)[0]
    assert np.log(probability) == pytest.approx(
        small.token_log_probs(["w0", "w1", word])[2].log_prob, 1e-4
    )


def test_a_quantised_model_is_smaller_and_exports_what_it_holds(model, sentences, tmp_path):
    small = model.quantize(8)
    assert len(small.trie.records) < 0.7 * len(model.trie.records)
    entries = entries_of(small, tmp_path)
    assert len({entries[gram][0] for gram in entries if len(gram) == 2}) <= 256
    copy = nextword.load(tmp_path / "model.arpa")
    assert np.array_equal(copy.log_probs(sentences), small.log_probs(sentences))
    with pytest.raises(NextwordError, match="4 to 16 bits"):
        model.quantize(1)
    with pytest.raises(NextwordError, match="quantise last"):
        small.prune(size=900)
