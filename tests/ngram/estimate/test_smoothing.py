import math

import numpy as np
import pytest
from nltk import lm

import nextword
import reference
from helpers import assert_normalised, entries_of, random_contexts, random_sentences
from nextword import NextwordError

ON_RAW_COUNTS = ["witten-bell", "katz", "absolute", "additive", "stupid-backoff", "none"]
PROPER = ["kneser-ney", *(name for name in ON_RAW_COUNTS if name != "stupid-backoff")]


def train(lines, smoothing, order=3, **options):
    return nextword.train_ngram(
        lines=lines, order=order, smoothing=smoothing, tokenizer="whitespace", **options
    )


@pytest.mark.parametrize("order", [1, 2, 4])
@pytest.mark.parametrize("smoothing", ON_RAW_COUNTS)
@pytest.mark.parametrize("size", [5, 600])
def test_each_smoothing_is_the_textbooks(sentences, smoothing, order, size, tmp_path):
    lines, options = sentences[:size], {"delta": 0.3} if smoothing == "additive" else {}
    train(lines, smoothing, order, **options).save(tmp_path / "model.nw")
    model = nextword.load(tmp_path / "model.nw")
    textbook = reference.Textbook([line.split() for line in lines], order, smoothing, **options)

    def expected(words):
        known = ("<s>", *(word if word in textbook.words else "<unk>" for word in words))
        return textbook.distribution(known[max(0, len(known) + 1 - order) :])

    for context in random_contexts(lines):
        found = model.next_probabilities(model.state_after(context))
        wanted = [expected(context).get(word, 0) for word in model.vocabulary]
        np.testing.assert_allclose(found, wanted, rtol=2e-4)
        assert model.predict(context, 1, allow_unknown=True)[0][1] == pytest.approx(
            max(wanted), 2e-4
        )
        words = [*(word if word in textbook.words else "<unk>" for word in context), "</s>"]
        whole = math.prod(expected(words[:at])[word] for at, word in enumerate(words))
        assert math.exp(model.log_prob(" ".join(context))) == pytest.approx(whole, rel=1e-3, abs=0)
    assert model.log_probs(lines).tolist() == list(map(model.log_prob, lines))


@pytest.mark.parametrize("prune", [[], [0, 1], [1, 2, 9]])
@pytest.mark.parametrize("smoothing", PROPER)
@pytest.mark.parametrize("words", [4, 300])
def test_each_proper_smoothing_sums_to_one(smoothing, prune, words):
    lines = [*random_sentences(3, 300, words), "<unk> w0"]
    assert_normalised(train(lines, smoothing, prune=prune), lines)


@pytest.mark.parametrize(
    ("options", "make"),
    [
        ({"smoothing": "none"}, lm.MLE),
        ({"smoothing": "additive", "delta": 0.1}, lambda *a, **k: lm.Lidstone(0.1, *a, **k)),
        ({"smoothing": "stupid-backoff"}, lambda *a, **k: lm.StupidBackoff(0.4, *a, **k)),
        ({"smoothing": "witten-bell"}, lm.WittenBellInterpolated),
        ({"smoothing": "absolute", "discount": 0.75}, lm.AbsoluteDiscountingInterpolated),
    ],
    ids=lambda value: value["smoothing"] if isinstance(value, dict) else "",
)
def test_nltk_agrees(sentences, options, make):
    # nltk counts <s> as a word; here its own unknown word stands in for that.
    ours, tokens = train(sentences, **options), [line.split() for line in sentences]
    counts = reference.raw_counts(tokens, 3)
    theirs = make(3, vocabulary=lm.Vocabulary([g[0] for g in counts if g[0] != "<s>"] + ["</s>"]))
    theirs.fit([[gram for gram in counts.elements() if gram != ("<s>",)]])
    if "Interpolated" in type(theirs).__name__:  # nltk leaves its unigrams unsmoothed
        unigrams = ours.next_probabilities(ours.empty_state())
        theirs.estimator.unigram_score = dict(zip(ours.vocabulary, unigrams, strict=True)).get
    for context in [words[:2] for words in tokens if len(words) > 1][:20]:
        found = dict(ours.predict(context, top=1000))
        for word in ["w0", "w1", "w9", "</s>"]:
            assert found.get(word, 0) == pytest.approx(theirs.score(word, context), rel=1e-4)


