import math
import pickle

import numpy as np
import pytest

import nextword
import reference
from helpers import assert_normalised, assert_same_entries, entries_of, random_sentences
from nextword import NextwordError

OTHER = [line.replace("w7", "v7") for line in random_sentences(5, 200, 100)]


@pytest.fixture(scope="module")
def other():
    return nextword.train_ngram(lines=OTHER, order=2, smoothing="katz", tokenizer="whitespace")


def test_it_is_the_weighted_sum(model, sentences):
    second = nextword.train_ngram(lines=sentences, order=2, tokenizer="whitespace")
    line = "w3 novel w0 w1"
    first_probs, second_probs, mixed = (
        np.exp([token.log_prob for token in each.token_log_probs(line)])
        for each in (model, second, nextword.mix([model, second], [0.3, 0.7]))
    )
    assert mixed == pytest.approx(0.3 * first_probs + 0.7 * second_probs)


def test_it_sums_to_one_when_vocabularies_differ(model, other, sentences):
    mixture = nextword.mix([model, other], [0.6, 0.4])
    assert set(mixture.vocabulary) == {*model.vocabulary, *other.vocabulary}
    assert (
        mixture.info()["overlap"]["known_to_all"]
        == len({*model.vocabulary} & {*other.vocabulary}) - 3
    )
    assert_normalised(mixture, sentences + OTHER)
    assert_normalised(nextword.mix([mixture, other], [1, 0]), OTHER)


def test_fitted_weights_are_the_best(model, other):
    held_out = random_sentences(5, 260, 100)[200:] + random_sentences(1, 630, 300)[600:]
    fitted = nextword.mix([model, other], valid_lines=held_out)
    best = fitted.evaluate(lines=held_out).perplexity
    for shift in (-0.01, 0.01):
        nearby = nextword.mix([model, other], fitted.weights + np.array([shift, -shift]))
        assert nearby.evaluate(lines=held_out).perplexity > best


def test_its_file_holds_its_parts(model, other, sentences, tmp_path):
    paths = tmp_path / "a.nw", tmp_path / "b.arpa"
    model.quantize(8).save(paths[0]), other.save(paths[1])
    mixture = nextword.mix([nextword.mix(paths, [0.5, 0.5]), other], [0.9, 0.1])
    mixture.save(tmp_path / "mixed.nw")
    for path in paths:
        path.unlink()
    loaded = nextword.load(tmp_path / "mixed.nw")
    assert len(pickle.dumps(loaded)) < 1000
    for copy in (loaded, *(pickle.loads(pickle.dumps(each)) for each in (loaded, mixture))):
        assert np.array_equal(copy.log_probs(sentences), mixture.log_probs(sentences))
        assert copy.info() == mixture.info()
    with pytest.raises(NextwordError, match="cannot hold a mixture"):
        loaded.save(tmp_path / "mixed.arpa")


def test_a_neural_part(model, sentences, tmp_path):
    pytest.importorskip("torch")
    lstm = nextword.train_rnn(lines=OTHER, epochs=1, hidden=32, tokenizer="whitespace")
    nextword.mix([model, lstm], valid_lines=OTHER).save(tmp_path / "mixed.nw")
    mixture = nextword.load(tmp_path / "mixed.nw")
    assert_normalised(mixture, sentences)
    assert mixture.evaluate(lines=OTHER).running_text
    assert mixture.generate_many(3, "w0", seed=1)[0] == mixture.generate("w0", seed=1)
    with pytest.raises(NextwordError, match="Only n-gram models"):
        nextword.mix([model, lstm], [0.5, 0.5], merge=True)


def test_an_arpa_file_adopts_a_word_tokenizer(other, tmp_path):
    other.save(tmp_path / "other.arpa")
    words, chars = (
        nextword.train_ngram(lines=["W0, w1!"], tokenizer=name, lowercase=True)
        for name in ("words", "chars")
    )
    assert nextword.mix([tmp_path / "other.arpa", words], [0.5, 0.5]).tokenizer == words.tokenizer
    for clash in ([tmp_path / "other.arpa", chars], [words, chars], [words, other]):
        with pytest.raises(NextwordError, match="different tokens"):
            nextword.mix(clash, [0.5, 0.5])


def test_merging_matches_the_reference(model, other, sentences, tmp_path):
    mixture = nextword.mix([other, model], [0.3, 0.7])
    grams = entries_of(model, tmp_path).keys() | entries_of(other, tmp_path).keys()

    def mixed(gram):
        ids = [list(mixture.vocabulary).index(word) for word in gram]
        state = [part.empty_state() for part in (other, model)]
        if gram[0] == "<s>":
            state, ids = mixture.start_state(), ids[1:]
        return mixture.advance(state, np.array(ids))[0][-1] / math.log(10) if ids else 0

    merged = nextword.mix([other, model], [0.3, 0.7], merge=True)
    expected = reference.renormalised({gram: mixed(gram) for gram in grams})
    assert_same_entries(entries_of(merged, tmp_path), expected, 1e-4)
    assert_normalised(merged, sentences + OTHER)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either --weights"),
        ({"weights": [1]}, "2 models, but 1 weights"),
        ({"weights": [1.5, -0.5]}, "not -0.5"),
        ({"weights": [math.nan, 1]}, "not nan"),
        ({"weights": [0.5, 0.7]}, "sum to 1.2"),
        ({"valid_lines": [" "]}, "no text"),
    ],
)
def test_mistakes_are_refused(model, options, message):
    with pytest.raises(NextwordError, match=message):
        nextword.mix([model, model], **options)