def test_plain_frequencies_and_their_zeros(tmp_path):
    endings = {"books": 400, "exams": 100, "minds": 500}
    lines = [f"students opened their {word}" for word, n in endings.items() for _ in range(n)]
    model = train(lines, "none", order=4)
    expected = {"minds": 0.5, "books": 0.4, "exams": 0.1}
    assert dict(model.predict("students opened their")) == pytest.approx(expected, rel=1e-5)
    assert dict(model.predict("nobody opened their")) == pytest.approx(expected, rel=1e-5)
    result = model.evaluate(lines=["students opened their books", "students books"])
    assert (result.perplexity, result.zero_probabilities) == (math.inf, 1)
    assert "zero probability        1 tokens" in str(result)
    entries_of(model, tmp_path)
    assert (
        nextword.load(tmp_path / "model.arpa").evaluate(lines=["students books"]).zero_probabilities
        == 1
    )
    assert train(["a <unk>"], "none").generate("a") == "a"


def test_stupid_backoff_has_no_perplexity(sentences):
    model = train(sentences, "stupid-backoff")
    result = model.evaluate(lines=sentences)
    assert math.isnan(result.perplexity)
    assert result.mean_log_score == pytest.approx(model.log_probs(sentences).sum() / result.tokens)
    with pytest.raises(NextwordError, match="not probabilities"):
        nextword.mix([model, model], [0.5, 0.5])


@pytest.mark.parametrize("smoothing", ["additive", "stupid-backoff"])
def test_only_the_backoff_rule_is_exported_or_pruned(sentences, smoothing, tmp_path):
    model = train(sentences, smoothing)
    for refused in (lambda: model.save(tmp_path / "a.arpa"), lambda: model.prune(size=900)):
        with pytest.raises(NextwordError, match=f"--smoothing {smoothing} cannot be"):
            refused()
    assert not list(tmp_path.iterdir())


def test_katz_gives_the_unknown_word_all_that_unigrams_spare():
    model = train([" ".join(f"w{n}" for n in range(30_000))], "katz", order=1)
    assert model.predict("", 1, allow_unknown=True) == [("<unk>", pytest.approx(0.5))]


def test_katz_survives_an_arpa_file(sentences, tmp_path):
    model = train(sentences, "katz")
    assert max(backoff for _, backoff in entries_of(model, tmp_path).values()) > 0
    copy = nextword.load(tmp_path / "model.arpa")
    assert np.array_equal(copy.log_probs(["w3 w9 w1 w0"]), model.log_probs(["w3 w9 w1 w0"]))


@pytest.mark.parametrize("order", [1, 3])
def test_raw_counts(sentences, order, tmp_path):
    counts = nextword.count_ngrams(lines=sentences, order=order)
    expected = reference.raw_counts([line.split() for line in sentences], order)
    assert dict(counts) == expected
    assert all(counts[gram] == count for gram, count in list(expected.items())[::9])
    assert (counts["w0"], counts["novel"], counts[("</s>",) * order]) == (
        expected["w0",],
        0,
        600 * (order == 1),
    )
    highest = sorted((n for gram, n in expected.items() if len(gram) == order), reverse=True)
    assert [expected[gram] for gram, _ in counts.most_common(5)] == highest[:5]
    counts.save(tmp_path / "counts.txt")
    lines = (tmp_path / "counts.txt").read_text().splitlines()
    assert sorted(lines) == sorted(f"{' '.join(gram)}\t{n}" for gram, n in expected.items())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"delta": 0.5}, "--smoothing additive"),
        ({"smoothing": "additive", "delta": 0}, "--delta"),
        ({"prune": [0, 2, 1]}, "decreases"),
        ({"prune": [0, -1]}, "from 0 up"),
        ({"prune": 1}, "a list"),
        ({"prune": [0, 1, 1], "order": 2}, "3 thresholds"),
        ({"prune": [0, 5]}, "no n-gram but single words"),
        ({"prune": [5]}, "leave no word"),
    ],
)
def test_mistakes_are_refused(options, message):
    with pytest.raises(NextwordError, match=message):
        nextword.train_ngram(lines=["a b"], **options)
